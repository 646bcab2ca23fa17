"""The sections that every profile's report has."""

from dataclasses import asdict
from typing import Any

from cheriscope.analysis.callers import main_callers
from cheriscope.analysis.diff import FunctionChange, ProfileDiff, compare_profiles
from cheriscope.model.events import INSTRUCTIONS, MODEL_PREFIX, event_summary, is_placed
from cheriscope.model.modes import BASELINE_MODE
from cheriscope.model.profile import Count
from cheriscope.model.profile_run import ModeRun, ProfileRun
from cheriscope.programs.micropython.published import nearest_published_ratios
from cheriscope.render.comparison_tables import rate_text
from cheriscope.render.costs import ratio_text
from cheriscope.render.sections import Section
from cheriscope.render.tables import Cell, Column, Table, Value, capitalised, to_records
from cheriscope.runs.samplers import find_sampler

_TERMINAL_EVENTS = ("L1D_CACHE_REFILL", "CPU_CYCLES")
_TERMINAL_FUNCTIONS, _PAGE_FUNCTIONS = 5, 20
_NOTABLE_ADAPTERS = 0.001
_LEFT_OUT = "The host model has no cycles: Morello's stalls are most of what remains on a board."


def against_baseline(run: ProfileRun, mode: ModeRun) -> ProfileDiff:
    profiles = (run.baseline.recording.profile, mode.recording.profile)
    return compare_profiles(*profiles, names=(run.baseline.name, mode.name))


def mode_columns(run: ProfileRun) -> list[Column]:
    """What begins a table of modes. Only MicroPython has a heap of a set size."""
    return [Column("Mode"), *[Column("Heap", "{}")] * (run.manifest.project is None)]


def mode_cells(run: ProfileRun, mode: ModeRun) -> list[str]:
    return [mode.name, mode.heap_text][: len(mode_columns(run))]


def costs(run: ProfileRun) -> Section:
    """Each mode against the baseline."""
    baseline = run.baseline.recording
    shown = shown_events(run)
    against = Column(f"vs {run.baseline.name}", "{:.3f}x")
    columns = [*mode_columns(run), Column(unit_of(run), "{:,}"), against]
    for event in shown:
        heading = capitalised(event_summary(event))
        if is_placed(event):
            columns.append(Column(f"{heading} per 1,000", "{}"))
        else:
            columns += [Column(heading, "{:,}"), against]
    rows = []
    for mode in run.modes:
        total = mode.recording.profile.total
        row: list[Value | Cell] = [
            *mode_cells(run, mode),
            total,
            sampled_ratio(mode, run.baseline),
        ]
        for event in shown:
            count = mode.recording.measurement.count(event)
            ratio = event_ratio(mode, run.baseline, event)
            row += [_rate(mode, event)] if is_placed(event) else [count, ratio]
        rows.append(row)
    title = f"{run.title}, {run.scope_text}: {run.manifest.label}"
    table = Table(columns, rows, title, _adapter_notes(run))
    blocks = [table, _event_table(run)] if baseline.measurement.counts else [table]
    return Section("modes", "Cost by mode", blocks, [table], [_data(run, m) for m in run.modes])


def _rate(mode: ModeRun, event: str) -> Cell:
    """An event for each thousand instructions."""
    rate = 1000 * (mode.recording.measurement.count(event) or 0) / mode.recording.profile.total
    return Cell(rate, rate_text(rate))


def _adapter_notes(run: ProfileRun) -> list[str]:
    shown = [
        f"{adapters:,} instructions in {mode.name}"
        for mode in run.modes
        if (adapters := mode.recording.measurement.adapters or 0)
        > _NOTABLE_ADAPTERS * mode.recording.profile.total
    ]
    note = f"Left out, as no board runs them: purecap-cc's adapters, with {' and '.join(shown)}."
    return [note] if shown else []


