"""The paper's Listing 2 in an interpreter loop: found, attributed to handlers, and patched."""

from collections import Counter

import pytest

from support.codegen import patch, scan
from support.listing_two import HANDLERS, interpreter_source
from support.morello_assembler import assemble
from support.morello_evaluator import Capability, Machine

PAPER_COUNTS = {
    "constant": 10,
    "cast": 4,
    "compare": 3,
    "bit-test": 2,
    "load-pair": 4,
    "store-pair": 2,
}
PLANTED = sorted((name, code[0]) for name, (_, code) in HANDLERS.items() if code[0])


def found(report):
    return sorted((*site["handlers"], site["idiom"]) for site in report["sites"])


@pytest.mark.parametrize("abi", ["purecap", "benchmark"])
@pytest.mark.parametrize("strip", [False, True])
def test_finds_exactly_the_papers_sites(tmp_path, abi, strip):
    binary = assemble(tmp_path / "micropython", interpreter_source(), abi=abi, strip=strip)
    report = scan(binary.path)
    assert report["abi"] == abi
    assert Counter(site["idiom"] for site in report["sites"]) == PAPER_COUNTS
    assert found(report) == PLANTED
    name = f"sub_{binary.labels['mp_execute_bytecode']:x}" if strip else "mp_execute_bytecode"
    assert [row["function"] for row in report["functions"]] == [name]
    # Constants and stores go, as their blocks end in the dispatch; so does half of each cast.
    # The rest end in a conditional branch or a call.
    expected = {"waste": 34, "rewritten": 25, "removed": 16, "nops": 14, "needs_compiler": 18}
    assert {key: report["totals"][key] for key in expected} == expected


def test_finds_them_with_neither_symbols_nor_unwind_tables(tmp_path):
    source = interpreter_source().replace(".cfi_startproc", "").replace(".cfi_endproc", "")
    assert found(scan(assemble(tmp_path / "bare", source, strip=True).path)) == PLANTED


def test_finds_them_in_an_object_file(tmp_path):
    report = scan(assemble(tmp_path / "vm.o", interpreter_source(), link=None).path)
    assert Counter(site["idiom"] for site in report["sites"]) == PAPER_COUNTS
    assert "not linked" in report["unpatchable"]


def test_patched_handlers_run_bytecode_to_the_same_result(tmp_path):
    patched = patch(tmp_path, interpreter_source())
    opcodes = [HANDLERS[name][0][0] for name, _ in PLANTED] + [0x63]
    for seed in range(20):
        results, retired = [], []
        for image in (patched.before, patched.after):
            machine = Machine(image, seed, pointers=(19, 27))
            machine.registers[21] = Capability(7 << 32, 7 << 32, True)
            for start in range(0, len(opcodes), 8):
                chunk = int.from_bytes(bytes(opcodes[start : start + 8]), "little")
                machine.store((7 << 32) + start, 8, Capability(chunk))
            results.append(machine.run(patched.labels["mp_execute_bytecode"], transfers=100))
            retired.append(machine.retired.total())
        assert results[0][0] == "returned"
        assert results[0] == results[1]
        assert retired[0] - retired[1] == patched.report["totals"]["removed"] == 16
