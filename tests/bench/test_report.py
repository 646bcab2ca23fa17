"""Reports, `compare` and the Python API, on run folders whose figures are made up."""

import csv
import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

import cheriscope as api
from support.bench_runs import figures, made_up_run
from support.commands import cheriscope

HYBRID, PURECAP = "hybrid@scaled", "purecap@scaled"
HOSTILE = "=<script>alert(1)</script>|$x^$ \x1b[2J"
TIMES = np.array([0.98, 1 / 0.98, 1.0, 0.99, 1 / 0.99])  # Their geometric mean is 1.


def cell(seconds, instructions, **more):
    counts = (
        [{"model.INST_RETIRED": instructions}] if isinstance(instructions, int) else instructions
    )
    return {"time": (TIMES * seconds).tolist(), "counts": counts, **more}


CELLS = {
    ("parse", HYBRID): cell(1, 1000, latencies=[1, 2, 3, 4]),
    ("parse", PURECAP): cell(2, 1100, latencies=[3, 6, 9, 12]),
    ("slow", HYBRID): cell(0.5, 1000),
    ("slow", PURECAP): cell(16, "too long to simulate"),
    (HOSTILE, HYBRID): cell(1, 1000),
    (HOSTILE, PURECAP): "failed",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = made_up_run(tmp_path_factory.mktemp("report") / "run", CELLS)
    cheriscope("report", made)
    return made


def test_the_figures_and_their_summaries(folder):
    rows = figures((folder / "summary.json").read_text())
    slow, mean = rows[PURECAP, "slow", "time"], rows[PURECAP, "geometric mean: all", "time"]
    assert slow["low"] < slow["ratio"] == pytest.approx(32)
    assert (slow["baseline_heap_bytes"], slow["candidate_heap_bytes"]) == (2 << 20, 4 << 20)
    assert (mean["ratio"], mean["status"]) == (pytest.approx(8), "partial")
    assert mean["left_out"] == HOSTILE
    assert mean["high"] / mean["low"] < slow["high"] / slow["low"]
    assert rows[PURECAP, "best: parse", "time"]["ratio"] == pytest.approx(2)
    assert rows[PURECAP, "worst: slow", "time"]["ratio"] == pytest.approx(32)
    assert rows[PURECAP, "slow", "instructions"]["status"] == "too long to simulate"
    assert rows[PURECAP, "parse", "latency_p50"]["ratio"] == pytest.approx(3)


def test_every_file_carries_the_label_and_keeps_names_as_text(folder):
    rows = list(csv.DictReader((folder / "summary.csv").read_text().splitlines()))
    assert {row["label"] for row in rows} == {"host model"}
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    markdown = (folder / "summary.md").read_text()
    assert ("host model" in markdown, "<script>" in markdown, "\x1b" in markdown) == (1, 0, 0)
    chart = " ".join(ElementTree.parse(folder / f"{PURECAP}.svg").getroot().itertext())
    assert all(text in chart for text in ("host model", "=<script>", "failed", "only timed"))
    assert (folder / f"{PURECAP}.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.slow
def test_the_page_is_whole_in_itself(folder, open_page):
    page = open_page(folder / "index.html")
    assert page.locator("figure svg").count() == 2  # The ratios, and one latency.
    assert "(2 of 3)" in page.inner_text("body")
    assert page.locator("td", has_text="<script>alert(1)</script>").count() > 0


def test_a_copy_of_the_folder_gives_the_same_bytes(folder, tmp_path):
    for name in ("manifest.json", "results.jsonl"):
        shutil.copy(folder / name, tmp_path)
    cheriscope("report", tmp_path, env={"PYTHONHASHSEED": "1"})
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        path.name: path.read_bytes() for path in folder.iterdir()
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"status"', "status", "results.jsonl:1: not a result"),
        ('"seconds":0.98', '"seconds":"soon"', "results.jsonl:1: not a result"),
        ('"seconds":0.98', '"seconds":-1', "results.jsonl:1: not a result: its time is -1"),
        ('"parse"', '"other"', "results.jsonl:1: not a result: it is not in this folder's plan"),
        ('"run":1', '"run":0', "results.jsonl:2: repeats the run"),
    ],
)
def test_a_damaged_line_is_named(tmp_path, old, new, message):
    results = made_up_run(tmp_path / "run", CELLS) / "results.jsonl"
    results.write_text(results.read_text().replace(old, new, 1))
    with pytest.raises(api.CheriscopeError, match=message):
        api.load_run(results.parent)


