"""Presents the functions that changed between two profiles, as tables and as JSON."""

from dataclasses import asdict
from typing import Any

from cheriscope.analysis.diff import Basis, CostChange, ProfileDiff
from cheriscope.analysis.diff_gate import Gate
from cheriscope.model.profile import Count
from cheriscope.render.costs import cost_text, headline, ratio_text, signed_text
from cheriscope.render.tables import Cell, Column, Table

JSON_FORMAT = 1

_NOISE_MARK = "~"
_FIELDS = ("before", "after", "difference", "ratio", "significant")


def comparison_table(
    comparison: ProfileDiff, by: Basis = "self", top: int | None = 20, gate: Gate | None = None
) -> Table:
    """The functions whose cost changed, the largest real changes first."""
    other: Basis = "total" if by == "self" else "self"
    changed = [f for f in comparison.ranked(by) if f.own.difference or f.total.difference]
    shown = changed[:top]
    headings = [f"{by} before", f"{by} after", "difference", "ratio", f"{other} diff.", "ratio"]
    keys = [f"{by}_{field}" for field in _FIELDS[:4]] + [f"{other}_{f}" for f in _FIELDS[2:4]]
    columns = [Column(heading, "{:,}", key) for heading, key in zip(headings, keys, strict=True)]
    rows: list[list[Cell | str]] = [
        [*_cells(f.on(by)), *_cells(f.on(other))[2:], f.name] for f in shown
    ]

    notes = [headline(comparison)]
    if not changed:
        notes.append("No function's cost changed.")
    if len(shown) < len(changed):
        notes.append(f"Showing {len(shown):,} of the {len(changed):,} functions that differ.")
    if any(c.difference and not c.significant for f in shown for c in (f.own, f.total)):
        notes.append(
            f"{_NOISE_MARK} marks a difference within sampling noise, allowing for the "
            f"{len(comparison.functions):,} functions compared."
        )
    notes += comparison.notes + [f"Warning: {warning}" for warning in comparison.warnings]
    if gate:
        notes.append(f"{'Passed' if gate.passed else 'Failed'}: {gate.reason}.")
    title = " → ".join(comparison.names)
    return Table([*columns, Column("function")], rows, title, notes)


def flat_table(comparison: ProfileDiff, by: Basis, top: int | None) -> Table:
    """A table for CSV, with every figure in a column of its own."""
    figures = [f"{basis}_{field}" for basis in ("self", "total") for field in _FIELDS]
    rows = [
        [
            function.name,
            *_change_record(function.own).values(),
            *_change_record(function.total).values(),
            comparison.unit,
            comparison.event,
            comparison.label,
        ]
        for function in comparison.ranked(by)[:top]
    ]
    return Table([Column(key) for key in ("function", *figures, "unit", "event", "label")], rows)


def comparison_record(
    comparison: ProfileDiff, by: Basis = "self", top: int | None = None, gate: Gate | None = None
) -> dict[str, Any]:
    sides = zip(comparison.names, (comparison.before, comparison.after), strict=True)
    before, after = (
        {"name": name, **{key: getattr(side, key) for key in ("event", "label", "exact", "period")}}
        for name, side in sides
    )
    return {
        "format": JSON_FORMAT,
        "label": comparison.label,
        "event": comparison.event,
        "unit": comparison.unit,
        "before": before,
        "after": after,
        "normalised": comparison.normalised,
        "noise_tested": comparison.grains is not None,
        "total": _change_record(comparison.total),
        "gate": gate and asdict(gate),
        "notes": comparison.notes,
        "warnings": comparison.before.warnings + comparison.after.warnings + comparison.warnings,
        "functions": [
            {"name": f.name, "self": _change_record(f.own), "total": _change_record(f.total)}
            for f in comparison.ranked(by)[:top]
        ],
    }


def _change_record(change: CostChange) -> dict[str, Count | None]:
    return {field: getattr(change, field) for field in _FIELDS}


def _cells(change: CostChange) -> list[Cell]:
    mark = _NOISE_MARK if change.difference and not change.significant else ""
    return [
        Cell(change.before, cost_text(change.before)),
        Cell(change.after, cost_text(change.after)),
        Cell(change.difference, mark + signed_text(change.difference)),
        Cell(change.ratio, ratio_text(change)),
    ]
