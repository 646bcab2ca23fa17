"""Derives a review's tables and graphs from its run folder."""

import re
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from cheriscope.analysis.review import Case, Review
from cheriscope.model.review import AFTER, BEFORE
from cheriscope.render import tables
from cheriscope.render.diff_table import comparison_record, comparison_table
from cheriscope.render.explorer import Subject, explorer_data
from cheriscope.render.flame import FlameOptions, draw_comparison
from cheriscope.render.opening import Opening
from cheriscope.render.report import Report
from cheriscope.render.sections import Block, Explorer, Section, data_of, graph_file, in_topic
from cheriscope.render.tables import Cell, Column, Table, Value
from cheriscope.reports.profile.function_code import code_of
from cheriscope.reports.review import verdict
from cheriscope.reports.review.estimates import EstimateChange
from cheriscope.runs.reviews import read_review

_FUNCTIONS_SHOWN = 5
_FUNCTIONS_STORED = 50
_LINES_SHOWN = {"terminal": 8, "page": 60}
_FUNCTIONS_LISTED = 20


def report_of(folder: Path) -> Report:
    review = read_review(folder)
    plan, totals = review.plan, _totals(review)
    largest = verdict.largest_change(review)
    cases = sorted(review.cases.values(), key=lambda case: case is not largest)
    estimates = EstimateChange.of(review)
    sections = [
        *in_topic("Explorer", _graphs(review, cases) if cases else None),
        *in_topic(
            "Totals",
            Section("totals", "Totals", [totals], [totals], tables.to_records(totals)),
            _overheads(review),
            estimates.section(),
        ),
        *in_topic(
            "Changed code",
            _lines(review),
            _functions([case for case in cases if case.rise]) if largest else None,
        ),
        *in_topic("Faults", *_backtraces(review)),
        *in_topic("Method", _sides(review)),
    ]
    data = {
        "culprit": largest and largest.culprit and asdict(largest.culprit),
        "same_machine_code": [mode for mode, change in review.code.items() if change.identical],
        "other_answers": review.other_answers,
        "failed_before": plan.failed_before,
        "checks": {name: asdict(check) for name, check in plan.checks.items()},
        "limit_percent": plan.limit_percent,
        "failures": verdict.failures(review),
        "changed_lines": [],
        "overheads": [],
        **data_of(sections),
        "comparisons": [
            {"workload": case.workload, "mode": case.mode, "graph": f"{graph_stem(case)}.svg"}
            | comparison_record(case.diff, top=_FUNCTIONS_STORED)
            for case in cases
        ],
    }
    runs = [*review.before.items(), *review.after.items()]
    warnings = dict.fromkeys(f"{name}: {each}" for name, run in runs for each in run.warnings)
    return Report(
        "Review",
        review.manifest.label,
        sections,
        data,
        list(warnings),
        verdict.failures(review),
        figures=totals,
        opening=Opening(
            verdict.verdict(review),
            [*verdict.remarks(review), *_gate(review), *estimates.remarks()],
            table=replace(totals, notes=()),
            standing=" ".join([*totals.notes, _both_sides(review)]),
        ),
    )


def graph_stem(case: Case) -> str:
    return f"diff-{re.sub(r'[^A-Za-z0-9_.+-]', _escaped, case.workload)}-{case.mode}"


def _escaped(character: re.Match[str]) -> str:
    return f"_{ord(character[0]):x}"


def _gate(review: Review) -> list[str]:
    if (limit := review.plan.limit_percent) is None:
        return []
    failed = [f"failed: {reason}" for reason in verdict.gate_failures(review)[:1]]
    return failed or [f"passed: no total rose by more than {limit:g}%"]


def _counted(review: Review) -> str:
    profile = next(iter(review.after.values())).baseline.recording.profile
    return "instructions" if profile.exact else f"samples of {profile.event}"


def _totals(review: Review) -> Table:
    rows: list[list[Value | Cell]] = []
    for name, run in review.after.items():
        for mode in run.modes:
            figures: list[Value | Cell] = [None, mode.recording.profile.total, None, None]
            if case := review.cases.get((name, mode.name)):
                total = case.diff.total
                percent = 100 * total.difference / total.before
                noise = "~" * (case.diff.grains is not None and not case.rise)
                change = Cell(percent, f"{noise}{percent:+.2f}%" if percent else "0")
                culprit = case.culprit.function if case.culprit else Cell(None, "")
                figures = [total.before, total.after, change, culprit]
            rows.append([name, mode.name, *figures])
    columns = [
        Column("workload"),
        Column("mode"),
        Column("before", "{:,}"),
        Column("after", "{:,}"),
    ]
    columns += [Column("change", "{}", "change_percent"), Column("mostly in", key="function")]
    note = f"Slower means more {_counted(review)} ({review.manifest.label})."
    if any(case.diff.grains for case in review.cases.values()):
        note += " ~ marks a change within sampling noise."
    return Table(columns, rows, notes=[note])


