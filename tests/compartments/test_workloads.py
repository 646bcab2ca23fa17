"""The workloads after the compartment report, and what `bench` makes of them."""

import csv
import json
import os
import select
import subprocess
from pathlib import Path
from statistics import fmean

import pytest

from cheriscope.programs.micropython.catalogue import resolve
from cheriscope.programs.micropython.published import compartment_figure
from support.commands import cheriscope
from support.interpreters import interpreter, outcome_of

QUICKLY = ("--size", "small", "--runs", "2", "--warmups", "0", "--no-charts", "--json")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    arguments = ("libm", "pipe", "--measure", "counts", "--out", tmp_path_factory.mktemp("bench"))
    return json.loads(cheriscope("bench", *arguments, *QUICKLY).stdout)


def run_changed(folder, name, *changes, size="small", mode="hybrid"):
    """A workload's outcome, after replacing parts of its source."""
    workload = resolve(name, size=size)
    source = workload.files[workload.script]
    for old, new in changes:
        assert old in source
        source = source.replace(old, new)
    (folder / workload.script).write_bytes(source)
    output = subprocess.check_output([interpreter(mode), workload.script], cwd=folder)
    return outcome_of(workload, output)


@pytest.mark.slow
def test_the_two_costs_are_apart_and_multiply_to_the_one_that_was_published(report):
    (compartments,) = report["compartments"]
    costs = {(row["benchmark"], row["metric"]): row for row in compartments["costs"]}
    assert list(costs) == [("libm", "time"), ("pipe", "series_write"), ("pipe", "series_read")]
    for row in costs.values():
        steps = row["purecap_over_hybrid"]["ratio"] * row["c18n_over_purecap"]["ratio"]
        assert steps == pytest.approx(row["c18n_over_hybrid"]["ratio"])
    assert costs["libm", "time"]["published"]["ratio"] == pytest.approx(69998 / 46696)


@pytest.mark.slow
def test_crossings_are_a_metric_with_the_cost_of_each(report):
    rows = {
        (row["benchmark"], row["metric"], row["candidate"].partition("@")[0]): row["candidate_mean"]
        for row in report["results"]
        if row["row"] == "benchmark"
    }
    crossings = rows["libm", "crossings", "c18n"]
    assert crossings >= 4 * 2000
    assert rows["libm", "crossings", "purecap"] == 0
    added = rows["libm", "instructions", "c18n"] - rows["libm", "instructions", "purecap"]
    priced = report["compartments"][0]["crossings"][0]
    assert (priced["benchmark"], priced["crossings"]) == ("libm", crossings)
    assert priced["instructions_each"] == pytest.approx(added / crossings)


@pytest.mark.slow
def test_each_phase_of_a_block_is_timed_in_each_round(tmp_path):
    series = run_changed(tmp_path, "blocks_32k").series
    phases = ("allocate", "write", "read", "free")
    assert {name: len(times) for name, times in series.items()} == dict.fromkeys(phases, 2)


@pytest.mark.parametrize("mode", ["hybrid", "purecap", "c18n"])
@pytest.mark.slow
def test_the_collection_that_is_timed_does_free_the_block(tmp_path, mode):
    """A stale word that kept it alive in one mode would pass for that mode's cost."""
    phase = b'timed("free", free, blocks)'
    noted = phase + b'; bm_figures["left"] = max(bm_figures["left"], gc.mem_alloc())'
    changes = (phase, noted), (b'bm_unit = "ns"', b'bm_unit, bm_figures = "ns", {"left": 0}')
    outcome = run_changed(tmp_path, "blocks_512k", *changes, size="full", mode=mode)
    assert 0 < outcome.figures["left"] < 512 * 1024


@pytest.mark.slow
def test_each_message_is_timed_at_both_ends(tmp_path):
    series = run_changed(tmp_path, "pipe").series
    assert {name: len(times) for name, times in series.items()} == {"write": 100, "read": 100}


@pytest.mark.slow
def test_interpreters_are_added_only_within_the_budget(tmp_path):
    one = run_changed(tmp_path, "interpreters").figures["resident_with_1_bytes"]
    budget = (b"256 * 1024 * 1024", b"%d" % (6 * one))
    outcome = run_changed(tmp_path, "interpreters", budget, size="full")
    assert outcome.figures.keys() == {f"resident_with_{count}_bytes" for count in (1, 2, 4)}
    assert 3 * one < outcome.figures["resident_with_4_bytes"] <= 6 * one
    assert sum(map(len, outcome.series.values())) == 4


@pytest.mark.skipif(not Path("/bin/ps").exists(), reason="needs ps")
@pytest.mark.slow
def test_ps_gives_the_memory_where_proc_does_not(tmp_path):
    from_proc = run_changed(tmp_path, "interpreters").figures
    from_ps = run_changed(tmp_path, "interpreters", (b"/smaps_rollup", b"/absent")).figures
    assert from_ps == pytest.approx(from_proc, rel=0.3)


@pytest.mark.slow
def test_no_interpreter_outlives_a_parent_that_is_killed(tmp_path):
    workload = resolve("interpreters", size="small")
    hang = b"print(len(children)); sys.stdin.read()\n        for child in children:"
    source = workload.files[workload.script].replace(b"for child in children:", hang)
    (tmp_path / "parent.py").write_bytes(source)
    # Every child inherits this pipe, which therefore ends only when the last of them has.
    watched, inherited = os.pipe()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pass_fds": [inherited]}
    with subprocess.Popen([interpreter("hybrid"), tmp_path / "parent.py"], **pipes) as parent:
        os.close(inherited)
        assert parent.stdout.readline() == b"4\n"
        parent.kill()
    assert select.select([watched], [], [], 60)[0]
    assert os.read(watched, 1) == b""
    os.close(watched)


@pytest.mark.full
def test_they_run_on_a_board(board, tmp_path):
    board.set(dear_crossings="yes")
    arguments = ("pipe", "interpreters", "--measure", "counts", "--out", tmp_path / "run")
    (compartments,) = json.loads(board.cheriscope("bench", *arguments, *QUICKLY).stdout)[
        "compartments"
    ]
    assert all(row["c18n_over_purecap"] for row in compartments["costs"])
    priced = compartments["crossings"][0]
    assert (priced["crossings"], priced["cycles_each"]) == (3000, pytest.approx(100))


@pytest.mark.skipif("CHERISCOPE_SAMPLES" not in os.environ, reason="needs the released data")
@pytest.mark.parametrize("end", ["Write", "Read"])
def test_the_published_pipe_times_are_the_means_of_the_released_data(end):
    def mean(name):
        path = Path(os.environ["CHERISCOPE_SAMPLES"], "morello-gca", f"pipe-{name}-results.csv")
        rows = csv.DictReader(path.read_text().splitlines())
        return round(fmean(float(row[f"{end} Time (ms)"]) for row in rows), 4)

    figure = compartment_figure("pipe", f"series_{end.lower()}")
    assert (figure.outside, figure.inside) == (
        mean("out-experiment"),
        mean("in-experiment-purecap"),
    )
