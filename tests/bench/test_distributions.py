"""Latencies and other samples: their statistics, their report, and the network workloads."""

import json
import subprocess
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cheriscope as api
from cheriscope.model.distribution import Distribution
from cheriscope.programs.micropython.catalogue import groups, resolve
from support.bench_runs import TIMING_ONLY, TWINS, bench, figures, made_up_run
from support.commands import cheriscope
from support.interpreters import interpreter, outcome_of
from support.profiles import script

FRAME, SCALED = "hybrid@frame", "hybrid@scaled"
ONCE = ("--runs", 1, *TWINS, *TIMING_ONLY)
HOSTILE = "<script>alert(1)</script>/../x"
SETUP = "bm_params = {(1, 1): 0}\ndef bm_setup(_): return lambda: 0, lambda: (0, 0)\n"


def pooled(document):
    rows = json.loads(document)["distributions"]
    return {(row["benchmark"], row["configuration"], row["series"]): row for row in rows}


def without_a_schedule(folder, name, size, mode, *options):
    """A network workload's outcome when every request is due at once."""
    workload = resolve(name, size=size)
    source = workload.files[workload.script].decode()
    assert "INTERVAL_NS = 400000" in source
    at_once = script(folder, source.replace("INTERVAL_NS = 400000", "INTERVAL_NS = 0"))
    return outcome_of(workload, subprocess.check_output([interpreter(mode), *options, at_once]))


@settings(derandomize=True, max_examples=60)
@given(st.lists(st.integers(0, 30) | st.integers(0, 10**6), min_size=2, max_size=120))
def test_quartiles_and_outliers_agree_with_numpy(values):
    box, array = Distribution.of(values).box(), np.array(values)
    lower, median, upper = np.percentile(array, [25, 50, 75], method="inverted_cdf")
    kept = array[abs(array - (lower + upper) / 2) <= 2 * (upper - lower)]
    assert (box.lower_quartile, box.median, box.upper_quartile) == (lower, median, upper)
    assert (box.outliers, box.highest_kept) == (len(array) - len(kept), kept.max())
    assert (box.kept_mean, box.kept_deviation) == pytest.approx((kept.mean(), kept.std(ddof=1)))


@pytest.mark.slow
def test_the_report_pools_processes_and_counts_outliers(tmp_path, open_page):
    microseconds = [*range(1, 496), *[10_000] * 4, 50_000]
    cell = {"time": [1, 1], "latencies": [each / 1e6 for each in microseconds]}
    sides = ("hybrid@scaled", "purecap@scaled")
    folder = made_up_run(tmp_path / "run", {(HOSTILE, side): cell for side in sides})
    row = pooled(cheriscope("report", folder, "--json").stdout)[HOSTILE, sides[1], None]
    assert (row["count"], row["outliers"]) == (1000, 10)
    assert [row[name] * 1e6 for name in ("p50", "p90", "p99", "p99.9", "kept_mean")] == (
        pytest.approx([250, 450, 495, 50_000, 248])
    )

    page = open_page(folder / "index.html").locator("#distributions")
    assert "more than 1.5 interquartile ranges" in page.inner_text()
    cells = page.locator("tbody tr").last.locator("td").all_inner_texts()
    assert cells[:9] == [
        *(HOSTILE, sides[1], "1,000", "250 µs", "450 µs", "495 µs", "50 ms", "50 ms", "10 (1.0%)")
    ]
    (chart,) = folder.glob("latency-*.svg")
    assert all(text in chart.read_text() for text in ("host model", "p99.9", "&lt;script&gt;"))


@pytest.mark.slow
def test_a_script_reports_series_and_figures_of_its_own(tmp_path):
    source = (
        "bm_unit = 'ns'\nbm_figures = {'resident_bytes': 2048}\n"
        "bm_series = {'read': [100, 300], 'flow_bytes_per_second': [2000, 6000]}\n"
    )
    result = bench(tmp_path / "run", script(tmp_path, source + SETUP), *ONCE, "--json")
    rows = {key[2]: row for key, row in figures(result.stdout).items() if key[1] == "script"}
    names = ("series_read", "series_flow_bytes_per_second", "figure_resident_bytes")
    assert [rows[name]["unit"] for name in names] == ["s", "bytes/s", "bytes"]
    assert [rows[name]["candidate_mean"] for name in names] == pytest.approx([200e-9, 3000, 2048])
    (samples,) = api.load_run(tmp_path / "run").series("script", "read", SCALED)
    assert samples.tolist() == [100e-9, 300e-9]


