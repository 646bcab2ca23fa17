"""Stacks are whole, whatever the script does and in every mode."""

import pytest

from support.commands import cheriscope
from support.profiles import callgrind_totals, profile, script, stacks

pytestmark = pytest.mark.slow

AWKWARD = """
def down(n):
    if n == 0:
        raise ValueError(str(sum(numbers(5))) + "x" * 40)
    try:
        return down(n=n - 1)  # With a keyword, the call is made in C.
    finally:
        n += 1

def numbers(n):
    for i in range(n):
        try:
            yield i
        except KeyError:
            yield from numbers(2)

for attempt in range(3):
    try:
        down(n=100)
    except ValueError:
        generator = numbers(3)
        next(generator)
        generator.throw(KeyError)
        print(sorted(generator, key=lambda x: -x))
"""


def test_exceptions_generators_and_deep_recursion_leave_stacks_whole(tmp_path):
    out = tmp_path / "out"
    assert profile(out, script(tmp_path, AWKWARD))["warnings"] == []
    for mode in ("hybrid", "purecap", "c18n"):
        costs = stacks(out, mode)
        assert costs.total() == callgrind_totals(out, mode)[2]["Ir"]
        assert {stack[0] for stack in costs} == {"_start"}
        # The module, 101 calls of `down` and the generator: a missed unwinding would add more.
        assert max(stack.count("mp_execute_bytecode") for stack in costs) == 103

    def without_trampolines(mode):
        frames = ((f for f in stack if not f.startswith("__c18n_")) for stack in stacks(out, mode))
        return set(map(tuple, frames))

    assert stacks(out, "c18n").keys() != stacks(out, "purecap").keys()
    assert without_trampolines("c18n") == without_trampolines("purecap")


def test_other_output_in_another_mode_is_warned_of(tmp_path):
    source = script(tmp_path, "import struct; print(struct.calcsize('P'))")
    (warning,) = profile(tmp_path / "out", source, "--modes", "hybrid,purecap")["warnings"]
    assert "printed something else in purecap" in warning
    assert (tmp_path / "out/raw/purecap/stdout").read_text() == "16\n"


def test_a_benchmark_whose_answer_depends_on_the_mode_fails(tmp_path):
    source = (
        "import struct\nbm_params = {(1, 1): ()}\n"
        "def bm_setup(params):\n    return lambda: 0, lambda: (1, struct.calcsize('P'))\n"
    )
    arguments = (script(tmp_path, source), "--modes", "hybrid,purecap")
    result = cheriscope("profile", *arguments, cwd=tmp_path, status=1)
    assert "different answers: '8' in hybrid, '16' in purecap" in result.stderr


@pytest.mark.full
def test_the_papers_figure_5_shows_at_block_and_is_gone_at_frame(tmp_path):
    def spill_overhead(stage):
        out = tmp_path / stage
        summary = profile(out, "pystone", "--modes", "hybrid,purecap", "--stage", stage)
        spill = ("fun_bc_call", "m_malloc_maybe", "gc_alloc")
        hybrid, purecap = stacks(out, "hybrid"), stacks(out, "purecap")
        extra = sum(purecap[s] - hybrid[s] for s in purecap | hybrid if s[-3:] == spill)
        return summary["differences"]["purecap"][0], extra, hybrid.total(), purecap.total()

    top, extra, hybrid, purecap = spill_overhead("block")
    assert (top["function"], top["callers"]) == ("gc_alloc", "m_malloc_maybe < fun_bc_call")
    assert extra > (purecap - hybrid) / 2 > hybrid / 10
    _, extra, hybrid, _ = spill_overhead("frame")
    assert abs(extra) < hybrid / 100


@pytest.mark.full
def test_stacks_that_multiply_are_cut_to_the_budget_and_still_counted(tmp_path):
    source = (
        "def fib(n):\n"
        "    return n if n < 2 else sum(fib(k) for k in (n - 1,)) + max(map(fib, (n - 2,)))\n"
        "fib(20)\n"
    )
    out = tmp_path / "out"
    result = cheriscope("profile", script(tmp_path, source), "--modes", "hybrid", "--out", out)
    assert "more distinct stacks than the memory budget holds" in result.stderr
    assert {stack[0] for stack in stacks(out, "hybrid")} == {"_start", "[truncated]"}
    assert stacks(out, "hybrid").total() == callgrind_totals(out, "hybrid")[2]["Ir"]
