"""The rule, the cliffs and the report, on sweeps whose figures are made up."""

import csv
import json
from xml.etree import ElementTree

import pytest

from cheriscope import load_sweep
from support.commands import cheriscope
from support.profiles import snapshot
from support.sweeps import made_up_sweep

HOSTILE = "=<script>alert(1)<$x^$ \x1b[2J"
MEMORY = {1: 1000, 2: 1100, 4: 1300, 8: 1700}


def verdicts(tmp_path, costs, memory=MEMORY, **rule):
    loaded = load_sweep(made_up_sweep(tmp_path / "run", costs, memory, **rule))
    return [point["verdict"] or point["status"] for point in loaded.points[1:]]


@pytest.mark.parametrize(
    ("tolerance", "expected"),
    [
        (0, ["costs more", "costs more", "costs more", "recommended"]),
        (2, ["costs more", "costs more", "recommended", "more memory"]),
        (5, ["costs more", "recommended", "more memory", "more memory"]),
    ],
)
def test_memory_is_saved_as_far_as_the_tolerance_allows(tmp_path, tolerance, expected):
    assert verdicts(tmp_path, {"a": [1200, 1040, 1010, 1000]}, tolerance=tolerance) == expected


def test_of_equals_the_lowest_value_is_taken(tmp_path):
    found = verdicts(tmp_path, {"a": [1010, 1000]}, {1: 1015, 2: 1000})
    assert found == ["recommended", "no better"]


def test_the_cheapest_mean_is_passed_over_if_one_workload_is_on_a_cliff_there(tmp_path):
    costs = {"a": [160, 100], **dict.fromkeys("bcd", (100, 140))}
    assert verdicts(tmp_path, costs, {1: 1000, 2: 1000}) == ["on a cliff", "recommended"]


@pytest.mark.parametrize("status", ["out of memory", "wrong answer", "timed out", "failed"])
def test_a_point_where_one_workload_fails_is_never_chosen(tmp_path, status):
    costs = {"a": [100, 120, 120, 120], "b": [status, 100, 100, 100]}
    assert verdicts(tmp_path, costs)[:2] == [status, "recommended"]


def test_a_workload_that_is_too_long_everywhere_is_left_out_with_a_warning(tmp_path):
    folder = made_up_sweep(tmp_path / "run", {"a": [120, 100], "b": [2.0, 2.0]}, {1: 9, 2: 9})
    loaded = load_sweep(folder)
    assert loaded.recommended == {"SIZE": 2}
    assert "left out of the cost: b" in loaded.warnings[0]


@pytest.mark.parametrize(
    ("own_cost", "own_memory", "wins"),
    [(900, 1000, True), (1010, 900, True), (990, 1000, False), (1100, 900, False)],
)
def test_values_that_are_worse_than_the_stages_own_are_not_recommended(
    tmp_path, own_cost, own_memory, wins
):
    costs, memory = {"a": [own_cost, 1000, 1200]}, {1: own_memory, 2: 1000, 4: 1000}
    result = cheriscope("report", made_up_sweep(tmp_path / "run", costs, memory, own_in_grid=False))
    assert ("Recommended: -D SIZE=2" in result.stdout) != wins
    assert ("prefers ported's own values" in result.stderr) == wins
    assert load_sweep(tmp_path / "run").defaults_win == wins


def test_a_held_out_workload_draws_a_warning(tmp_path):
    costs = {"a": [1, 1], "b": [1, 1]}
    folder = made_up_sweep(tmp_path / "run", costs, {1: 9, 2: 9}, held_out=["b"])
    assert load_sweep(folder).warnings[0].startswith("held out from tuning: b;")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    costs = {"slow": [12.0, 300, 100, 100], HOSTILE: [100, "failed", 100, 400]}
    made = made_up_sweep(tmp_path_factory.mktemp("sweep") / "run", costs, MEMORY)
    cheriscope("report", made)
    return made


def test_cliffs_are_found_both_ways_past_failures_and_where_nothing_was_simulated(folder):
    summary = json.loads((folder / "summary.json").read_text())
    assert [tuple(cliff.values())[1:] for cliff in summary["cliffs"]] == [
        ("slow", {"SIZE": 1}, {"SIZE": 2}, pytest.approx(120), "native_cpu_seconds"),
        ("slow", {"SIZE": 2}, {"SIZE": 4}, pytest.approx(3), "instructions"),
        (HOSTILE, {"SIZE": 8}, {"SIZE": 4}, pytest.approx(4), "instructions"),
    ]
    assert (summary["recommended"], summary["flags"]) == ({"SIZE": 4}, ["-D", "SIZE=4"])
    assert summary["points"][4]["cost_ratio"] == pytest.approx(2)
    assert "With SIZE=8: instructions +100.0%, memory +30.8%" in summary["reasons"][-1]


def test_every_file_carries_the_label_and_is_drawn_again_the_same(folder):
    before = snapshot(folder)
    for name in ("cost-and-memory.svg", "along-SIZE.svg"):
        assert "host model" in "".join(ElementTree.parse(folder / name).getroot().itertext())
    rows = list(csv.DictReader((folder / "summary.csv").read_text().splitlines()))
    assert {(row["label"], row["event"]) for row in rows} == {("host model", "model.INST_RETIRED")}
    assert rows[-1]["workload"].startswith("'=")
    assert "\x1b" not in cheriscope("report", folder, env={"PYTHONHASHSEED": "1"}).stdout
    assert snapshot(folder) == before


@pytest.mark.slow
def test_the_page_marks_cliffs_and_keeps_names_as_text(folder, open_page):
    page = open_page(folder / "index.html")
    assert "Recommended: -D SIZE=4" in page.inner_text("#recommendation")
    assert page.locator("#cliffs svg text", has_text="cliff").count() == 3
    assert "<script>alert(1)" in page.inner_text("#workloads")


def test_a_damaged_plan_is_one_line(tmp_path):
    folder = made_up_sweep(tmp_path / "run", {"a": [1, 1]}, {1: 9, 2: 9})
    manifest = json.loads((folder / "manifest.json").read_text())
    del manifest["details"]["points"][1]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert "manifest.json: is damaged" in cheriscope("report", folder, status=2).stderr
