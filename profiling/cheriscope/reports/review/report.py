"""Derives a review's tables and graphs from its run folder."""

import re
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from cheriscope.analysis.review import Case, Review
from cheriscope.model.review import AFTER
from cheriscope.render import tables
from cheriscope.render.diff_table import comparison_record, comparison_table
from cheriscope.render.flame import FlameOptions, draw_comparison
from cheriscope.render.report import Report
from cheriscope.render.sections import Picture, Section, data_of, graph_picture
from cheriscope.render.tables import Cell, Column, Table, Value
from cheriscope.reports.review import verdict
from cheriscope.runs.reviews import read_review

_FUNCTIONS_SHOWN = 5
_FUNCTIONS_STORED = 50
_LINES_SHOWN = {"terminal": 8, "page": 60}
_LINE_CHARACTERS = 60


def report_of(folder: Path) -> Report:
    review = read_review(folder)
    plan, totals = review.plan, _totals(review)
    largest = verdict.largest_change(review)
    cases = sorted(review.cases.values(), key=lambda case: case is not largest)
    graphs = [_graph(review, case) for case in cases]
    sections = [
        Section("totals", "Totals", [totals], [totals], tables.to_records(totals)),
        *([Section("graph", "Differential graph", graphs[:1])] if graphs else []),
        *filter(None, [_lines(review), _overheads(review)]),
        *([_functions([case for case in cases if case.rise])] if largest else []),
        *_backtraces(review),
        _sides(review),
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
        appendix=[Section("other_graphs", "The other graphs", graphs[1:])] if graphs[1:] else [],
        verdict=[verdict.verdict(review), *verdict.remarks(review), *_gate(review)],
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


def _graph(review: Review, case: Case) -> Picture:
    title = f"{case.workload} in {case.mode}: after against before"
    subtitle = f"{review.after[case.workload].title}; after: {_after(review)}"
    draw = partial(draw_comparison, case.diff, FlameOptions(title, subtitle))
    return graph_picture(graph_stem(case), "Red is dearer after the change, and blue cheaper", draw)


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
                f"{'+' if line.side == AFTER else '-'} {line.text[:_LINE_CHARACTERS]}",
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


def _after(review: Review) -> str:
    defines = [f"-D {name}={value}" for name, value in review.plan.defines.items()]
    return " with ".join(
        filter(None, [str(review.manifest.source or "our series"), " ".join(defines)])
    )


def _sides(review: Review) -> Section:
    plan, source = review.plan, review.manifest.source
    text = [f"Before: {plan.before or 'our series'}. After: {_after(review)}."]
    data = {
        "before": plan.before and asdict(plan.before),
        "after": source and asdict(source),
        "defines": plan.defines,
    }
    return Section(
        "sides", "What was compared", [*text, review.manifest.platform.caveat], text, data
    )
