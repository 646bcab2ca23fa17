"""The search for the smallest heap, and `cheriscope heap`."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cheriscope.analysis.heap_search import LADDER, search
from support.commands import cheriscope
from support.interpreters import interpreter
from support.profiles import script

STEP = 2 ** (1 / 64)


@given(st.integers(1, 1 << 30))
def test_where_success_is_monotonic_the_answer_is_the_first_size_that_is_enough(needed):
    found = search(lambda size: size >= needed)
    assert found.size == found.lowest_success == min(size for size in LADDER if size >= needed)
    assert found.tried <= 26


@given(st.integers(2000, 1 << 22), st.sets(st.integers(0, 40)))
def test_the_answer_lies_above_every_failure_that_was_seen(needed, unlucky):
    bad, seen = {LADDER[sum(s < needed for s in LADDER) + step] for step in unlucky}, {}

    def runs_in(size):
        assert size not in seen
        seen[size] = size >= needed and size not in bad
        return seen[size]

    rung = LADDER.index(search(runs_in).size)
    assert all(success for size, success in seen.items() if size >= LADDER[rung])
    assert all(seen[LADDER[rung + step]] for step in (0, 1, 2, 4, 8, 16))
    assert not seen[LADDER[rung - 1]]


def test_a_success_below_a_failure_is_reported_but_not_chosen():
    found = search(lambda size: size >= 64 << 10 and not 65_600 < size < 67_500)
    assert (found.lowest_success, found.size) == (64 << 10, round(65536 * STEP**3))


def test_a_workload_that_never_runs_has_no_size():
    assert search(lambda size: False).size is None


def test_the_command_finds_the_size_at_which_the_interpreter_runs_out(tmp_path):
    path = script(tmp_path, "print(len([None] * 20_000))\n")
    result = cheriscope("heap", path, "--modes", "hybrid,purecap", "--stage", "scaled", "--json")
    hybrid, purecap = json.loads(result.stdout)["results"]
    assert (purecap["label"], purecap["baseline"]) == ("host model", "hybrid@scaled")
    assert 160_000 < hybrid["smallest_heap_bytes"] < 170_000
    assert purecap["ratio"] == pytest.approx(2, abs=0.03)
    for factor, status in ((1.02, 0), (0.97, 1)):
        heap = f"heapsize={int(purecap['smallest_heap_bytes'] * factor)}"
        command = [interpreter("purecap", "scaled"), "-X", heap, path]
        assert subprocess.run(command, capture_output=True, check=False).returncode == status


def test_a_script_that_hides_its_memory_error_has_not_run_and_a_crash_is_named(tmp_path):
    hiding = "try:\n    print(len(bytearray(300_000)))\nexcept MemoryError:\n    print(0)\n"
    paths = script(tmp_path, hiding, "hiding.py"), script(tmp_path, "1 / 0", "crash.py")
    result = cheriscope("heap", *paths, "--mode", "hybrid", "--json", status=1)
    hidden, crashed = json.loads(result.stdout)["results"]
    assert 300_000 < hidden["smallest_heap_bytes"] < 320_000
    assert (crashed["status"], crashed["smallest_heap_bytes"]) == ("failed", None)
    assert "ZeroDivisionError" in result.stderr.splitlines()[-1]
