import json

import pytest

from cheriscope.model.manifest import Manifest
from cheriscope.model.platform import HOST_PLATFORM
from cheriscope.model.study import StudyPlan
from cheriscope.runs.manifest import write_manifest
from support.bench_runs import made_up_run, stored
from support.commands import cheriscope

NOISE = (0.99, 1, 1 / 0.99, 0.995, 1 / 0.995)
# Time and instructions, by configuration.
MADE_UP = {
    "pidigits": {
        "hybrid@ported": (1, 1000),
        "purecap@ported": (48, "too long to simulate"),
        "purecap@block": (1.1, 1100),
        "purecap@frame": (1.1, 1100),
        "purecap@scaled": (1, 1000),
        "purecap@frame+4M": (1, 1025),
    },
    "pystone": {
        "hybrid@ported": (1, 1000),
        "purecap@ported": (21.3, 20000),
        "purecap@block": (3, 3000),
        "purecap@frame": (1.5, 1100),
        "purecap@scaled": (1, 1000),
        "purecap@frame+4M": (1, 1025),
    },
}


def timed(seconds):
    return {"time": [seconds * each for each in NOISE]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A study with made-up figures, stopped before its profiles."""
    root = tmp_path_factory.mktemp("reproduce")
    stages = {
        (name, configuration): {
            **timed(seconds),
            "counts": count if isinstance(count, str) else [{"model.INST_RETIRED": count}],
        }
        for name, cells in MADE_UP.items()
        for configuration, (seconds, count) in cells.items()
    }
    made_up_run(root / "stages", stages)
    heaps = {
        ("pidigits", f"{mode}@ported+{heap}"): timed(ratio if mode == "purecap" else 1)
        for heap, ratio in (("1M", 24), ("512K", 12), ("256K", 6))
        for mode in ("hybrid", "purecap")
    }
    made_up_run(root / "heaps", heaps)
    plan = StudyPlan("full", ["stages", "heaps", "pystone-block"])
    write_manifest(root, Manifest("host", HOST_PLATFORM, plan))
    cheriscope("report", root)
    return root


def test_our_figures_stand_beside_the_papers(folder):
    summary = json.loads((folder / "summary.json").read_text())
    pidigits, pystone, mean = summary["stages"]["rows"]
    assert (pidigits["ported"], pidigits["ported_published"]) == (pytest.approx(48), "15.2x")
    assert (pidigits["block_published"], pystone["frame_published"]) == ("1.5x to 2.1x", "2.8x")
    assert mean["ported_published"] == "", "the paper's mean is of other benchmarks"
    assert summary["stages"]["cliffs"] == ["pidigits"]
    table = {row["metric"]: row for row in summary["table_1"]}
    assert table["cycles"]["geometric mean"] is None
    assert table["instructions"]["paper's geometric mean"] == "1.164x"
    assert summary["warnings"] == ["the part pystone-block has not been run yet"]


def test_the_heaps_share_of_the_overhead(folder):
    rows = {row["metric"]: row for row in json.loads((folder / "summary.json").read_text())["heap"]}
    assert rows["instructions"]["share_removed"] == pytest.approx(0.75)


@pytest.mark.slow
def test_the_page_explains_a_disagreement_and_says_what_the_host_cannot_show(folder, open_page):
    page = open_page(folder / "index.html")
    text = "".join(page.locator(".topic").all_text_contents())
    assert "pidigits: ours is 3.2 times the paper's, which a heap between 512 KiB and 1 MiB" in text
    assert "pystone: our interval holds the paper's 21.3x" in text
    assert "but not then under 1.3x: pystone" in text
    assert "Nothing here ran on Morello" in text
    assert page.locator("figure > svg").count() == 5


def test_a_mistyped_benchmark_is_refused(tmp_path):
    result = cheriscope("reproduce", "pystne", "--out", tmp_path / "run", status=2)
    assert "did you mean pystone" in result.stderr


@pytest.mark.full
def test_the_study_runs_from_end_to_end_and_is_not_measured_twice(tmp_path):
    arguments = ("reproduce", "fannkuch", "pystone", "--size=small", "--runs=3", "--out", tmp_path)
    summary = json.loads(cheriscope(*arguments, "--json").stdout)
    assert {path.name for path in tmp_path.glob("figure-*.svg")} == {
        f"figure-{number}.svg" for number in range(1, 10)
    }
    ratios = {
        (row["candidate"], row["benchmark"]): row["ratio"]
        for row in summary["results"]
        if (row["metric"], row["row"]) == ("instructions", "benchmark")
    }
    assert ratios["purecap@ported", "fannkuch"] > 10 > 1.3 > ratios["purecap@frame", "fannkuch"]
    shares = summary["allocation_share"]
    assert shares["figure_5"] > 5 * shares["figure_7"]
    before = stored(tmp_path / "stages")
    assert "Profiling" not in cheriscope(*arguments).stderr
    assert stored(tmp_path / "stages") == before
