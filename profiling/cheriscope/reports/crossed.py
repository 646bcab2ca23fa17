"""The report on the capabilities that crossed between the compartments of a checked program."""

from collections.abc import Sequence
from dataclasses import asdict

from cheriscope.model.crossed import LEAST_WIDE_BYTES, RESULT, WIDE_FACTOR, Crossed
from cheriscope.model.platform import HOST_MODEL
from cheriscope.render.report import Report
from cheriscope.render.sections import Section
from cheriscope.render.tables import Column, Table, Value

_TITLE = "Capabilities that crossed"
_COLUMNS = (
    *map(Column, ("Function", "Capability")),
    Column("Times", "{:,}"),
    Column("Bytes", "{}"),
    Column("Used", "{:,}"),
    *map(Column, ("Allows", "Did", "")),
)
_LEGEND = (
    '"Used" is the most bytes that one call touched, from the first to the last. r and w are loads'
    f' and stores, R and W those of capabilities. "Far wider" is at least {LEAST_WIDE_BYTES} bytes,'
    f" and {WIDE_FACTOR} times what any call used; narrow it with cheri_bounds_set. What is"
    ' "kept" may be used after the call, and what is "its own" the callee allocated; neither is'
    " judged."
)


def crossed_report(subject: str, crossed: Sequence[Crossed], not_followed: int, top: int) -> Report:
    """Each boundary has a table of its `top` rows, those that are far wider first."""
    rows = sorted(
        crossed,
        key=lambda row: (
            *(not row.is_far_wider, -row.longest * row.is_far_wider, -row.count),
            *(row.function, row.position, row.is_loaded, row.offset, row.caller),
        ),
    )
    verdict = _verdict(rows)
    boundaries = sorted({(row.caller, row.callee) for row in rows})
    tables = [_boundary_table(rows, caller, callee, top) for caller, callee in boundaries]
    blocks: list[str | Table] = [verdict, *tables]
    blocks += [f"Exact counts, in the {HOST_MODEL}. {_LEGEND}"] * bool(rows)
    data = {
        "subject": subject,
        "verdict": verdict,
        "capabilities": [{**asdict(row), "is_far_wider": row.is_far_wider} for row in rows],
        "not_followed": not_followed,
    }
    warning = f"{not_followed:,} loads of capabilities through long arguments are not listed"
    section = Section("capabilities", _TITLE, blocks, blocks)
    return Report(_TITLE, HOST_MODEL, [section], data, [warning] * bool(not_followed))


def _verdict(rows: Sequence[Crossed]) -> str:
    if not rows:
        return "No capability crossed between compartments."
    total = f"{sum(row.count for row in rows):,} capabilities crossed, in {len(rows):,} places"
    wide = [row for row in rows if row.is_far_wider]
    if not wide:
        return f"{total}. None was far wider than its use."
    worst = wide[0]
    return (
        f"{total}. In {len(wide):,} they were far wider than their use. The widest is"
        f" {_position(worst)} of {worst.function}: {worst.caller} gives {worst.longest:,} bytes,"
        f" and {worst.callee} uses at most {worst.most_used:,}."
    )


def _position(row: Crossed) -> str:
    if row.position == RESULT:
        return "result"
    return f"pointer at byte {row.offset} of " * row.is_loaded + f"argument {row.position}"


def _boundary_table(rows: Sequence[Crossed], caller: str, callee: str, top: int) -> Table:
    own = [row for row in rows if (row.caller, row.callee) == (caller, callee)]
    notes = [f"{len(own) - top:,} more are in the JSON."] if len(own) > top else []
    return Table(_COLUMNS, list(map(_cells, own[:top])), f"Calls from {caller} to {callee}", notes)


def _cells(row: Crossed) -> list[Value]:
    lengths = " to ".join(dict.fromkeys(f"{each:,}" for each in (row.shortest, row.longest)))
    marks = {
        "FAR WIDER": row.is_far_wider,
        "kept": row.kept,
        "its own": row.own,
        "sealed": row.is_sealed,
    }
    return [
        *(row.function, _position(row), row.count, "" if row.is_sealed else lengths),
        row.most_used if row.is_followed else "",
        *(row.permissions, row.permissions_used, ", ".join(filter(marks.get, marks))),
    ]
