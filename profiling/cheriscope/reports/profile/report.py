"""Derives every table and picture of a profile from its run folder, and nothing else."""

from pathlib import Path

from cheriscope.formats.folded import format_folded
from cheriscope.model.profile_run import ProfileRun
from cheriscope.render.report import Report
from cheriscope.render.sections import Section, data_of, in_topic
from cheriscope.reports.profile import (
    allocator,
    capabilities,
    codegen,
    constants,
    crossings,
    estimate,
    findings,
    graphs,
    hot_code,
    layout,
    overview,
    python_functions,
    stock,
    timings,
    verdict,
)
from cheriscope.runs.profiles import read_profile_run


def report_of(folder: Path) -> Report:
    run = read_profile_run(folder, addresses=True)
    sections = _sections(run)
    data = {
        **({"program": run.manifest.project.name} if run.manifest.project else {}),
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
    return Report(
        run.title,
        run.manifest.label,
        sections,
        data,
        run.warnings,
        attachments=folded,
        opening=verdict.opening(run, data, [fault for each in sections for fault in each.faults]),
    )


def _sections(run: ProfileRun) -> list[Section]:
    """In the order shown. Each part may read the run folder, and gives None if it has no news."""
    counted, faults = estimate.counted_modes(run)
    return [
        *in_topic("Explorer", graphs.graphs(run, counted)),
        *in_topic(
            "Costs",
            overview.costs(run),
            stock.against_stock(run),
            timings.native_run(run),
            timings.latencies(run),
            timings.pauses(run),
            overview.differences(run),
            python_functions.python_functions(run),
        ),
        *in_topic("Allocator", findings.findings(run), allocator.allocator(run)),
        *in_topic("Layout", *_layout(run)),
        *in_topic(
            "Code generation",
            capabilities.capability_costs(run, counted, faults),
            codegen.code_generation(run),
        ),
        *in_topic("Crossings", crossings.crossings(run)),
        *in_topic("Hot code", hot_code.hot_addresses(run), hot_code.bytecodes(run)),
        *in_topic("Method", overview.limits(run), overview.phases(run), overview.provenance(run)),
    ]


def _layout(run: ProfileRun) -> list[Section | None]:
    """What wide pointers do to a C program. MicroPython has its allocator's counters instead."""
    if not (run.manifest.project and (growth := layout.growth_in(run))):
        return []
    return [constants.constants(run, growth), layout.layout(run, growth)]
