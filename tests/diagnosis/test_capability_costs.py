"""The estimate of Morello's instructions, in `profile`, `annotate` and `bench`."""

import json

import pytest

from support.bench_runs import bench
from support.commands import cheriscope
from support.profiles import callgrind_totals, profile, script, stacks

pytestmark = pytest.mark.slow

BOXING = """\
import _profiling, time
def work(count):
    total = 0.0
    for n in range(count):
        total += 1
        time.gmtime(n)
_profiling.mark()
work({count})
_profiling.mark()
"""
SMALL_INTS = "LOAD_CONST_SMALL_INT_MULTI"


@pytest.fixture(scope="module")
def untuned(tmp_path_factory):
    """At `block` the interpreter still makes a capability of each small int that it pushes."""
    folder = tmp_path_factory.mktemp("untuned")
    path = script(folder, BOXING.format(count=1000))
    summary = profile(folder / "run", path, "--stage=block", "--modes=hybrid,purecap")
    return folder / "run", summary


def test_the_estimate_is_the_sum_of_its_parts(known):
    hybrid, purecap, c18n = (mode["total"] for mode in known.summary["modes"])
    for mode, total in {"purecap": purecap, "c18n": c18n}.items():
        costs = known.summary["capability_costs"][mode]
        assert costs["total"] == sum(costs["by_kind"].values()) > 0
        expected = (total - costs["index_shifts"] + costs["total"]) / hybrid
        assert costs["estimated_ratio"] == pytest.approx(expected)
        assert 1 + costs["layout"] + costs["unavoidable"] + costs["waste"] == pytest.approx(
            expected
        )
        assert costs["layout_ratio"] == pytest.approx(total / hybrid)
    assert "hybrid" not in known.summary["capability_costs"]


def test_x86_pays_a_shift_for_each_dispatch_which_is_taken_out(known):
    dispatches = sum(each["executions"] or 0 for each in known.summary["bytecodes"]["purecap"])
    shifts = known.summary["capability_costs"]["purecap"]["index_shifts"]
    assert dispatches <= shifts < 4 * dispatches


def test_each_allocation_gets_bounds_in_lines_that_only_a_board_compiles(known):
    requests = known.summary["allocator"]["purecap"]["requests"]
    operations = known.summary["capability_costs"]["purecap"]["operations"]
    # Freeing an object derives its bounds once more, to check them.
    frames = known.summary["allocator"]["purecap"]["python_calls"]
    assert 600 <= requests <= operations["bounds"] <= 2 * requests + frames


def test_a_handler_s_casts_follow_from_its_executions(untuned):
    _, summary = untuned
    (executions,) = (
        each["executions"]
        for each in summary["bytecodes"]["purecap"]
        if each["handler"] == SMALL_INTS
    )
    by_handler = summary["capability_costs"]["purecap"]["by_handler"]
    (row,) = (each for each in by_handler if each["handler"] == SMALL_INTS)
    assert executions >= 1000
    assert row["waste"] == 2 * executions


def test_a_finding_shows_the_line_and_annotate_marks_it(untuned):
    folder, summary = untuned
    findings = {each["kind"]: each for each in summary["capability_costs"]["purecap"]["findings"]}
    cast = findings["cast"]
    assert cast["file"].startswith("py/")
    assert "MP_OBJ_NEW_" in cast["source"]
    assert f"{cast['file']}:{cast['line']}" in cast["text"]
    listing = cheriscope("annotate", SMALL_INTS, folder).stdout
    assert " cast" in listing
    assert "[cast]" in (folder / "capabilities-purecap.svg").read_text()


def test_tuned_pushes_small_ints_without_a_cast(known):
    executions = {
        each["handler"]: each["executions"] for each in known.summary["bytecodes"]["purecap"]
    }
    pushes = executions[SMALL_INTS] + executions["LOAD_CONST_SMALL_INT"]
    assert pushes > 1000
    listing = json.loads(cheriscope("annotate", SMALL_INTS, known.folder, "--json").stdout)
    assert listing["capability_lines"] == []


def test_adapters_are_shown_apart(untuned):
    folder, summary = untuned
    hybrid, purecap = summary["modes"]
    assert hybrid["adapter_instructions"] == 0
    assert purecap["adapter_instructions"] >= 10 * 1000  # One call of gmtime's for each n.
    kernel = callgrind_totals(folder, "purecap")[3]["Ir"]
    assert purecap["total"] + purecap["adapter_instructions"] == kernel
    frames = {frame for stack in stacks(folder, "purecap") for frame in stack}
    assert not any(frame.startswith("__purecap_") for frame in frames)
    assert any("gmtime" in frame for frame in frames)


def test_bench_gives_the_estimate_that_profile_does(untuned, tmp_path):
    folder, summary = untuned
    arguments = ("--stage=block", "--modes=hybrid,purecap", "--runs=1", "--warmups=0", "--json")
    measure = "--measure=counts,capabilities"
    report = json.loads(bench(tmp_path, folder.parent / "script.py", *arguments, measure).stdout)
    ours, profiled = (each["capability_costs"]["purecap"] for each in (report, summary))
    assert ours["by_kind"] == pytest.approx(profiled["by_kind"], rel=0.01)
    assert ours["estimated_ratio"] == pytest.approx(profiled["estimated_ratio"], rel=0.002)
    assert list(ours["workloads"]) == ["script"]
