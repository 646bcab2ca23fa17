"""Derives a `bench` run's report from its folder, and nothing else."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from cheriscope.analysis.bench_samples import failures, samples_of, timings_of
from cheriscope.analysis.comparison import Comparison, compare
from cheriscope.messages import step
from cheriscope.model.experiment import ALLOCATOR, Plan
from cheriscope.model.samples import Samples
from cheriscope.render.sections import Section
from cheriscope.render.tables import Column, Table
from cheriscope.render.topics import Topic
from cheriscope.reports.comparison import Report
from cheriscope.reports.compartments import compartments_topic
from cheriscope.reports.latency import latency_topic
from cheriscope.reports.revocation import revocation_topic
from cheriscope.runs import folder as run_folder
from cheriscope.runs.folder import Manifest
from cheriscope.runs.records import BenchRun, read_run

TOPICS: tuple[Callable[[BenchRun, Mapping[str, Samples]], Topic | None], ...] = (
    compartments_topic,
    lambda run, samples: latency_topic(timings_of(run, samples)),
    lambda run, samples: revocation_topic(timings_of(run, samples)),
)
"""In the order shown. Each gives None if it has nothing to say."""


def report_of(run: BenchRun) -> Report:
    samples = samples_of(run)
    compared = {name for pair in run.plan.comparisons for name in pair}
    return Report(
        "Benchmarks",
        [_compared(run.plan, *(samples[name] for name in pair)) for pair in run.plan.comparisons],
        [side for name, side in samples.items() if name not in compared],
        [method_section(run)],
        [failure for side in samples.values() for failure in _failures(side)],
        [topic for make in TOPICS if (topic := make(run, samples))],
        run.plan.stock,
    )


def _compared(plan: Plan, baseline: Samples, candidate: Samples) -> Comparison:
    if plan.stock_added and baseline.name == plan.stock:
        counted = [metric for metric in candidate.metrics if metric.kind != ALLOCATOR]
        baseline, candidate = (replace(side, metrics=counted) for side in (baseline, candidate))
    return compare(baseline, candidate, seed=plan.settings.seed)


def write_report(folder: Path, *, with_charts: bool = True) -> Report:
    with run_folder.locked(folder), step("Drawing the report"):
        run = read_run(folder)
        report = report_of(run)
        record_files(folder, run.manifest, report.write(folder, with_charts=with_charts))
    return report


def record_files(folder: Path, manifest: Manifest, names: list[str]) -> None:
    """List a new report's files in the manifest, and remove what is left of the last report."""
    for path in folder.iterdir():
        if path.name in manifest.files and path.name not in names and path.is_file():
            path.unlink()
    run_folder.write_manifest(folder, replace(manifest, files=sorted(names)))


def method_section(run: BenchRun) -> Section:
    plan, manifest, settings = run.plan, run.manifest, run.plan.settings
    sizes = " and ".join(dict.fromkeys(w.size for w in plan.workloads.values() if w.size))
    method = (
        f"Begun {manifest.created} on target {manifest.target}, with cheriscope"
        f" {manifest.cheriscope}. Timed runs of each: {settings.runs}, in fresh processes on one"
        f" core, interleaved with seed {settings.seed}. Warm-up runs: {settings.warmups}."
        + (f" Size: {sizes}." if sizes else "")
    )
    builds = Table(
        [
            Column("configuration"),
            Column("heap bytes", "{:,}"),
            Column("build"),
            Column("compiler"),
        ],
        [
            [name, build.heap_bytes, build.key, " ".join([build.compiler, *build.flags])]
            for name, build in plan.builds.items()
        ],
    )
    return Section("method", "Method", [method, builds, machine_table(manifest)])


def machine_table(manifest: Manifest) -> Table:
    return Table(
        [Column("machine and tools"), Column("")],
        [
            [name, value if isinstance(value, str) else json.dumps(value)]
            for name, value in {**manifest.machine, **manifest.versions}.items()
            if value is not None
        ],
    )


def _failures(side: Samples) -> list[str]:
    return [f"{name} in {side.name}: {reason}" for name, reason in failures(side).items()]
