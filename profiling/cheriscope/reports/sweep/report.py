"""Derives a sweep's report from its folder, and nothing else."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cheriscope.analysis import heap_search, statistics, sweep_figures
from cheriscope.analysis.comparison import ENOUGH_RUNS, listed
from cheriscope.analysis.sweep_choice import Choice, Figures, choose
from cheriscope.analysis.sweep_figures import WorkloadRecords, figures_of
from cheriscope.model.events import MODEL_PREFIX, is_placed
from cheriscope.model.metrics import BYTES
from cheriscope.model.status import NOT_RUN, OK, TOO_LONG
from cheriscope.model.sweep import MEMORIES, SMALLEST_HEAP, SweepPlan, SweepRun
from cheriscope.render import sweep_charts, tables
from cheriscope.render.comparison_tables import amount_text
from cheriscope.render.opening import Finding, Opening
from cheriscope.render.report import Report
from cheriscope.render.sections import Section
from cheriscope.render.sweep_tables import SweepTables
from cheriscope.render.tables import Table
from cheriscope.reports.bench import machine_table
from cheriscope.reports.sweep import words
from cheriscope.reports.sweep.pictures import charts_of
from cheriscope.runs.records import read_sweep

_PERCENT = 100
_REASONS = 3


def report_of(folder: Path) -> Report:
    run = read_sweep(folder)
    plan, label, figures = run.plan, run.manifest.label, figures_of(run)
    choice = choose(plan, figures)
    shown = SweepTables(plan, label, figures, choice)
    fixed = [f"{a.name}={a.text(a.values[0])}" for a in plan.axes if len(a.values) == 1]
    project = run.manifest.project
    subject = f"{project.name} in {plan.mode}" if project else f"{plan.mode}@{plan.stage}"
    title = " ".join([subject, *fixed])
    chosen, table = choice.recommended, shown.data()
    data = {
        "mode": plan.mode,
        "stage": plan.stage,
        "rule": vars(plan.rule) | {"text": words.rule_text(plan)},
        "recommended": chosen and chosen.point.values,
        "flags": words.flags(plan, chosen) if chosen else [],
        "defaults_win": choice.defaults_win,
        "reasons": list(words.reasons(plan, choice, chosen)) if chosen else [],
        "points": shown.point_records(),
        "cliffs": shown.cliff_records(),
        "results": tables.to_records(table),
    }
    sections = _sections(run, shown, f"{title}: {label}")
    warnings = [*run.manifest.machine_warnings, *filter(None, _doubts(run, figures, choice))]
    failures = [] if chosen else ["no point has a figure for every workload"]
    opening = _opening(run, choice, shown.points(f"{title}: {label}"))
    name = f"Sweep of {title}"
    return Report(name, label, sections, data, warnings, failures, table, opening=opening)


def _opening(run: SweepRun, choice: Choice, points: Table) -> Opening:
    plan, label, project = run.plan, run.manifest.label, run.manifest.project
    chosen, table = choice.recommended, replace(points, notes=())
    standing = f"Figures: {label}. Each cost is a mean over the workloads."
    if chosen is None:
        verdict = "Nothing is recommended: no point has a figure for every workload"
        return Opening(verdict, table=table, standing=standing)
    flags = words.flags(plan, chosen)
    verdict = "The best of these values" if choice.defaults_win else "Recommended"
    reasons = [reason.removesuffix(".") for reason in words.reasons(plan, choice, chosen)]
    command = ["cheriscope", "bench", *(project.words if project else ("--stages", plan.stage))]
    command += flags
    if project and project.files and (arguments := plan.workloads[project.name].arguments):
        command += ["--", *arguments]
    trial = Finding("To time it on the whole suite:", shlex.join(command))
    return Opening(f"{verdict}: {' '.join(flags)}", reasons[:_REASONS], [trial], table, standing)


def _sections(run: SweepRun, shown: SweepTables, subject: str) -> list[Section]:
    plan, choice = run.plan, shown.choice
    charts = charts_of(plan, shown.figures, choice, subject)
    pictures = [sweep_charts.picture(stem, chart) for stem, chart in charts]
    trade_off, slopes = pictures[: -len(plan.varied)], pictures[-len(plan.varied) :]
    points, advice = shown.points(subject), _advice(plan, choice)
    cliffs: str | Table = f"No workload's cost jumps {plan.rule.cliff:g} times between neighbours."
    if choice.cliffs:
        cliffs = shown.cliffs()
    limits = list(filter(None, [run.manifest.platform.caveat]))
    return [
        Section("points", "Cost against memory", [*trade_off, points], [points]),
        Section("recommendation", "Recommendation", advice),
        Section("cliffs", "Cliffs", [cliffs, *slopes], [cliffs, *advice]),
        Section("workloads", "Each workload", shown.by_workload()),
        Section("method", "Method", [*_method(run), *limits, machine_table(run.manifest)], limits),
    ]


def _advice(plan: SweepPlan, choice: Choice) -> list[str]:
    chosen, rule = choice.recommended, words.rule_text(plan)
    if chosen is None:
        return ["Nothing is recommended: no point has a figure for every workload.", rule]
    flags = " ".join(words.flags(plan, chosen))
    opening = "The best of these values" if choice.defaults_win else "Recommended"
    return [f"{opening}: {flags}", *words.reasons(plan, choice, chosen), rule]


def _method(run: SweepRun) -> Sequence[str]:
    plan, manifest = run.plan, run.manifest
    sizes = " and ".join(dict.fromkeys(w.size for w in plan.workloads.values() if w.size))
    heap_bytes = plan.points[0].heap_bytes
    runs = f"Runs of each: {plan.cost_runs}, interleaved with seed {plan.settings.seed}."
    method = (
        f"Begun {manifest.created} on target {manifest.target}, with cheriscope"
        f" {manifest.cheriscope} and {plan.compiler}."
        f" {'Counts are exact, and taken once.' if plan.simulated else runs}"
        f" Memory is the {MEMORIES[plan.rule.memory]}."
        + f" The default heap is {amount_text(heap_bytes, BYTES)}." * bool(heap_bytes)
        + (f" Size: {sizes}." if sizes else "")
    )
    return [method, heap_search.METHOD] if plan.rule.memory == SMALLEST_HEAP else [method]


def _doubts(run: SweepRun, figures: Figures, choice: Choice) -> Iterator[str | None]:
    plan = run.plan
    held_out = [name for name, workload in plan.workloads.items() if workload.held_out]
    yield sweep_figures.held_out_warning(held_out)
    if choice.defaults_win:
        yield f"the rule prefers {plan.stage or 'the program'}'s own values to any that were tried"
    if any(figure.status == NOT_RUN for figure in figures.values()):
        yield "the sweep is unfinished; the same command goes on where it stopped"
    too_long = {name for (_, name), figure in figures.items() if figure.status == TOO_LONG}
    if uncounted := sorted(too_long - set(choice.lowest)):
        yield (
            "too long to simulate at every point, and so left out of the cost:"
            f" {listed(uncounted)}; use --size small, --cost cpu_time or --simulation-limit"
        )
    varying = [name for name in plan.workloads if WorkloadRecords(run, name).output_varies]
    if plan.settings.check_output:
        yield sweep_figures.varying_warning(varying)
    if plan.simulated and is_placed(MODEL_PREFIX + (plan.rule.metric.event or "")):
        yield "each point's misses come from one placement of code and heap, and so are partly luck"
    if not plan.simulated:
        yield _noise(plan, choice)


def _noise(plan: SweepPlan, choice: Choice) -> str | None:
    if plan.cost_runs < ENOUGH_RUNS:
        return (
            f"too few runs ({plan.cost_runs}): an interval needs {statistics.FEWEST_RUNS},"
            f" and a trustworthy one {ENOUGH_RUNS}"
        )
    costs = (each.cost for each in choice.standings.values() if each.status == OK)
    margin = max((c.high / c.value - 1 for c in costs if c and c.high), default=0) * _PERCENT
    if margin <= plan.rule.tolerance:
        return None
    return (
        f"intervals reach {margin:.1f}% either way, which is more than the tolerance of"
        f" {plan.rule.tolerance:g}%, so noise may have decided; add --runs"
    )
