"""The part of a report that shows the quarantine's turnover and the collector's pauses."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from cheriscope.model import revoker
from cheriscope.model.collector import CollectorWork
from cheriscope.model.distribution import Distribution
from cheriscope.model.experiment import Record
from cheriscope.model.metrics import COLLECTOR_METRICS, SECONDS
from cheriscope.model.timings import Timings
from cheriscope.render import distribution_tables as cells
from cheriscope.render.distribution_chart import READING, Distributions
from cheriscope.render.sections import Section, chart_picture
from cheriscope.render.tables import Cell, Column, Table, Value

QUARANTINE_PERCENT = "MICROPY_GC_QUARANTINE_PERCENT"

_TURNOVER = {
    "collections": "collections",
    "forced_collections": "forced",
    "sweeps": "sweeps",
    "sweeps_per_second": "sweeps/s",
    "quarantined_bytes": "quarantined",
    "peak_quarantine_bytes": "most held",
    "capabilities_revoked": "revoked",
}
_TURNOVER_NOTE = (
    "Means for one kernel. A sweep is a collection that released quarantined memory, and"
    ' "revoked" counts the capabilities that sweeps found to that memory. "Most held" includes what'
    " was quarantined before the kernel began."
)
_PAUSE_NOTE = (
    "A pause is one whole collection in the kernel, from any timed process. The longest is exact,"
    f" and the others are within 0.8%. {cells.PERCENTILE_RULE}"
)
_ON_THE_HOST = "On the host, revoke has no tags to clear: it models the cost and protects nothing."
_MOST_CHARTED = 40

_Reported = Mapping[tuple[str, str], Sequence[Record]]


def revocation_section(timings: Timings) -> Section | None:
    """The pauses and the quarantine. The terminal shows them only if a mode revokes."""
    reported = {
        key: records
        for key, records in timings.records.items()
        if all(record.collector for record in records)
    }
    if not reported:
        return None
    source = cells.provenance(timings)
    works = {key: [r.collector for r in each if r.collector] for key, each in reported.items()}
    pooled = {
        side.name: [work for (_, of), each in works.items() if of == side.name for work in each]
        for side in timings.sides
    }
    workloads = list(dict.fromkeys(workload for workload, _ in works))
    subject = workloads[0] if len(workloads) == 1 else f"{len(workloads)} benchmarks, pooled"
    overall = _pause_table(
        {(side,): each for side, each in pooled.items() if each},
        ["configuration"],
        f"Pauses in {subject}: {source}",
    )
    by_workload = _pause_table(works, ["benchmark", "configuration"], f"Pauses: {source}")
    revoking = [side for side in timings.sides if side.revokes]
    turnover = [_turnover_table(reported, side.name, side.tunables, source) for side in revoking]
    summary: list[str | Table] = [*turnover, overall, _protection(timings)] if revoking else []
    first, *rest = (summary or [overall]) + ([by_workload] if len(workloads) > 1 else [])
    chart = _chart(works, pooled, source)
    return Section(
        "collector",
        "Quarantine and pauses" if revoking else "Collection pauses",
        [first, *([chart_picture("pauses", chart)] if chart.tails else []), *rest],
        summary,
        [_data(key, records, works[key]) for key, records in reported.items()],
    )


def _protection(timings: Timings) -> str:
    if timings.platform.has_capabilities:
        settings = revoker.describe(timings.machine, timings.environment)
        return (
            f"In revoke the kernel's revoker was on too, and {settings}. Its work is in the times"
            " and counts, but not in the quarantine and pauses, which are the Python heap's."
        )
    ignored = [name for name in revoker.VARIABLES if name in timings.environment]
    return _ON_THE_HOST + (f" Only a board heeds {' and '.join(ignored)}." if ignored else "")


def _mean(name: str, records: Sequence[Record]) -> float:
    return fmean(COLLECTOR_METRICS[name].read(record) or 0 for record in records)


def _turnover_table(
    reported: _Reported, side: str, tunables: Mapping[str, int], source: str
) -> Table:
    rows: list[list[Value | Cell]] = []
    for (workload, of), records in reported.items():
        if of == side:
            rows.append([workload])
            for name in _TURNOVER:
                rows[-1] += cells.amount_cells([_mean(name, records)], COLLECTOR_METRICS[name].unit)
    note = _TURNOVER_NOTE
    if QUARANTINE_PERCENT in tunables:
        share = tunables[QUARANTINE_PERCENT]
        note += f" A collection is forced when the quarantine passes {share}% of the heap."
    columns = [Column("benchmark"), *cells.figure_columns(*_TURNOVER.values())]
    return Table(columns, rows, f"Quarantine in {side}: {source}", [note])


def _pauses(works: Sequence[CollectorWork]) -> Distribution:
    return Distribution(pause for work in works for pause in work.distribution.counts)


def _pause_table(
    works: Mapping[Any, Sequence[CollectorWork]], headings: list[str], title: str
) -> Table:
    columns = [*map(Column, headings), Column("pauses", "{:,}"), *cells.PERCENTILE_COLUMNS]
    rows = []
    for names, each in works.items():
        pauses, seconds = _pauses(each), sum(work.seconds for work in each)
        longest = max(work.longest_seconds for work in each) if pauses else None
        share = sum(work.paused_seconds for work in each) / seconds if seconds else None
        rows.append([*names, len(pauses), *cells.percentile_cells(pauses, longest, SECONDS), share])
    return Table([*columns, Column("share of time", "{:.1%}")], rows, title, [_PAUSE_NOTE])


def _data(
    key: tuple[str, str], records: Sequence[Record], works: Sequence[CollectorWork]
) -> dict[str, Any]:
    return {
        "benchmark": key[0],
        "configuration": key[1],
        **{name: _mean(name, records) for name in (*_TURNOVER, "pause_total")},
        "longest_pause": max(work.longest_seconds for work in works),
        "pauses": cells.distribution_data(_pauses(works)),
    }


def _chart(
    works: Mapping[tuple[str, str], Sequence[CollectorWork]],
    pooled: Mapping[str, Sequence[CollectorWork]],
    source: str,
) -> Distributions:
    boxes: dict[str, dict[str, Distribution]] = {}
    for (workload, side), each in works.items():
        if pauses := _pauses(each):
            boxes.setdefault(workload, {})[side] = pauses
    caption = f"Every collection in the kernels of all timed processes: {source}. {READING}"
    if len(boxes) > _MOST_CHARTED:
        caption += f" The first {_MOST_CHARTED} of {len(boxes)} benchmarks have boxes."
    return Distributions(
        "Collection pauses",
        caption,
        SECONDS,
        list(pooled),
        dict(list(boxes.items())[:_MOST_CHARTED]),
        {side: pauses for side, each in pooled.items() if (pauses := _pauses(each))},
        "percentile of all pauses",
    )
