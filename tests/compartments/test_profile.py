"""Crossings in a profile's report, on the host and on a stand-in board."""

import json

import pytest

from support.commands import cheriscope
from support.graphs import drawn_boxes, heading
from support.profiles import profile, script, stacks

pytestmark = pytest.mark.slow

SCRIPT = """
import _profiling
from math import sin

def add(total, value):
    return total + value

total = sin(0.5)
_profiling.mark()
for step in range(700):
    total = add(total, sin(step))
    bytearray(8)
_profiling.mark()
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crossings")
    settings = ("--modes", "purecap,c18n", "--stage", "scaled", "--no-counters")
    profile(folder / "run", script(folder, SCRIPT), *settings)
    return folder / "run"


@pytest.fixture(scope="module")
def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def fills(svg):
    return {box.name: box.colour for box in drawn_boxes(svg)}


def test_only_the_kernels_calls_are_counted(summary):
    (sin,) = (row for row in summary["crossings"]["functions"] if row["function"] == "sin")
    assert (sin["library"], sin["crossings"]) == ("libm.so.6", 700)
    (site,) = (row for row in summary["crossings"]["sites"] if row["function"] == "sin")
    assert site["line"].startswith("modmath.c:")


def test_a_poll_that_does_not_wait_crosses_once(tmp_path):
    polling = """
import _profiling, select
poller = select.poll()
_profiling.mark()
for _ in range(300):
    poller.poll(0)
_profiling.mark()
"""
    summary = profile(tmp_path / "run", script(tmp_path, polling), "--modes=c18n", "--no-counters")
    functions = summary["crossings"]["functions"]
    frequent = {row["function"]: row["crossings"] for row in functions if row["crossings"] > 50}
    assert frequent == {"poll": 300}


def test_the_crossings_account_for_the_difference_from_purecap(folder, summary):
    crossings = summary["crossings"]
    in_trampolines = sum(
        cost for stack, cost in stacks(folder, "c18n").items() if "_trampoline." in stack[-1]
    )
    assert crossings["trampoline_instructions"] == in_trampolines
    # purecap makes the jump through the PLT too.
    added = crossings["added_by_each"]["model.INST_RETIRED"]
    assert added == pytest.approx(crossings["trampoline_instructions_each"] - 1, abs=1)


def test_the_findings_name_the_calls_worth_avoiding_and_their_callers(summary):
    findings = {finding["kind"]: finding for finding in summary["crossings"]["findings"]}
    assert {"small_calls", "libm", "thread_state", "allocation_lock"} <= findings.keys()
    assert findings["libm"]["functions"] == {"sin": 700}
    assert findings["small_calls"]["functions"]["memset"] >= 700
    assert findings["thread_state"]["callers"]["mp_thread_get_state < fun_bc_call"] >= 700
    locks = findings["allocation_lock"]["functions"]
    assert locks["pthread_mutex_lock"] == locks["pthread_mutex_unlock"] >= 1400


def test_the_text_and_the_page_have_them_too(folder):
    assert "Worth avoiding under c18n: the allocation lock" in cheriscope("report", folder).stdout
    assert "Instructions by calling site" in (folder / "index.html").read_text()


def test_trampolines_have_a_colour_of_their_own_and_a_legend(folder):
    svg = (folder / "c18n.svg").read_text()
    for name, fill in fills(svg).items():
        assert (fill == "crossing") == name.startswith("__c18n_trampoline.")
    assert "c18n trampoline" in heading(svg)


def board_profile(board, folder, source="print(1)"):
    arguments = (script(folder, source), "--modes", "purecap,c18n", "--no-counters")
    ran = board.cheriscope("profile", "--json", "--out", folder / "run", *arguments)
    return json.loads(ran.stdout)["crossings"]


def test_a_board_gives_its_linkers_count_and_the_cost_of_each(board, tmp_path):
    board.set(dear_crossings="yes")
    # A child's linker would empty the file, so the script must not pass the variable on.
    source = "import os\nassert os.getenv('LD_COMPARTMENT_STATS') is None"
    crossings = board_profile(board, tmp_path, source)
    assert (crossings["linker"]["switches"], crossings["crossings"]) == (6001, 3000)
    # The stand-in's c18n counts 30,000 more for each letter of an event's name.
    assert crossings["added_by_each"] == {"INST_RETIRED": 120, "CPU_CYCLES": 100}
    assert "sites" not in crossings
    calls = [tuple(row.values()) for row in crossings["sampled_calls"]]
    assert calls == [(None, "mp_execute_bytecode", 30, 0), ("memcpy", "mp_execute_bytecode", 0, 10)]
    svg = (tmp_path / "run/c18n.svg").read_text()
    assert [name for name, fill in fills(svg).items() if fill == "crossing"] == [
        "[c18n trampoline]"
    ]
    assert "c18n trampoline" in heading(svg)


def test_a_release_without_statistics_gives_no_count(board, tmp_path):
    board.set(release="23.11")
    crossings = board_profile(board, tmp_path)
    assert (crossings["crossings"], crossings["added_by_each"]) == (None, {})