@pytest.mark.slow
def test_reporting_samples_needs_no_heap_for_a_copy_of_them(tmp_path):
    # 120 KB as an array, and 480 KB as a list.
    source = "from array import array\nbm_latencies = array('H', range(60001))\n"
    bench(tmp_path / "run", script(tmp_path, source + SETUP), *ONCE, "--heap-size", "300K")
    run = api.load_run(tmp_path / "run")
    (samples,) = run.latencies("script", run.configurations[0])
    assert samples.tolist() == pytest.approx([n * 1e-6 for n in range(60001)])


@pytest.mark.slow
def test_a_bad_figure_fails_its_benchmark_and_says_why(tmp_path):
    causes = {
        "bm_latencies = [1, -2]": "'-2' in bm_latencies is not a number of 0 or more",
        "bm_series = {'read': ['soon']}": "'soon' in bm_series['read'] is not a number",
        "bm_figures = {'<b>': 1}": "bm_figures needs names of",
        "bm_unit = 'ms'": "bm_unit is not 'us' or 'ns'",
    }
    for number, source in enumerate(causes):
        script(tmp_path, f"{source}\n{SETUP}", f"bad{number}.py")
    bench(tmp_path / "run", tmp_path, *ONCE, status=1)
    failures = api.load_run(tmp_path / "run").failures
    for number, cause in enumerate(causes.values()):
        assert cause in failures[f"bad{number}", SCALED]


@pytest.mark.slow
def test_the_network_workloads_sample_every_operation(tmp_path):
    assert not {*groups()["network"]} & {*groups()["all"]}
    result = bench(tmp_path, "network", "--size", "small", *ONCE, "--json")
    counts = {key[::2]: row["count"] for key, row in pooled(result.stdout).items()}
    assert counts == {
        ("request_reply", None): 1000,
        ("request_reply", "round_trip"): 1000,
        ("tcp_write", None): 1500,
        ("tcp_write_contended", None): 1500,
        ("tcp_throughput", "throughput_bytes_per_second"): 48 // 4,
        ("tcp_throughput_contended", "throughput_bytes_per_second"): 48 // 4,
    }
    run = api.load_run(tmp_path)
    waits = {key[:2]: row["writes_that_waited"] for key, row in pooled(result.stdout).items()}
    for name in ("tcp_write", "tcp_throughput"):
        (counted,) = run.values(f"{name}_contended", "figure_writes_that_waited", SCALED)
        assert (waits[name, SCALED], waits[f"{name}_contended", SCALED]) == (None, counted)
    assert (tmp_path / "summary.md").read_text().count("the writers only took turns") == 2
    assert run.latencies("tcp_write_contended", SCALED)[0].min() > 0
    assert run.values("request_reply", "time", SCALED)[0] >= 1000 / 2500
    rate = run.values("tcp_throughput", "series_throughput_bytes_per_second", SCALED)[0]
    assert rate >= (48 << 20) / run.values("tcp_throughput", "time", SCALED)[0]


@pytest.mark.slow
def test_a_late_request_is_charged_for_its_wait(tmp_path):
    """When all are due at once, each waits for every round trip before its own."""
    outcome = without_a_schedule(tmp_path, "request_reply", "small", "hybrid")
    waits = list(accumulate(outcome.series["round_trip"]))
    assert (np.array(outcome.latencies) >= waits).all()
    assert outcome.latencies[-1] <= outcome.seconds


@pytest.mark.parametrize("mode", ["hybrid", "purecap"])
@pytest.mark.parametrize(("name", "count"), [("request_reply", 10_000), ("tcp_write", 30_000)])
@pytest.mark.slow
def test_a_full_run_has_room_to_report_in_the_smallest_default_heap(tmp_path, mode, name, count):
    outcome = without_a_schedule(tmp_path, name, "full", mode, "-X", "heapsize=2M")
    assert len(outcome.latencies) == count
