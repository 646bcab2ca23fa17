"""The allocator's counters, from real instrumented builds."""

import json
import shutil

import pytest

from support.commands import cheriscope
from support.profiles import profile, script, stacks

pytestmark = pytest.mark.slow

POINTER_BYTES = {"hybrid": 8, "purecap": 16}


@pytest.mark.parametrize("mode", POINTER_BYTES)
def test_counts_the_kernels_requests_and_no_others(known, mode):
    counters = known.summary["allocator"][mode]
    block = 4 * POINTER_BYTES[mode]
    sizes = {each["size"]: each for each in counters["by_bytes"]}
    assert counters["block_bytes"] == block
    assert (sizes[1000]["count"], sizes[1000]["blocks"]) == (300, 300 * 1024 // block)
    assert 777 not in sizes
    assert counters["by_blocks"]["over 8"]["count"] == 300
    assert counters["padding_bytes"] == sum(-n % block * e["count"] for n, e in sizes.items())
    assert counters["collections"] == 2
    assert 300 * 1024 < counters["peak_heap_bytes"] < 350 * 1024
    assert 1024 < counters["peak_live_bytes"] < 20 * 1024
    assert (
        counters["peak_live_bytes"] <= counters["bytes_marked"] <= 2 * counters["peak_live_bytes"]
    )
    assert counters["blocks_swept"] * block > 300 * 1024


@pytest.mark.parametrize("mode", POINTER_BYTES)
def test_names_the_functions_whose_frames_spill(known, mode):
    counters = known.summary["allocator"][mode]
    spilled = {each["function"]: each for each in counters["spilled"]}
    assert counters["python_calls"] == 1 + 2 * 700
    assert "snug" not in spilled
    assert (spilled["roomy"]["spills"], spilled["roomy"]["place"]) == (700, "<b>known & work.py:3")
    # Twelve locals, and two values on the stack.
    assert spilled["roomy"]["state_bytes"] == 14 * POINTER_BYTES[mode]


# At `scaled`, a step is one load and a request is one call.
@pytest.mark.parametrize("mode", ["hybrid", pytest.param("purecap", marks=pytest.mark.full)])
def test_search_steps_equal_callgrinds_count_of_the_measured_build(known, tmp_path, mode):
    summary = profile(tmp_path / "run", known.script, "--modes", mode, "--stage", "scaled")
    listed = cheriscope("annotate", "gc_alloc", tmp_path / "run", "--mode", mode, "--json").stdout
    instructions = json.loads(listed)["instructions"]
    (load,) = (i for i in instructions if (i["source"] or "").startswith("byte a = area->"))
    counters = summary["allocator"][mode]
    assert counters["search_steps"] == load["cost"]
    assert counters["requests"] == instructions[0]["cost"]


def test_the_measured_build_counts_nothing(known):
    assert b"cheriscope-counter" not in (known.folder / "raw/purecap/micropython").read_bytes()


def test_c18n_shares_purecaps_run(known):
    allocator = known.summary["allocator"]
    assert allocator["c18n"] == {**allocator["purecap"], "same_as": "purecap"}
    assert not (known.folder / "raw/c18n/counters").exists()


def test_the_page_shows_names_as_text_and_holds_the_charts(known, open_page):
    page = open_page(known.folder / "index.html")
    assert "roomy (<b>known & work.py:3)" in page.inner_text("#allocator")
    assert page.locator("b").count() == 0
    charts = page.locator("#allocator svg, #hot_addresses svg").all()
    assert len(charts) == 3
    assert all("host model" in " ".join(chart.text_content().split()) for chart in charts)


def test_damaged_counters_are_named_and_give_no_findings(known, tmp_path):
    folder = shutil.copytree(known.folder, tmp_path / "run")
    raw = folder / "raw/purecap/counters/stderr"
    raw.write_bytes(raw.read_bytes()[:-30])
    text = " ".join(cheriscope("report", folder).stdout.split())
    assert "No allocator counters for purecap: raw/purecap/counters/stderr" in text
    assert "findings" not in text.lower()


def test_a_script_that_can_run_only_once_keeps_its_profile(tmp_path):
    once = script(tmp_path, "import os\nos.mkdir('made')\n")
    result = cheriscope("profile", once, "--modes=hybrid", "--out=run", cwd=tmp_path)
    assert "see raw/hybrid/counters/failure.log" in " ".join(result.stdout.split())
    assert "EEXIST" in (tmp_path / "run/raw/hybrid/counters/failure.log").read_text()
    assert stacks(tmp_path / "run", "hybrid")


def test_no_counters_runs_the_script_once(tmp_path):
    source = "with open('runs', 'a') as runs:\n    runs.write('x')\n"
    arguments = (script(tmp_path, source), "--modes=hybrid", "--no-counters")
    assert "allocator" not in profile(tmp_path / "run", *arguments, cwd=tmp_path)
    assert (tmp_path / "runs").read_text() == "x"


def test_threads_lose_no_counts(tmp_path):
    source = """\
import _thread, time
done = []
def work():
    for _ in range(1500):
        bytearray(999)
    done.append(1)
for _ in range(3):
    _thread.start_new_thread(work, ())
while len(done) < 3:
    time.sleep(0.01)
"""
    summary = profile(tmp_path / "run", script(tmp_path, source), "--modes=purecap")
    counters = summary["allocator"]["purecap"]
    assert {each["size"]: each["count"] for each in counters["by_bytes"]}[999] == 4500
    assert counters["collections"] >= 1
