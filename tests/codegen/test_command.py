"""`cheriscope codegen`: its reports, its inputs, and what it refuses."""

import random
import struct

import pytest

from cheriscope.codegen.findings import analyse
from cheriscope.codegen.loading import load_purecap
from cheriscope.errors import InputError
from support.codegen import scan
from support.commands import cheriscope
from support.hwpmc_logs import Log, build_log_writer
from support.listing_two import interpreter_source
from support.morello_assembler import assemble, function

PID, PIE, LINKER, LIBRARY = 700, 0x100000, 0x40100000, 0x40200000
CONSTANT = "mov x0, xzr; add c0, c0, #14; ret c30"


def refusal(*arguments):
    result = cheriscope("codegen", *arguments, status=2)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    return result.stderr


@pytest.fixture(scope="module")
def log_writer(tmp_path_factory):
    return build_log_writer(tmp_path_factory.mktemp("writer"))


def recording(log_writer, path, starts, program="/bin/micropython"):
    """100 samples: 30 on a compare, 8 on a constant, 12 elsewhere, and 50 in a library."""
    log = Log(log_writer).allocate().add("exec", PID, LINKER, PIE, program)
    log.add("map-in", PID, LIBRARY, "/lib/libc.so.7")
    for offset, times in ((0, 9), (4, 10), (8, 11)):
        log.sample(PID, PIE + starts["POP_JUMP_IF_TRUE"] + offset, times=times)
    log.sample(PID, PIE + starts["LOAD_CONST_NONE"] + 4, times=8)
    log.sample(PID, PIE + starts["LOAD_CONST_NONE"] + 8, times=12)
    # The same address as a site, but in another file.
    log.sample(PID, LIBRARY + starts["LOAD_CONST_TRUE"], times=50)
    return log.write(path)


@pytest.fixture(scope="module")
def starts(interpreter):
    return {s["handlers"][0]: s["addresses"][0] for s in scan(interpreter.path)["sites"]}


@pytest.mark.parametrize("strip", [False, True])
def test_ranks_sites_by_their_samples(tmp_path, log_writer, starts, strip):
    binary = assemble(tmp_path / "micropython", interpreter_source(), strip=strip)
    log = recording(log_writer, tmp_path / "log", starts)
    report = scan(binary.path, "--profile", log)
    assert (report["profile"]["total"], report["profile"]["in_file"]) == (100, 50)
    figures = [
        (r["handler"], r["cost"], r["saving"], r["patch_saving"]) for r in report["handlers"]
    ]
    # Two of the compare's three instructions are waste, but stay as NOPs.
    assert figures[:2] == [("POP_JUMP_IF_TRUE", 30, 20, 0), ("LOAD_CONST_NONE", 8, 4, 4)]
    assert [site["cost"] for site in report["sites"]] == [30, 8] + [0] * 23
    assert (report["functions"][0]["cost"], report["functions"][0]["saving"]) == (38, 24)
    text = " ".join(cheriscope("codegen", binary.path, "--profile", log).stdout.split())
    assert "They cost up to an estimated 24.00% of" in text
    assert "patching saves an estimated 4.00%" in text


def test_a_stripped_file_recorded_under_another_name(tmp_path, log_writer, starts):
    binary = assemble(tmp_path / "copy", interpreter_source(), strip=True)
    log = recording(log_writer, tmp_path / "log", starts)
    refused = cheriscope("codegen", binary.path, "--profile", log, status=2).stderr
    assert "none of its samples lie in" in refused
    assert "micropython" in refused.splitlines()[-1]
    assert scan(binary.path, "--profile", log, "--image", "micropython")["totals"]["cost"] == 38


def test_a_recording_without_addresses_is_refused(tmp_path, interpreter):
    (tmp_path / "stacks").write_text("main;mp_execute_bytecode 5\n")
    assert "no instruction addresses" in refusal(interpreter.path, "--profile", tmp_path / "stacks")


def test_shows_a64_beside_c64(interpreter, hybrid_interpreter):
    arguments = ("--baseline", hybrid_interpreter.path, "--function", "LOAD_CONST_FALSE")
    text = cheriscope("codegen", interpreter.path, *arguments).stdout
    title, _, _, *rows = text[text.index("LOAD_CONST_FALSE: ") :].splitlines()
    assert title == "LOAD_CONST_FALSE: 10 instructions in C64, 9 in A64"
    assert [" ".join(w for w in row.split() if not w.startswith("0x")) for row in rows] == [
        "mov x8, #14 mov x0, xzr constant",
        "add c0, c0, #14 constant",
        "str x8, [x19, #8]! str c0, [c19, #16]!",
        "str x23, [x25] str c21, [c27, #0]",
        "ldrb w8, [x23] ldrb w8, [c21]",
        "add x9, x23, #1 add c1, c21, #1",
        "mov x28, x23 mov c20, c21",
        "mov x23, x9 mov c21, c1",
        "ldr x8, [x26, x8, lsl #3] ldr c0, [c28, x8, lsl #4]",
        "br x8 br c0",
    ]
    listings = scan(interpreter.path, "--baseline", hybrid_interpreter.path)["listings"]
    assert len(listings) == 25
    assert all(any(row["a64"] for row in listing["rows"]) for listing in listings)


def test_a_long_function_is_shown_around_its_sites(tmp_path):
    filler = "add x1, x1, #1;" * 100
    purecap = assemble(tmp_path / "purecap", function("f", filler + CONSTANT))
    hybrid = assemble(
        tmp_path / "hybrid", function("f", f"{filler} mov w0, #14; ret"), abi="hybrid"
    )
    text = cheriscope("codegen", purecap.path, "--baseline", hybrid.path).stdout
    assert "f: 103 instructions in C64, 102 in A64" in text
    assert (text.count("add x1, x1, #1"), text.count("...")) == (12, 1)


