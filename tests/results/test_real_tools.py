"""Each tool is really run, and `compare` must find the means that the tool itself gives."""

import csv
import json
import subprocess
import sys

import pyperf
import pytest

from support.commands import cheriscope
from support.profiles import script

pytestmark = pytest.mark.slow

GOOGLE = """
#include <benchmark/benchmark.h>
static void sum(benchmark::State &state) {
    for (auto _ : state)
        for (int n = 0; n < state.range(0); n++)
            benchmark::DoNotOptimize(n);
    state.SetItemsProcessed(state.iterations());
}
BENCHMARK(sum)->Arg(100)->Arg(900)->Unit(benchmark::kMicrosecond)->Iterations(500);
BENCHMARK_MAIN();
"""


def run(folder, *command):
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def means(path, metric="time"):
    """Each benchmark's mean, and its runs."""
    rows = json.loads(cheriscope("compare", path, path, "--json").stdout)["results"]
    return {
        row["benchmark"]: (pytest.approx(row["baseline_mean"], rel=1e-5), row["baseline_runs"])
        for row in rows
        if (row["row"], row["metric"]) == ("benchmark", metric)
    }


def test_pyperf(tmp_path):
    flags = ("--processes=3", "--values=2", "--min-time=0.001", "--name=adding", "-o", "a.json")
    run(tmp_path, sys.executable, "-m", "pyperf", "timeit", *flags, "sum(range(99))")
    own = pyperf.Benchmark.load(str(tmp_path / "a.json")).mean()
    assert means(tmp_path / "a.json") == {"adding": (own, 3)}


def test_pytest_benchmark(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # It would turn benchmarks off.
    test = "def test_sum(benchmark):\n    benchmark.pedantic(str, rounds=6, iterations=9)\n"
    (tmp_path / "test_it.py").write_text(test)
    run(tmp_path, sys.executable, "-m", "pytest", "--benchmark-json=a.json")
    (own,) = json.loads((tmp_path / "a.json").read_text())["benchmarks"]
    assert means(tmp_path / "a.json") == {"test_sum": (own["stats"]["mean"], 6)}


def test_hyperfine(tmp_path):
    flags = ("-N", "--runs=4", "--warmup=1", "--export-json=a.json", "--export-csv=a.csv")
    run(tmp_path, "hyperfine", *flags, "true", "sleep 0.01")
    own = {
        r["command"]: r["mean"] for r in json.loads((tmp_path / "a.json").read_text())["results"]
    }
    assert means(tmp_path / "a.json") == {name: (mean, 4) for name, mean in own.items()}
    assert means(tmp_path / "a.csv", "mean") == {name: (mean, 1) for name, mean in own.items()}


def test_google_benchmark(tmp_path):
    (tmp_path / "sum.cpp").write_text(GOOGLE)
    run(tmp_path, "clang++-19", "sum.cpp", "-lbenchmark", "-o", "sum")
    flags = ("--benchmark_repetitions=4", "--benchmark_out=a.csv", "--benchmark_out_format=csv")
    (tmp_path / "a.json").write_text(run(tmp_path, "./sum", *flags, "--benchmark_format=json"))
    rows = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    own = {r[0][:-5]: (float(r[2]) * 1e-6, 4) for r in rows if r and r[0].endswith("_mean")}
    assert len(own) == 2
    assert means(tmp_path / "a.json", "real_time") == own
    assert means(tmp_path / "a.csv", "real_time") == own


def test_pyperf_reads_what_bench_writes(tmp_path):
    flags = ("--modes", "hybrid", "--runs", 3, "--measure", "time", "--no-charts")
    cheriscope("bench", script(tmp_path, "print(1)\n"), *flags, "--out", tmp_path / "out")
    suite = pyperf.BenchmarkSuite.load(str(tmp_path / "out/pyperf-hybrid@tuned.json"))
    records = map(json.loads, (tmp_path / "out/results.jsonl").read_text().splitlines())
    times = [record["measurement"]["wall_seconds"] for record in records]
    assert sorted(suite.get_benchmark("script").get_values()) == sorted(times)
