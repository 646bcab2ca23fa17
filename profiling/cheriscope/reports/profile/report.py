"""Derives every table and picture of a profile from its run folder, and nothing else."""

from collections.abc import Callable
from pathlib import Path

from cheriscope.formats.folded import format_folded
from cheriscope.model.profile_run import ProfileRun
from cheriscope.render.report import Report
from cheriscope.render.sections import Section, data_of
from cheriscope.reports.profile import (
    allocator,
    codegen,
    crossings,
    findings,
    graphs,
    hot_code,
    overview,
    python_functions,
    stock,
    timings,
)
from cheriscope.runs.profiles import read_profile_run

SECTIONS: tuple[Callable[[ProfileRun], Section | None], ...] = (
    overview.costs,
    stock.against_stock,
    timings.native_run,
    timings.latencies,
    timings.pauses,
    findings.findings,
    overview.differences,
    crossings.crossings,
    python_functions.python_functions,
    graphs.differential_graphs,
    allocator.allocator,
    hot_code.hot_addresses,
    hot_code.bytecodes,
    codegen.code_generation,
    overview.limits,
    graphs.flame_graphs,
    overview.phases,
    overview.provenance,
)
"""In the order shown. Each may read the run folder, and gives None if it has nothing to say."""


def report_of(folder: Path) -> Report:
    run = read_profile_run(folder, addresses=True)
    sections = [section for make in SECTIONS if (section := make(run))]
    data = {
        "workload": run.plan.workload.name,
        "size": run.plan.workload.size,
        "arguments": run.plan.workload.arguments,
        "stage": run.plan.stage,
        "sampler": run.plan.sampling.sampler,
        "event": run.baseline.recording.profile.event,
        "scope": run.baseline.recording.measurement.scope,
        "baseline": run.baseline.name,
        **data_of(sections),
    }
    folded = {f"{mode.name}.folded": format_folded(mode.recording.profile) for mode in run.modes}
    return Report(run.title, run.manifest.label, sections, data, run.warnings, attachments=folded)