def board_cell(cycles):
    counts = [{"CPU_CYCLES": round(cycles * each), "INST_RETIRED": 1000} for each in TIMES]
    return cell(1, counts)


def test_a_boards_counts_have_intervals_and_cycles_per_instruction(tmp_path):
    cells = {("parse", HYBRID): board_cell(100_000), ("parse", PURECAP): board_cell(150_000)}
    run = api.load_run(made_up_run(tmp_path / "run", cells, label="measured on X", exact=False))
    estimate = run.ratio("parse", "cpi", "purecap")
    assert estimate.low < estimate.value == pytest.approx(1.5, rel=1e-4)
    assert run.values("parse", "cpi", "hybrid")[0] == 98


def test_held_out_benchmarks_have_a_mean_of_their_own(tmp_path):
    cells = {(name, HYBRID): cell(1, 10) for name in "abcd"}
    cells |= {(name, PURECAP): cell(1, n) for name, n in zip("abcd", (10, 40, 30, 30), strict=True)}
    made = made_up_run(tmp_path / "run", cells, held_out="cd")
    rows = figures(
        cheriscope("compare", made, made, "--json", "--configurations", HYBRID, PURECAP).stdout
    )
    means = {key[1]: row["ratio"] for key, row in rows.items() if key[2] == "instructions"}
    assert means["geometric mean: tuning"] == pytest.approx(2)
    assert means["geometric mean: held out"] == pytest.approx(3)


def test_two_run_folders_are_compared_configuration_by_configuration(tmp_path):
    made_up_run(tmp_path / "a", {("x", HYBRID): cell(4, 100), ("x", PURECAP): cell(4, 200)})
    made_up_run(tmp_path / "b", {("x", HYBRID): cell(2, 100), ("x", PURECAP): cell(1, 150)})
    result = cheriscope("compare", "a", "b", "--json", cwd=tmp_path)
    rows = figures(result.stdout)
    assert rows[f"{HYBRID} in b", "x", "time"]["ratio"] == pytest.approx(0.5)
    assert rows[f"{PURECAP} in b", "x", "instructions"]["ratio"] == pytest.approx(0.75)
    assert result.stderr == ""


def test_unlike_runs_are_never_compared_silently(tmp_path):
    made_up_run(tmp_path / "a", {("x", PURECAP): cell(1, 100)})
    made_up_run(tmp_path / "b", {("x", PURECAP): cell(1, 100)}, label="measured on X", size="small")
    document = json.loads(cheriscope("compare", "a", "b", "--json", cwd=tmp_path).stdout)
    assert document["label"] == "measured on X against host model"
    assert document["warnings"] == [
        "the program, size or arguments of x differ",
        "this compares figures of different origin: measured on X against host model",
    ]


def test_a_comparison_does_not_overwrite_a_runs_own_report(folder):
    stderr = cheriscope("compare", folder, folder, "--out", folder, status=2).stderr
    assert "is a run folder" in stderr


def test_the_api_gives_arrays_and_the_reports_own_ratios(folder):
    run = api.load_run(folder)
    assert (run.label, run.configurations) == ("host model", [HYBRID, PURECAP])
    assert run.values("slow", "time", "purecap").tolist() == (16 * TIMES).tolist()
    assert [each.tolist() for each in run.latencies("parse", HYBRID)] == [[1, 2, 3, 4]] * 5
    assert run.ratio("parse", "instructions", "purecap") == api.Estimate(
        pytest.approx(1.1), exact=True
    )
    reported = figures((folder / "summary.json").read_text())[PURECAP, "slow", "time"]
    assert run.ratio("slow", "time", "purecap").high == reported["high"]
    assert list(run.failures) == [(HOSTILE, PURECAP)]


def test_the_api_raises_for_what_was_not_measured(folder):
    run = api.load_run(folder)
    with pytest.raises(api.NotMeasured, match="too long to simulate"):
        run.ratio("slow", "instructions", "purecap")
    with pytest.raises(api.NotMeasured, match="not measured"):
        run.values("parse", "cycles", "hybrid")
    with pytest.raises(api.NotMeasured, match="time has no ratio for"):
        run.geometric_mean("time", "purecap")
    with pytest.raises(api.CheriscopeError, match="did you mean instructions"):
        run.values("parse", "instruction", "hybrid")
