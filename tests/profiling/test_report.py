"""One profile of pystone in the default modes, and all that is derived from it."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from support.commands import cheriscope
from support.profiles import callgrind_totals, snapshot, stacks

pytestmark = pytest.mark.slow

MODES = ("hybrid", "purecap", "c18n")
KERNEL = 3  # After start-up, compilation and the benchmark's set-up.


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    home = tmp_path_factory.mktemp("profile")
    result = cheriscope("profile", "pystone", "--size", "small", cwd=home)
    return home / "flamegraphs/pystone", result.stdout


@pytest.fixture
def copy(run, tmp_path):
    """Only what was recorded, without anything derived."""
    folder = tmp_path / "elsewhere"
    shutil.copytree(run[0] / "raw", folder / "raw")
    shutil.copy(run[0] / "manifest.json", folder)
    return folder


def test_the_folder_holds_the_documented_files(run):
    assert {path.name for path in run[0].iterdir()} >= {
        *("index.html", "summary.json", "manifest.json", "diff-purecap.svg", "diff-c18n.svg"),
        *(f"{mode}.{suffix}" for mode in MODES for suffix in ("folded", "svg")),
    }
    for path in run[0].glob("*.*"):
        assert "host model" in path.read_text(), path


def test_every_figure_is_callgrinds_own(run):
    folder, text = run
    summary = json.loads((folder / "summary.json").read_text())
    baseline = callgrind_totals(folder, "hybrid")[KERNEL]["Ir"]
    assert [mode["mode"] for mode in summary["modes"]] == list(MODES)
    for mode in summary["modes"]:
        dumps = callgrind_totals(folder, mode["mode"])
        kernel, counts = dumps[KERNEL], mode["counts"]
        assert stacks(folder, mode["mode"]).total() == mode["total"] == kernel["Ir"]
        assert sum(mode["phases"].values()) == sum(dump["Ir"] for dump in dumps)
        assert counts["model.L1D_CACHE"] == kernel["Dr"] + kernel["Dw"]
        assert counts["model.L1D_CACHE_REFILL"] == kernel["D1mr"] + kernel["D1mw"]
        (row,) = (line for line in text.splitlines() if line.startswith(mode["mode"] + "  "))
        assert row.split()[3:5] == [f"{kernel['Ir']:,}", f"{kernel['Ir'] / baseline:.3f}x"]
    assert summary["warnings"] == []


def test_the_differences_are_those_of_the_folded_files(run):
    summary = json.loads((run[0] / "summary.json").read_text())
    for row in summary["differences"]["c18n"]:
        before, after = (
            sum(
                cost for stack, cost in stacks(run[0], mode).items() if stack[-1] == row["function"]
            )
            for mode in ("hybrid", "c18n")
        )
        assert (row["before"], row["after"], row["difference"]) == (before, after, after - before)
    assert any("c18n" in row["function"] for row in summary["differences"]["c18n"])


def test_the_summary_says_what_is_left_out_and_what_morello_gave(run):
    assert (
        run[1].splitlines()[-1].startswith("Exact counts in the measured region: host model, not")
    )
    prose = (run[0] / "index.html").read_text().replace("&#x27;", "'")
    assert "Morello's stalls are most of what remains" in prose
    assert "pystone took 2.8x the time and 1.8x the instructions" in prose


def test_the_caches_have_morellos_geometry(run):
    raw = gzip.decompress((run[0] / "raw/purecap/callgrind.out.gz").read_bytes()).decode()
    assert "D1 cache: 65536 B, 64 B, 4-way" in raw
    assert "LL cache: 1048576 B, 64 B, 8-way" in raw


def test_a_copy_reports_the_same_without_the_cache_or_any_tool(run, copy, tmp_path):
    bare = {"CHERISCOPE_CACHE": str(tmp_path / "no cache"), "PATH": "", "PYTHONHASHSEED": "1"}
    assert cheriscope("report", copy, env=bare).stdout == run[1]
    assert snapshot(copy) == snapshot(run[0])
    assert not (tmp_path / "no cache").exists()


def _edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest["details"])
    (folder / "manifest.json").write_text(json.dumps(manifest))


def _add_mode_outside(details):
    details["modes"]["../x"] = details["modes"]["c18n"]


def _halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda f: (f / "manifest.json").unlink(), "not a run folder"),
        (lambda f: _halve(f / "manifest.json"), "not JSON"),
        (
            lambda f: _edit_manifest(f, lambda d: d.pop("sampling")),
            "field `sampling`",
        ),
        (
            lambda f: _edit_manifest(f, _add_mode_outside),
            "unknown mode",
        ),
        (lambda f: shutil.rmtree(f / "raw/hybrid"), "raw/hybrid/callgrind.out.gz"),
        (lambda f: _halve(f / "raw/hybrid/callgrind.out.gz"), "does not hold a whole run"),
    ],
)
def test_a_damaged_folder_is_refused_and_left_as_it_is(copy, damage, complaint):
    damage(copy)
    before = snapshot(copy)
    assert complaint in cheriscope("report", copy, status=2).stderr.splitlines()[-1]
    assert snapshot(copy) == before


def test_the_page_stands_alone_and_opens_with_the_verdict_and_the_graph(run, tmp_path, open_page):
    copy = Path(shutil.copy(run[0] / "index.html", tmp_path))
    page = open_page(copy, viewport={"width": 1280, "height": 720})
    assert page.locator(".verdict").inner_text() == run[1].splitlines()[0]
    graph = page.locator(".explorer .window").bounding_box()
    assert 200 < graph["height"] <= 720 - graph["y"]
    assert f"{stacks(run[0], 'purecap').total():,}" in page.locator(".caption").first.inner_text()
    assert "vm.c:" in page.locator(".function").inner_text()
    page.set_viewport_size({"width": 390, "height": 720})
    for link in page.locator("nav a").all():
        link.click()
        assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
