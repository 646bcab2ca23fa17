"""The part of a host profile's report on the instructions that only capability code needs."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from cheriscope.diagnosis.source_lines import SourceLine, archive_reader, path_in_tree, source_texts
from cheriscope.model.capability_counts import Place
from cheriscope.model.capability_prices import OPERATIONS
from cheriscope.model.profile_run import ProfileRun
from cheriscope.render import estimates as render
from cheriscope.render.flame import FlameOptions, draw_profile
from cheriscope.render.sections import Picture, Section, graph_picture
from cheriscope.render.tables import Column, Table, Value, to_records
from cheriscope.reports.profile.estimate import CountedMode
from cheriscope.runs.layout import RAW, SOURCES

_ROWS = 20
_NOTABLE_WASTE = 0.001
"""A kind of waste gets a finding from this share of hybrid's instructions."""
_NOTABLE_SHARE = 0.02
"""Without hybrid's count, from this share of the capability instructions."""


def capability_costs(
    run: ProfileRun, modes: list[CountedMode], faults: list[str]
) -> Section | None:
    if not (modes or faults):
        return None
    summary: list[str | Table] = [*faults, *_overview(run, modes)]
    details: list[str | Table | Picture] = []
    data: dict[str, Any] = {}
    for mode in modes:
        estimate, operations = mode.estimate, mode.counts.operations()
        data[mode.name] = (
            render.estimate_record([estimate]) if estimate else render.operations_record(operations)
        )
        if mode.same_as:
            data[mode.name] = {**data[mode.same_as], **data[mode.name], "same_as": mode.same_as}
            continue
        lines = mode.counts.instructions_by(_line_of)
        texts = source_texts(set(lines), archive_reader(run.folder / RAW / SOURCES))
        findings = _findings(mode, lines, texts)
        tables = _tables(mode, lines, texts)
        data[mode.name] |= {"findings": findings} | {k: to_records(t) for k, t in tables.items()}
        summary += [finding["text"] for finding in findings]
        by_kind = render.kind_table(f"{mode.name}: capability instructions by kind", operations)
        details += [_graph(run, mode), by_kind, *(each for each in tables.values() if each.rows)]
    return Section(
        render.KEY, "Capability costs", [*summary, *details], summary, data, faults=faults
    )


def _overview(run: ProfileRun, modes: list[CountedMode]) -> list[str | Table]:
    rows: list[list[Value]] = [
        [mode.name, *render.estimate_cells([mode.estimate])] for mode in modes if mode.estimate
    ]
    if not rows:
        return [
            f"{mode.name} needs {mode.counts.profile().total:,} capability instructions"
            f" ({run.manifest.label}). An estimate of Morello's ratio takes exact counts of"
            " hybrid too, without Python frames."
            for mode in modes
            if not mode.same_as
        ]
    title = f"Instructions over hybrid's, and an estimate for Morello: {run.manifest.label}"
    columns = [Column("Mode"), *render.ESTIMATE_COLUMNS]
    return [Table(columns, rows, title, [render.ESTIMATE_NOTE])]


def _line_of(place: Place) -> SourceLine:
    return SourceLine(place.file, place.line)


def _findings(
    mode: CountedMode, lines: Mapping[SourceLine, Counter[str]], texts: Mapping[SourceLine, str]
) -> list[dict[str, Any]]:
    """One for each notable kind of waste, with the line that has most of it."""
    by_kind = sum(lines.values(), Counter[str]())
    whole, least, of_what = (
        (mode.estimate.hybrid, _NOTABLE_WASTE, "hybrid's instructions")
        if mode.estimate
        else (by_kind.total(), _NOTABLE_SHARE, "the capability instructions")
    )
    findings = []
    for kind, cost in by_kind.most_common():
        operation = OPERATIONS[kind]
        if not operation.is_waste or cost < least * whole:
            continue
        line = max(lines, key=lambda each: lines[each][kind])
        place = f"{path_in_tree(line.path)}:{line.number}"
        source = f", `{texts[line]}`" if texts.get(line) else ""
        text = (
            f"Waste in {mode.name}: {operation.summary} add {cost / whole:.1%} of {of_what}."
            f" {lines[line][kind] / cost:.0%} of that is at {place}{source}. {operation.remedy}."
        )
        where = {"file": path_in_tree(line.path), "line": line.number, "source": texts.get(line)}
        findings.append(
            {
                "kind": kind,
                "cost": cost,
                **where,
                "share": cost / whole,
                "summary": operation.summary,
                "remedy": operation.remedy,
                "text": text,
            }
        )
    return findings


def _tables(
    mode: CountedMode, lines: Mapping[SourceLine, Counter[str]], texts: Mapping[SourceLine, str]
) -> dict[str, Table]:
    def table(heading: str, groups: Mapping[str, Counter[str]]) -> Table:
        rows: list[list[Value]] = [
            [
                name,
                kinds.total(),
                sum(cost for kind, cost in kinds.items() if OPERATIONS[kind].is_waste),
                ", ".join(kind for kind, _ in kinds.most_common(2)),
            ]
            for name, kinds in list(groups.items())[:_ROWS]
        ]
        columns = [Column(heading, key=heading.lower())]
        columns += [Column(name, "{:,}", name.lower()) for name in ("Instructions", "Waste")]
        title = f"{mode.name}: capability instructions by {heading.lower()}"
        return Table([*columns, Column("Mostly", key="kinds")], rows, title)

    dearest = list(lines)[:_ROWS]
    by_line = table("Line", {f"{path_in_tree(at.path)}:{at.number}": lines[at] for at in dearest})
    return {
        "by_function": table("Function", mode.counts.instructions_by(lambda at: at.function)),
        "by_handler": table("Handler", mode.counts.instructions_by(lambda at: at.handler)),
        "by_line": replace(
            by_line,
            columns=[*by_line.columns, Column("Source", key="source")],
            rows=[[*row, texts.get(at, "")] for row, at in zip(by_line.rows, dearest, strict=True)],
        ),
    }


def _graph(run: ProfileRun, mode: CountedMode) -> Picture:
    profile = replace(mode.counts.profile(), label=run.manifest.label)
    options = FlameOptions(f"Capability instructions in {mode.name}", run.title)
    caption = "What only capability code needs, by stack, opcode handler and kind"
    return graph_picture(
        f"capabilities-{mode.name}", caption, partial(draw_profile, profile, options)
    )
