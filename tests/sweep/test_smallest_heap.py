"""The search for the smallest heap, and `cheriscope heap`."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cheriscope.analysis.heap_search import LADDER, smallest, smallest_and_dependable
from support.commands import cheriscope
from support.interpreters import interpreter
from support.profiles import script


@given(st.integers(1, 1 << 30))
def test_where_success_is_monotonic_the_answer_is_the_first_size_that_is_enough(needed):
    enough = min(size for size in LADDER if size >= needed)
    found = smallest_and_dependable(lambda size: size >= needed)
    assert found.smallest == found.dependable == smallest(lambda size: size >= needed) == enough
    assert found.tried <= 53


@given(st.integers(1, 1000), st.lists(st.integers(1, 16), max_size=7))
def test_among_scattered_failures_the_answers_are_the_first_success_and_the_last(first, stretches):
    """Stretches of successes and of failures take turns, none long enough to end the search."""
    pattern = [False] * first
    for number, length in enumerate(stretches):
        pattern += [False] * min(length, 15) if number % 2 else [True] * length
    asked = []

    def runs_in(size):
        asked.append(size)
        return LADDER.index(size) >= len(pattern) or pattern[LADDER.index(size)]

    found = smallest_and_dependable(runs_in)
    last_failure = max(rung for rung, runs in enumerate(pattern) if not runs)
    assert (found.smallest, found.dependable) == (LADDER[first], LADDER[last_failure + 1])
    assert found.tried == len(asked) == len(set(asked))


def test_a_workload_that_never_runs_has_no_size():
    assert smallest(lambda size: False) is None
    assert smallest_and_dependable(lambda size: False).smallest is None


def test_one_that_keeps_failing_has_no_dependable_size():
    found = smallest_and_dependable(lambda size: size >= 1 << 16 and LADDER.index(size) % 10 != 9)
    assert (found.smallest, found.dependable) == (1 << 16, None)
    assert found.tried < 170


@pytest.mark.slow
def test_the_command_finds_the_size_at_which_the_interpreter_runs_out(tmp_path):
    path = script(tmp_path, "print(len([None] * 20_000))\n")
    result = cheriscope("heap", path, "--modes", "hybrid,purecap", "--stage", "scaled", "--json")
    hybrid, purecap = json.loads(result.stdout)["results"]
    assert (purecap["label"], purecap["baseline"]) == ("host model", "hybrid@scaled")
    assert 160_000 < hybrid["smallest_heap_bytes"] < 170_000
    assert hybrid["dependable_heap_bytes"] == hybrid["smallest_heap_bytes"]
    assert purecap["ratio"] == pytest.approx(2, abs=0.03)
    for factor, status in ((1.02, 0), (0.97, 1)):
        heap = f"heapsize={int(purecap['smallest_heap_bytes'] * factor)}"
        command = [interpreter("purecap", "scaled"), "-X", heap, path]
        assert subprocess.run(command, capture_output=True, check=False).returncode == status


@pytest.mark.slow
def test_a_script_that_hides_its_memory_error_has_not_run_and_a_crash_is_named(tmp_path):
    hiding = "try:\n    print(len(bytearray(300_000)))\nexcept MemoryError:\n    print(0)\n"
    paths = script(tmp_path, hiding, "hiding.py"), script(tmp_path, "1 / 0", "crash.py")
    result = cheriscope("heap", *paths, "--mode", "hybrid", "--json", status=1)
    hidden, crashed = json.loads(result.stdout)["results"]
    assert 300_000 < hidden["smallest_heap_bytes"] < 320_000
    assert (crashed["status"], crashed["smallest_heap_bytes"]) == ("failed", None)
    assert "ZeroDivisionError" in result.stderr.splitlines()[-1]


@pytest.mark.slow
def test_stale_words_in_jump_buffers_do_not_keep_an_earlier_round_alive():
    """float's two rounds of points need a third more heap if the first survives a collection."""
    result = cheriscope("heap", "float", "--mode", "purecap", "--stages", "scaled,tuned", "--json")
    _, tuned = json.loads(result.stdout)["results"]
    assert tuned["dependable_ratio"] <= 1.05
