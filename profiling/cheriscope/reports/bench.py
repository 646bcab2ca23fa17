"""Derives a `bench` run's report from its folder, and nothing else."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from cheriscope.analysis.bench_samples import checked_timings_of, failures, samples_of, timings_of
from cheriscope.analysis.comparison import Comparison, compare
from cheriscope.analysis.stack_costs import stack_costs
from cheriscope.model.experiment import ALLOCATOR, BenchPlan, BenchRun
from cheriscope.model.manifest import Manifest, Plan
from cheriscope.model.modes import is_measurable, is_other
from cheriscope.model.samples import Samples
from cheriscope.model.timings import Timings
from cheriscope.programs.micropython.catalogue import groups
from cheriscope.render.pyperf import as_pyperf
from cheriscope.render.report import Report
from cheriscope.render.sections import Section, data_of
from cheriscope.render.tables import Column, Table
from cheriscope.reports.capabilities import capability_section
from cheriscope.reports.comparison import comparison_report
from cheriscope.reports.compartments import compartments_section
from cheriscope.reports.latency import latency_section
from cheriscope.reports.network_stack import stack_opening, stack_section
from cheriscope.reports.revocation import revocation_section
from cheriscope.reports.revokers import compare_revokers
from cheriscope.runs.records import read_bench


def report_of(folder: Path) -> Report:
    run = read_bench(folder)
    samples = samples_of(run)
    timings = timings_of(run, samples)
    capabilities = capability_section(run)
    estimated = capabilities.data.values() if capabilities else ()
    stacks = stack_costs(timings, run.plan.settings.seed)
    topics = (
        stack_section(stacks, run.manifest.platform),
        capabilities,
        compartments_section(run, samples),
        latency_section(timings),
        revocation_section(timings),
    )
    compared = {name for pair in run.plan.comparisons for name in pair}
    report = comparison_report(
        "Benchmarks" + (f" of {run.manifest.project.name}" if run.manifest.project else ""),
        comparisons_of(run.plan, samples),
        alone=[side for name, side in samples.items() if name not in compared],
        topics=list(filter(None, topics)),
        stock=run.plan.stock,
        failures=failures_of(samples),
        estimates={
            each["configuration"]: each["estimated_ratio"]
            for each in estimated
            if len(each["workloads"]) == len(run.plan.workloads)
        },
    )
    if not any(map(is_measurable, samples)):
        report = _of_revokers(report, checked_timings_of(run, samples))
    elif report.opening and not report.failures and {*run.plan.workloads} <= {*groups()["lwip"]}:
        said = dict.fromkeys(each for side in samples.values() for each in side.remarks)
        opening = stack_opening(stacks, report.opening, [*said], run.manifest.platform)
        report = replace(report, opening=opening)
    suites = {f"pyperf-{name}.json": as_pyperf(side) for name, side in samples.items()}
    attachments = {name: suite for name, suite in suites.items() if suite}
    return replace(report, appendix=[method_section(run)], attachments=attachments)


def _of_revokers(report: Report, timings: Timings) -> Report:
    """Checked modes have no ratios to give, so what their revokers did takes the place of those."""
    if (revokers := compare_revokers(timings)) is None:
        return report
    sections = [revokers.section, *filter(None, [latency_section(timings)])]
    return replace(
        report,
        opening=replace(revokers.opening, remarks=[*report.failures, *revokers.opening.remarks]),
        sections=sections,
        data={**report.data, **data_of(sections)},
        figures=revokers.figures,
    )


def comparisons_of(plan: BenchPlan, samples: Mapping[str, Samples]) -> list[Comparison]:
    return [_compared(plan, samples[first], samples[second]) for first, second in plan.comparisons]


def failures_of(samples: Mapping[str, Samples]) -> list[str]:
    return [
        f"{workload} in {name}: {reason}"
        for name, side in samples.items()
        for workload, reason in failures(side).items()
    ]


def _compared(plan: BenchPlan, baseline: Samples, candidate: Samples) -> Comparison:
    if is_other(baseline.name) or (plan.stock_added and baseline.name == plan.stock):
        counted = [metric for metric in candidate.metrics if metric.kind != ALLOCATOR]
        baseline, candidate = (replace(side, metrics=counted) for side in (baseline, candidate))
    return compare(baseline, candidate, seed=plan.settings.seed)


def method_section(run: BenchRun) -> Section:
    plan, manifest, settings = run.plan, run.manifest, run.plan.settings
    sizes = " and ".join(dict.fromkeys(w.size for w in plan.workloads.values() if w.size))
    method = (
        f"Begun {manifest.created} on target {manifest.target}, with cheriscope"
        f" {manifest.cheriscope}. {'Counted' if plan.emulated else 'Timed'} runs of each:"
        f" {settings.runs}, in fresh processes on one core, interleaved with seed {settings.seed}."
        f" Warm-up runs: {settings.warmups}."
        + f" Each timed run has its own link order{' and heap offset' * (not manifest.project)}."
        * plan.placed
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
            [name, build.heap_bytes or None, build.key, " ".join([build.compiler, *build.flags])]
            for name, build in plan.builds.items()
        ],
    )
    return Section("method", "Method", [method, builds, machine_table(manifest)])


def machine_table(manifest: Manifest[Plan]) -> Table:
    return Table(
        [Column("machine and tools"), Column("")],
        [
            [name, value if isinstance(value, str) else json.dumps(value)]
            for name, value in {**manifest.machine, **manifest.versions}.items()
            if value is not None
        ],
    )
