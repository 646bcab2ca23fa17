"""`bench --beside` measures any other interpreter in the same rounds as ours."""

import json
import sys

import pytest

from support.commands import cheriscope
from support.interpreters import interpreter

QUICK = ("--modes", "purecap", "--size", "small", "--runs", "3", "--no-charts")
# Only the measured region's cost follows ROUNDS. The rest costs far more.
WORKLOAD = """
padding = sum(range(100000))
bm_params = {(100, 100): ROUNDS}

def bm_setup(rounds):
    def run():
        for _ in range(rounds):
            pass

    return run, lambda: (rounds, rounds)
"""


def instructions(folder, baseline):
    rows = json.loads((folder / "summary.json").read_text())["results"]
    return {
        row["benchmark"]: row["baseline_mean"]
        for row in rows
        if (row["baseline"], row["metric"], row["row"]) == (baseline, "instructions", "benchmark")
    }


@pytest.mark.slow
def test_cpython_is_counted_in_the_measured_region_alone(tmp_path):
    (tmp_path / "cpython").symlink_to(sys.executable)
    for rounds in (2000, 4000):
        (tmp_path / f"loop{rounds}.py").write_text(f"ROUNDS = {rounds}\n{WORKLOAD}")
    scripts = (*sorted(tmp_path.glob("*.py")), "chaos")
    beside = ("--beside", tmp_path / "cpython", "--measure", "time,counts")
    done = cheriscope("bench", *scripts, *QUICK, *beside, "--out", tmp_path / "out")
    assert "of cpython@other, over 2 of 3 benchmarks" in " ".join(done.stdout.split())
    counts = instructions(tmp_path / "out", "cpython@other")
    assert counts["chaos"] is None
    assert counts["loop4000"] / counts["loop2000"] == pytest.approx(2, abs=0.2)


@pytest.mark.slow
def test_our_own_interpreter_beside_itself_counts_the_same(tmp_path):
    beside = ("--beside", interpreter("purecap"), "--measure", "time,counts")
    done = cheriscope("bench", "chaos", *QUICK, *beside, "--out", tmp_path / "out", "--json")
    (ratio,) = (
        row["ratio"]
        for row in json.loads(done.stdout)["results"]
        if (row["metric"], row["row"]) == ("instructions", "benchmark")
    )
    assert ratio == pytest.approx(1, abs=0.02)


@pytest.mark.slow
def test_a_script_that_prints_something_else_there_fails(tmp_path):
    (tmp_path / "who.py").write_text("import sys\nprint(sys.implementation.name)\n")
    flags = (*QUICK, "--beside", sys.executable, "--measure", "time", "--out", tmp_path / "out")
    done = cheriscope("bench", tmp_path / "who.py", *flags, status=1)
    assert "its output differs from that in purecap@tuned" in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("others", "cause"),
    [
        (["no-such-python"], "--beside no-such-python: no such program"),
        (["/bin/true"], "does not answer `-c` as a Python interpreter does"),
        ([sys.executable, sys.executable], "two interpreters would be called"),
    ],
)
def test_what_cannot_be_measured_is_refused(tmp_path, others, cause):
    (tmp_path / "empty.py").write_text("pass\n")
    flags = [f"--beside={each}" for each in others]
    done = cheriscope("bench", tmp_path / "empty.py", *flags, "--out", tmp_path / "out", status=2)
    assert cause in done.stderr
