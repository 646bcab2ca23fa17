"""Cost by opcode handler."""

from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cheriscope.diagnosis.annotation import annotations
from cheriscope.diagnosis.bytecodes import ENTRY, SHARED, by_edges
from cheriscope.diagnosis.machine_code import Instruction, machine_code
from cheriscope.model.profile import Profile
from cheriscope.symbols.elf import load_elf
from support.listing_two import interpreter_source
from support.morello_assembler import assemble
from support.profiles import profile, stacks

VM = "mp_execute_bytecode"


def own_cost(folder, mode):
    return sum(cost for stack, cost in stacks(folder, mode).items() if stack[-1] == VM)


@pytest.mark.parametrize("mode", ["hybrid", "purecap", "c18n"])
@pytest.mark.slow
def test_executions_are_those_of_the_script(known, mode):
    rows = {row["handler"]: row for row in known.summary["bytecodes"][mode]}
    assert rows["RAISE_OBJ"]["executions"] == 50
    assert rows["RETURN_VALUE"]["executions"] == 2 * 700 + 1
    assert rows["CALL_FUNCTION"]["executions"] == 2 * 700 + 300 + 1
    # Two calls of gc.collect, and the mark that ends the kernel.
    assert rows["CALL_METHOD"]["executions"] == 3
    assert rows["LOAD_GLOBAL"]["executions"] == 2 * 700 + 300 + 2 * 50 + 2
    assert SHARED not in rows
    assert sum(row["cost"] for row in rows.values()) == own_cost(known.folder, mode)
    assert 5 < rows["LOAD_FAST_MULTI"]["per_execution"] < 30


# A small VM. Entry is 0. A runs 10-11 and jumps to the tail that B (20) falls into. C is that tail.
# D (30-32) has a loop. Only 23 and 33 dispatch.
SUCCESSORS = {0: (23,), 10: (11,), 11: (21,), 20: (21,), 21: (22,), 22: (23,), 23: ()}
SUCCESSORS |= {30: (31,), 31: (32,), 32: (33, 31), 33: ()}
PATHS = {"A": [10, 11, 21, 22, 23], "B": [20, 21, 22, 23], "C": [21, 22, 23]}


@given(st.lists(st.sampled_from("ABC") | st.integers(1, 4), min_size=1, max_size=60))
def test_shared_code_is_divided_as_a_trace_would_divide_it(program):
    steps = [(ENTRY, [0, 23])]
    steps += [(s, PATHS[s]) if s in PATHS else ("D", [30, *[31, 32] * s, 33]) for s in program]
    trace = [address for _, path in steps for address in path]
    jumps = Counter((a, b) for a, b in pairwise(trace) if b != a + 1)
    instructions = [Instruction(a, after, not after) for a, after in SUCCESSORS.items()]
    found = by_edges(Counter(trace), jumps, instructions, {10: "A", 20: "B", 21: "C", 30: "D"})
    assert {name: each.cost for name, each in found.items()} == Counter(
        name for name, path in steps for _ in path
    )
    executions = {name: each.executions for name, each in found.items() if name != ENTRY}
    assert executions == Counter(name for name, _ in steps[1:])


@pytest.mark.usefixtures("perf")
@pytest.mark.slow
def test_samples_get_a_row_for_shared_code_and_no_counts(tmp_path):
    summary = profile(tmp_path, "pystone", "--modes=purecap", "--sampler=perf", "--period=20000")
    rows = {row["handler"]: row for row in summary["bytecodes"]["purecap"]}
    assert rows[SHARED]["cost"] > 0
    assert rows["LOAD_GLOBAL"]["cost"] > 0
    assert {row["executions"] for row in rows.values()} == {None}
    assert sum(row["cost"] for row in rows.values()) == own_cost(tmp_path, "purecap")


@pytest.mark.parametrize("abi", ["purecap", "hybrid"])
def test_morello_samples_go_to_the_one_handler_that_reaches_them(tmp_path, abi):
    binary = assemble(tmp_path / "micropython", interpreter_source(abi), abi=abi)
    code = machine_code(load_elf(binary.path))
    (vm,) = code.elf.functions_named(VM)
    starts = {handler.name: handler.address for handler in code.handlers}
    # The function ends with the slow path that several handlers branch to.
    costs = {vm.start: 2, starts["DUP_TOP"] + 4: 30, starts["ROT_TWO"]: 7, vm.end - 4: 11}
    (annotation,) = annotations(code, Profile({VM: 50}, exact=False, addresses={VM: costs}), VM)
    found = {name: each.cost for name, each in annotation.by_handler(None).items()}
    assert found == {ENTRY: 2, "DUP_TOP": 30, "ROT_TWO": 7, SHARED: 11}