def test_a_mistyped_function_gets_suggestions(interpreter):
    assert "did you mean LOAD_ATTR" in refusal(interpreter.path, "--function", "LOAD_ATR")


def test_patching_lists_each_site_left_and_changes_only_instructions(tmp_path):
    left = "".join(function(f"f{n}", "mov x1, xzr; add c0, c1, #14; ret c30") for n in range(12))
    binary = assemble(tmp_path / "program", function("good", CONSTANT) + left)
    binary.path.chmod(0o751)
    before = binary.path.read_bytes()
    result = cheriscope("codegen", binary.path, "--patch", "-o", tmp_path / "out")
    assert result.stdout.count("c1 may still be needed at") == 12
    assert "not yet run on Morello hardware" in result.stderr
    assert binary.path.read_bytes() == before
    old = struct.pack("<3I", 0xAA1F03E0, 0x02003800, 0xC2C253C0)
    new = struct.pack("<3I", 0xD28001C0, 0xC2C253C0, 0xD4200020)
    assert (tmp_path / "out").read_bytes() == before.replace(old, new) != before
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o751


def test_never_writes_over_an_input(tmp_path, hybrid_interpreter):
    binary = assemble(tmp_path / "program", function("f", CONSTANT))
    before = binary.path.read_bytes()
    (tmp_path / "soft").symlink_to(binary.path)
    (tmp_path / "hard").hardlink_to(binary.path)
    for name in ("program", "soft", "hard"):
        assert "named as an input" in refusal(binary.path, "--patch", "-o", tmp_path / name)
    baseline = hybrid_interpreter.path
    assert "an input" in refusal(binary.path, "--baseline", baseline, "--patch", "-o", baseline)
    assert "go together" in refusal(binary.path, "--patch")
    assert "cannot write" in refusal(binary.path, "--patch", "-o", tmp_path / "no" / "folder")
    assert binary.path.read_bytes() == before


@pytest.mark.parametrize(
    ("machine", "flags", "name"),
    [
        (183, 0, "hybrid or plain aarch64"),
        (62, 0, "x86-64"),
        (243, 0x30005, "CHERI-RISC-V purecap"),
        (243, 5, "riscv64"),
    ],
)
def test_refuses_other_abis_by_name(tmp_path, interpreter, machine, flags, name):
    data = bytearray(interpreter.path.read_bytes())
    struct.pack_into("<H", data, 18, machine)
    struct.pack_into("<I", data, 48, flags)
    (tmp_path / "other").write_bytes(data)
    assert f"this is {name} code" in refusal(tmp_path / "other", "--patch", "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_refuses_a_purecap_baseline_and_unusable_files(tmp_path, interpreter):
    assert "Morello purecap code" in refusal(interpreter.path, "--baseline", interpreter.path)
    assert "cannot read" in refusal(tmp_path / "absent")
    (tmp_path / "cut").write_bytes(interpreter.path.read_bytes()[:9000])
    assert "damaged or cut off" in refusal(tmp_path / "cut")
    unlinked = assemble(tmp_path / "f.o", function("f", CONSTANT), link=None)
    assert "not linked" in refusal(unlinked.path, "--patch", "-o", tmp_path / "out")


def test_damage_anywhere_is_refused_or_survived(tmp_path, interpreter):
    generator, whole, refused = random.Random(0), interpreter.path.read_bytes(), 0
    headers = [*range(16, 700), *range(len(whole) - 1400, len(whole))]
    for _ in range(150):
        data = bytearray(whole)
        for _ in range(4):
            place = generator.choice([generator.choice(headers), generator.randrange(4, len(data))])
            data[place] = generator.choice([0, 0xFF, generator.randrange(256)])
        (tmp_path / "damaged").write_bytes(data)
        try:
            analyse(load_purecap(tmp_path / "damaged"))
        except InputError:
            refused += 1
    assert 0 < refused < 150


INTO = function("f", "br c3; nop; mov x0, xzr; .Linside: add c0, c0, #14; ret c30")


@pytest.mark.parametrize(
    ("data", "link"),
    [
        (".data; .quad .Linside", []),
        (".data; .quad .Linside", ["-pie"]),
        (".data; .balign 8; .quad .Linside", ["-pie", "--pack-dyn-relocs=relr"]),
        (".globl f; .data; .quad f + 12", ["-shared"]),
        ('.data; slot: .zero 16; .section __cap_relocs, "aw"; .quad slot, f, 13, 20, 0', []),
        ('.data; slot: .zero 16; .section __cap_relocs, "aw"; .quad slot, f, 13, 20, 0', ["-pie"]),
    ],
)
def test_every_kind_of_stored_pointer_counts_as_a_way_in(tmp_path, data, link):
    source = INTO + data.replace(".data;", ".data; .balign 16;")
    (site,) = scan(assemble(tmp_path / "program", source, link=link, strip=True).path)["sites"]
    assert "a pointer leads to" in site["reason"]


def test_data_among_the_code_is_neither_scanned_nor_patched(tmp_path):
    source = function("f", "ret c30; .word 0xaa1f03e0, 0x02003800, 0xc2c253c0")
    assert scan(assemble(tmp_path / "marked", source).path)["sites"] == []
    source = function("f", f".quad f; {CONSTANT}")
    relocated = assemble(tmp_path / "relocated", source, link=["-pie", "-z", "notext"])
    assert "relocated" in scan(relocated.path)["sites"][0]["reason"]