def _graphs(review: Review, cases: list[Case]) -> Section:
    """The explorer, which opens on the first case, and each case's graph as a file."""
    blocks: list[Block] = [Explorer(partial(_explorer_data, review, cases))]
    for case in cases:
        title = f"{case.workload} in {case.mode}: after against before"
        subtitle = f"{review.after[case.workload].title}; after: {_after(review)}"
        draw = partial(draw_comparison, case.diff, FlameOptions(title, subtitle))
        blocks.append(graph_file(graph_stem(case), draw))
    return Section("graph", "", blocks)


def _explorer_data(review: Review, cases: list[Case]) -> dict[str, Any]:
    subjects = []
    for name in dict.fromkeys(case.workload for case in cases):
        case = next(case for case in cases if case.workload == name)
        sides = {
            f"{mode.name} {side}": mode
            for side, runs in ((BEFORE, review.before), (AFTER, review.after))
            for mode in runs[name].modes
        }
        pair = (f"{case.mode} {BEFORE}", f"{case.mode} {AFTER}")
        # Reading code takes a moment for each side, so only what changed most is listed.
        moved = [
            each.name for each in case.diff.ranked()[:_FUNCTIONS_LISTED] if each.own.difference
        ]
        code = {side: code_of(sides[side], moved) for side in pair}
        profiles = {side: mode.recording.profile for side, mode in sides.items()}
        subjects.append(Subject(name, profiles, pair, [_both_sides(review)], code))
    return explorer_data("review", review.manifest.label, "Workload", subjects)


def _functions(cases: list[Case]) -> Section:
    def table(case: Case) -> Table:
        title = f"The functions that changed most: {case.workload} in {case.mode}"
        moved = sum(bool(each.own.difference) for each in case.diff.functions)
        ranked = comparison_table(case.diff, top=min(moved, _FUNCTIONS_SHOWN))
        return replace(ranked, title=title, notes=())

    return Section("functions", "Functions", list(map(table, cases)), [table(cases[0])])


def _lines(review: Review) -> Section | None:
    costs, modes = review.line_costs, review.plan.modes
    dearest = sorted(costs, key=lambda line: -sum(costs[line].values()))

    def table(most: int) -> Table:
        shown = sorted(
            dearest[:most], key=lambda line: (line.file, line.number, line.side == AFTER)
        )
        rows: list[list[Value]] = [
            [
                line.place,
                *(costs[line].get(mode) for mode in modes),
                f"{'+' if line.side == AFTER else '-'} {line.text}",
            ]
            for line in shown
        ]
        columns = [Column("changed line"), *(Column(m, "{:,}") for m in modes), Column("source")]
        notes = [
            f"A line's own {_counted(review)} over all workloads: after the change if it was added"
            " (+), and before it if it was removed (-)."
        ]
        notes += [f"These are the dearest {most} of {len(costs):,}."] * (len(costs) > most)
        return Table(columns, rows, notes=notes)

    data = [{**asdict(line), "costs": costs[line]} for line in dearest]
    shown = {form: [table(most)] for form, most in _LINES_SHOWN.items()}
    section = Section("changed_lines", "Changed lines", shown["page"], shown["terminal"], data)
    return section if costs else None


def _overheads(review: Review) -> Section | None:
    columns = [Column("workload"), Column("mode"), Column("before", "{:.3f}x")]
    rows: list[list[Value]] = [[o.workload, o.mode, o.before, o.after] for o in review.overheads]
    table = Table([*columns, Column("after", "{:.3f}x")], rows)
    data = list(map(asdict, review.overheads))
    return Section("overheads", "Overhead over hybrid", [table], data=data) if rows else None


def _backtraces(review: Review) -> list[Section]:
    sections = []
    for number, (name, check) in enumerate(review.plan.checks.items()):
        if check.fault:
            rows: list[list[Value]] = [
                [frame.function, f"{frame.file}:{frame.line}"] for frame in check.fault.backtrace
            ]
            table = Table([Column("function"), Column("source")], rows, f"{name}: {check.fault}")
            brief = replace(table, rows=rows[:_FUNCTIONS_SHOWN])
            sections.append(Section(f"fault-{number}", "Backtrace", [table], [brief]))
    return sections


def _own_source(review: Review) -> str:
    project = review.manifest.project
    return f"{project.name} as it stands" if project else "our series"


def _after(review: Review) -> str:
    defines = [f"-D {name}={value}" for name, value in review.plan.defines.items()]
    return " with ".join(
        filter(None, [str(review.manifest.source or _own_source(review)), " ".join(defines)])
    )


def _both_sides(review: Review) -> str:
    return f"Before: {review.plan.before or _own_source(review)}. After: {_after(review)}."


def _sides(review: Review) -> Section:
    plan, source = review.plan, review.manifest.source
    text = [_both_sides(review)]
    data = {
        "before": plan.before and asdict(plan.before),
        "after": source and asdict(source),
        "defines": plan.defines,
    }
    return Section(
        "sides", "What was compared", [*text, review.manifest.platform.caveat], text, data
    )