def shown_events(run: ProfileRun) -> list[str]:
    """The events that are shown beside the profile's own total."""
    baseline = run.baseline.recording
    wanted = _TERMINAL_EVENTS if baseline.profile.exact else (INSTRUCTIONS.name, *_TERMINAL_EVENTS)
    counted = {name.removeprefix(MODEL_PREFIX): name for name in baseline.measurement.counts}
    return [counted[event] for event in wanted if event in counted]


def _event_table(run: ProfileRun) -> Table:
    columns = [Column("Event"), Column("Meaning"), *(Column(m.name, "{:,}") for m in run.modes)]
    columns += [Column(f"{m.name} / {run.baseline.name}", "{:.3f}x") for m in run.modes[1:]]
    rows = []
    for event, base in run.baseline.recording.measurement.counts.items():
        counts = [mode.recording.measurement.counts.get(event) for mode in run.modes]
        ratios = ["" if is_placed(event) else _ratio(count, base) for count in counts[1:]]
        rows.append([event, event_summary(event), *counts, *ratios])
    notes = [
        "Misses depend on where code and data happen to lie, so one run gives them no ratio."
        " `cheriscope bench --placements 5` gives one, with its range."
    ]
    is_simulated = any(map(is_placed, run.baseline.recording.measurement.counts))
    return Table(columns, rows, "Every event counted", notes * is_simulated)


def _data(run: ProfileRun, mode: ModeRun) -> dict[str, Any]:
    profile = mode.recording.profile
    return {
        "mode": mode.name,
        "heap_bytes": mode.tunables.get("heap_bytes"),
        "total": profile.total,
        "period": profile.period,
        "ratio": _ratio(profile.total, run.baseline.recording.profile.total),
        "counts": mode.recording.measurement.counts,
        "adapter_instructions": mode.recording.measurement.adapters,
        "phases": mode.recording.phases,
        "accounting": asdict(profile.accounting),
        "tunables": mode.tunables,
    }


def event_ratio(mode: ModeRun, baseline: ModeRun, event: str) -> float | None:
    return _ratio(*(each.recording.measurement.count(event) for each in (mode, baseline)))


def sampled_ratio(mode: ModeRun, baseline: ModeRun) -> Value | Cell:
    """The ratio of two totals, with fewer digits if they are samples."""
    ratio = _ratio(mode.recording.profile.total, baseline.recording.profile.total)
    if mode.recording.profile.exact or ratio is None:
        return ratio
    return Cell(ratio, f"{ratio:.1f}x")


def differences(run: ProfileRun) -> Section | None:
    """The functions whose own cost explains each mode's difference from the baseline."""
    blocks: list[str | Table] = []
    summary: list[str | Table] = []
    data = {}
    for mode in run.modes[1:]:
        comparison = against_baseline(run, mode)
        ranked = [f for f in comparison.ranked()[:_PAGE_FUNCTIONS] if f.own.significant]
        table = _difference_table(comparison, ranked)
        data[mode.name] = to_records(table)
        if ranked:
            blocks.append(table)
            kept = (0, 3, 4, 5, 6)
            rows = [[row[i] for i in kept] for row in table.rows[:_TERMINAL_FUNCTIONS]]
            summary.append(Table([table.columns[i] for i in kept], rows, table.title))
        else:
            doubt = "" if mode.recording.profile.exact else " by more than sampling noise"
            blocks.append(
                f"No function differs between {mode.name} and {run.baseline.name}{doubt}."
            )
            summary.append(blocks[-1])
    return Section("differences", "What explains it", blocks, summary, data) if data else None


def _difference_table(comparison: ProfileDiff, functions: list[FunctionChange]) -> Table:
    before, after = comparison.names
    sides = (side.stacks for side in comparison.as_profiles())
    callers = main_callers([function.name for function in functions], *sides)
    columns = [
        Column("Function", key="function"),
        Column(before, "{:,}", "before"),
        Column(after, "{:,}", "after"),
        Column("Difference", "{:+,}", "difference"),
        Column("Ratio", "{}", "ratio"),
        Column(f"Of {before}", "{:+.1%}", "share_of_baseline"),
        Column("Mostly under", key="callers"),
    ]
    rows: list[list[Value | Cell]] = [
        [
            function.name,
            function.own.before,
            function.own.after,
            function.own.difference,
            Cell(function.own.ratio, ratio_text(function.own)),
            function.own.difference / comparison.total.before,
            " < ".join(callers[function.name]),
        ]
        for function in functions
    ]
    unit = event_summary(comparison.unit)
    return Table(columns, rows, f"{after} against {before}: {unit} in each function itself")


