"""Findings: from real builds, and from counters that are made by hand."""

from collections import Counter

import pytest

from cheriscope.analysis.diff import compare_profiles
from cheriscope.diagnosis.findings import ModeEvidence, diagnose
from cheriscope.model.counters import Calls, Counters, PythonFunction, Requests
from cheriscope.model.profile import Profile
from support.commands import cheriscope
from support.profiles import profile, script

BLOCK, FRAME, HEAP = "MICROPY_BYTES_PER_GC_BLOCK", "VM_MAX_STATE_ON_STACK", "MICROPY_HEAP_SIZE"
PAIR = "--modes=hybrid,purecap"

PAIRS = """\
def walk(steps):
    at = (0, 0)
    for n in range(steps):
        at = (at[1], n)
walk(4000)
"""
SMALL_CALLS = """\
def blend(red, green, blue):
    grey = red + green
    dark = grey - blue
    return dark
def paint(n):
    while n:
        n = blend(n, 1, 2)
paint(6000)
"""
CHURN = """\
kept = [[n] * 50 for n in range(1200)]
def churn():
    for n in range(30000):
        row = (n, n, n, n, n, n)
        cell = (n, n)
churn()
"""


def advice(summary):
    return [(each["macro"], each["value"], each["suggested"]) for each in summary["findings"]]


@pytest.mark.slow
def test_a_healthy_build_gets_none(known):
    assert known.summary["findings"] == []
    assert "No findings for purecap" in (known.folder / "index.html").read_text()


@pytest.mark.slow
def test_a_heap_that_has_not_grown_is_found(tmp_path):
    summary = profile(tmp_path / "run", script(tmp_path, CHURN), PAIR, "--heap-size=2M")
    assert advice(summary) == [(HEAP, 2 << 20, 4 << 20)]


@pytest.mark.full
def test_ported_fannkuch_is_traced_to_the_search_loop_and_the_block_size(tmp_path):
    summary = profile(tmp_path, "fannkuch", PAIR, "--stage=ported")
    assert advice(summary) == [(BLOCK, 32, 64)]
    (finding,) = summary["findings"]
    assert finding["share"] > 0.95
    listing = cheriscope("annotate", "gc_alloc", tmp_path).stdout
    looping = [line for line in listing.splitlines() if " * " in line.partition("0x")[0]]
    assert f"{finding['evidence']['loop']['first']:#x}" in looping[0]
    assert all(f"ATB_{n}_IS_FREE" in "".join(looping) for n in range(4))
    assert not any("GC_ENTER" in line or "ATB_FREE_TO" in line for line in looping)


@pytest.mark.full
def test_block_pystone_is_traced_to_spilled_frames_and_the_limit(tmp_path):
    summary = profile(tmp_path, "pystone", PAIR, "--stage=block")
    assert advice(summary) == [(FRAME, 88, 176)]
    (finding,) = summary["findings"]
    assert finding["share"] > 0.5
    names = {name.split()[0] for name in finding["evidence"]["functions"]}
    assert names == {"Func1", "Func2", "Proc7", "Proc8", "__init__", "copy"}


@pytest.mark.full
@pytest.mark.parametrize(
    ("source", "stage", "expected"),
    [
        (PAIRS, "ported", [(BLOCK, 32, 64)]),
        (SMALL_CALLS, "block", [(FRAME, 88, 7 * 16)]),
        (PAIRS, "block", []),
        (PAIRS, "scaled", []),
        (SMALL_CALLS, "scaled", []),
        (CHURN, "scaled", []),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isalpha() else "",
)
def test_fresh_scripts_get_the_findings_of_their_symptoms(tmp_path, source, stage, expected):
    # Named after a benchmark with other symptoms, which must not matter.
    path = script(tmp_path, source, "nqueens.py")
    assert advice(profile(tmp_path / "run", path, PAIR, f"--stage={stage}")) == expected


def side(name, size, steps, spills=0, block=32):
    """1,000 requests of one size, and 1,000 calls of a function of six words."""
    function = PythonFunction("f", "a.py", 1, 6)
    counters = Counters(
        block,
        {size: Requests(1000, 1000 * size, 1000 * -(-size // block), steps)},
        {function: Calls(6 * size // 4, 1000, spills)},
        Counter(search_steps=steps),
    )
    return ModeEvidence(name, counters, {FRAME: 88})


def diagnosed(purecap, extra, exact=True, scale=100):
    before = {"main;vm": 9 * scale, "main;vm;gc_alloc": scale}
    after = Counter(before) + Counter(extra)
    comparison = compare_profiles(Profile(before, exact=exact), Profile(after, exact=exact))
    return diagnose(comparison, side("hybrid", 32, 1100), purecap)


def test_shares_are_of_the_overhead_and_their_overlap_is_given():
    extra = {
        "main;vm;gc_alloc": 600,
        "main;fun_bc_call;m_malloc_maybe;gc_alloc": 200,
        "main;fun_bc_call;gc_free": 100,
        "main;fun_bc_call;m_malloc_maybe;gc_alloc;gc_collect": 50,
        "main;vm": 50,
    }
    diagnosis = diagnosed(side("purecap", 64, 90_000, spills=1000), extra)
    found = [(f.cause.macro, f.cause.suggested, f.share) for f in diagnosis.findings]
    assert found == [(BLOCK, 64, 0.8), (FRAME, 96, 0.3)]
    assert diagnosis.overlap == 0.2


@pytest.mark.parametrize(
    ("purecap", "extra", "options"),
    [
        (side("purecap", 64, 1100), {"main;vm;gc_alloc": 900}, {}),
        (side("purecap", 64, 90_000, block=64), {"main;vm;gc_alloc": 900}, {}),
        (side("purecap", 64, 90_000, spills=1000), {"main;vm": 900}, {}),
        (side("purecap", 64, 90_000), {"main;vm;gc_alloc": 20}, {}),
        (
            side("purecap", 64, 90_000),
            {"main;vm;gc_alloc": 4, "main;vm": 40},
            {"exact": False, "scale": 1},
        ),
    ],
    ids=["short searches", "right block size", "cost elsewhere", "slight cost", "sampling noise"],
)
def test_a_finding_needs_both_its_symptom_and_its_cost(purecap, extra, options):
    assert diagnosed(purecap, extra, **options).findings == []