def limits(run: ProfileRun) -> Section:
    """What the figures do not show, and what others measured on a board."""
    workload, stage = run.plan.workload, run.plan.stage
    figures = nearest_published_ratios(workload.name, stage) if workload.expected else []
    subject = workload.name
    if not (figures or run.manifest.project):
        figures, subject = nearest_published_ratios("pystone", stage), "pystone, for scale,"
    if figures and figures[0].benchmark not in (workload.name, "pystone"):
        subject = f"the group of benchmarks that includes {subject}"
    sentences = [find_sampler(run.plan.sampling.sampler).caveat]
    if not run.manifest.platform.has_capabilities:
        sentences.append(_LEFT_OUT)
    if figures:
        ratios = " and ".join(f"{figure.text} the {figure.metric}" for figure in figures)
        sentences.append(
            f"Published for Morello: {subject} took {ratios} of {BASELINE_MODE.name} in purecap"
            f" at stage {figures[0].stage} ({figures[0].source.short})."
        )
        if figures[0].stage != stage:
            sentences.append(f"Nothing has been published for stage {stage}.")
    paragraph = " ".join(sentences)
    sources = [f"{s.citation} {s.url}" for s in dict.fromkeys(f.source for f in figures)]
    data = {"text": paragraph, "published": [asdict(figure) for figure in figures]}
    return Section("limits", "What this does not show", [paragraph, *sources], [paragraph], data)


def phases(run: ProfileRun) -> Section | None:
    names = run.baseline.recording.phases
    if not names:
        return None
    columns = [Column("Phase"), *(Column(mode.name, "{:,}") for mode in run.modes)]
    rows: list[list[Value]] = [
        [name, *(mode.recording.phases.get(name) for mode in run.modes)] for name in names
    ]
    note = (
        "Everything else on this page covers the kernel alone. The rest is the benchmark's own"
        " set-up, the check of its answer, and the interpreter's exit."
    )
    return Section("phases", "Phases", [Table(columns, rows, "Instructions by phase", [note])])


def provenance(run: ProfileRun) -> Section:
    manifest = run.manifest
    columns = [Column("Setting"), *(Column(mode.name, "{:,}") for mode in run.modes)]
    settings: list[list[Value]] = [
        [name, *(mode.tunables.get(name) for mode in run.modes)] for name in run.baseline.tunables
    ]
    facts: dict[str, Any] = {"recorded": manifest.created, "cheriscope": manifest.cheriscope}
    facts |= {"target": manifest.target, **manifest.machine, **manifest.versions}
    facts["build"] = manifest.project and manifest.project.build
    for name, build in run.plan.modes.items():
        facts |= {f"{name} compiler": build.compiler, f"{name} flags": build.flags}
    rows = [(name, _plain(value)) for name, value in facts.items() if value is not None]
    tunables = Table(columns, settings, "Tunables, as each interpreter reports them")
    machine = Table([Column("Item"), Column("Value")], rows, "Machine and tools")
    blocks = [tunables, machine] if settings else [machine]
    return Section("provenance", "How it was measured", blocks)


def unit_of(run: ProfileRun) -> str:
    profile = run.baseline.recording.profile
    if profile.exact:
        return capitalised(event_summary(profile.event or "counts"))
    return f"Samples of {profile.event}" if profile.event else "Samples"


def _ratio(value: Count | None, baseline: Count | None) -> float | None:
    return value / baseline if value is not None and baseline else None


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return " ".join(f"{key}={item}" for key, item in value.items())
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)
