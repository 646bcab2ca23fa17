"""The part of a report that shows the latencies and other series that workloads sampled."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from cheriscope.model.distribution import Distribution
from cheriscope.model.metrics import SECONDS, series_heading, series_unit
from cheriscope.model.timings import Timings
from cheriscope.render import distribution_tables as cells
from cheriscope.render.distribution_chart import READING, Distributions
from cheriscope.render.sections import Picture, Section, chart_picture
from cheriscope.render.tables import Cell, Column, Table, Value

_LATENCY = "latency"
_POOLED = "Each row pools the samples of all its timed processes."
_WAITS = "writes_that_waited"
_WAITS_NOTE = (
    '"Waited" counts the writes that found the lock taken. Where none did, the writers only took'
    " turns: contention needs idle cores."
)
_STEM_CHARACTERS = 80


@dataclass(frozen=True)
class _Pool:
    workload: str
    side: str
    series: str | None
    """None for the latencies."""
    distribution: Distribution
    waits: int | None
    """How many writes waited for another writer, if the workload counted them."""

    @property
    def unit(self) -> str:
        return series_unit(self.series) if self.series else SECONDS

    @property
    def heading(self) -> str:
        return series_heading(self.series) if self.series else _LATENCY


def latency_section(timings: Timings) -> Section | None:
    pools = [pool for pool in _pools(timings) if pool.distribution]
    if not pools:
        return None
    source = cells.provenance(timings)
    latencies = [pool for pool in pools if pool.series is None]
    rates = [pool for pool in pools if pool.unit != SECONDS]
    times = [pool for pool in pools if pool.series and pool.unit == SECONDS]
    main = [
        _with_waits(_latency_table(latencies, f"Latency: {source}"), latencies),
        _with_waits(_series_table(rates, f"Throughput: {source}"), rates),
    ]
    tables = [*main, _series_table(times, f"Other times that the workloads sampled: {source}")]
    data = [
        {
            "benchmark": pool.workload,
            "configuration": pool.side,
            "series": pool.series,
            "unit": pool.unit,
            **cells.distribution_data(pool.distribution),
            _WAITS: pool.waits,
        }
        for pool in pools
    ]
    blocks, summary = ([table for table in each if table.rows] for each in (tables, main))
    pictures = [chart_picture(*each) for each in _charts(timings, pools, source).items()]
    page: list[Table | Picture] = [*blocks[:1], *pictures, *blocks[1:]]
    return Section("distributions", "Distributions", page, summary, data)


def _pools(timings: Timings) -> Iterator[_Pool]:
    for (workload, side), records in timings.records.items():
        outcomes = [record.outcome for record in records if record.outcome]
        latencies = (each for outcome in outcomes for each in outcome.latencies)
        counted = [outcome.figures[_WAITS] for outcome in outcomes if _WAITS in outcome.figures]
        waits = round(sum(counted)) if counted else None
        yield _Pool(workload, side, None, Distribution.of(latencies), waits)
        for name in sorted({name for outcome in outcomes for name in outcome.series}, key=_natural):
            values = (each for outcome in outcomes for each in outcome.series.get(name, ()))
            yield _Pool(workload, side, name, Distribution.of(values), waits)


def _natural(name: str) -> list[str | int]:
    """A sort key that puts write_64 before write_128."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def _latency_table(pools: list[_Pool], title: str) -> Table:
    columns = [Column("benchmark"), Column("configuration"), Column("samples", "{:,}")]
    rows = [
        [
            *(pool.workload, pool.side, len(pool.distribution)),
            *cells.percentile_cells(pool.distribution, pool.distribution.box().highest, SECONDS),
            *cells.outlier_cells(pool.distribution, SECONDS),
        ]
        for pool in pools
    ]
    notes = [f"{_POOLED} {cells.PERCENTILE_RULE} {cells.OUTLIER_RULE}"]
    return Table([*columns, *cells.PERCENTILE_COLUMNS, *cells.OUTLIER_COLUMNS], rows, title, notes)


def _series_table(pools: list[_Pool], title: str) -> Table:
    named = len({pool.series for pool in pools}) > 1 or any(p.unit == SECONDS for p in pools)
    columns = [Column("benchmark"), Column("configuration"), *[Column("series")] * named]
    columns += [Column("samples", "{:,}"), *cells.QUARTILE_COLUMNS, *cells.OUTLIER_COLUMNS]
    rows: list[list[Value | Cell]] = [
        [
            *[pool.workload, pool.side, *[pool.heading] * named],
            len(pool.distribution),
            *cells.quartile_cells(pool.distribution, pool.unit),
            *cells.outlier_cells(pool.distribution, pool.unit),
        ]
        for pool in pools
    ]
    return Table(columns, rows, title, [f"{_POOLED} {cells.OUTLIER_RULE}"])


def _with_waits(table: Table, pools: list[_Pool]) -> Table:
    """Add a column of waits, without which writers that never met would seem to contend."""
    if all(pool.waits is None for pool in pools):
        return table
    rows = [[*row, pool.waits] for row, pool in zip(table.rows, pools, strict=True)]
    columns = [*table.columns, Column("waited", "{:,}")]
    return Table(columns, rows, table.title, [*table.notes, _WAITS_NOTE])


def _charts(timings: Timings, pools: list[_Pool], source: str) -> dict[str, Distributions]:
    """A chart of each workload's times, and one of its rates, by the stem of their files."""
    groups: dict[tuple[str, str], list[_Pool]] = {}
    for pool in pools:
        groups.setdefault((pool.workload, pool.unit), []).append(pool)
    charts: dict[str, Distributions] = {}
    for (workload, unit), group in groups.items():
        boxes: dict[str, dict[str, Distribution]] = {}
        for pool in group:
            boxes.setdefault(pool.heading, {})[pool.side] = pool.distribution
        tails = {pool.side: pool.distribution for pool in group if pool.series is None}
        subject = _LATENCY if tails else "times" if unit == SECONDS else "throughput"
        stem = f"{subject}-" + re.sub(r"[^\w@+-]", "_", workload[-_STEM_CHARACTERS:], flags=re.A)
        charts[f"{stem}.{len(charts)}" if stem in charts else stem] = Distributions(
            f"{subject.capitalize()} in {workload}",
            f"All timed processes, pooled: {source}. {READING}",
            unit,
            [side.name for side in timings.sides],
            boxes,
            tails,
            "percentile of latency",
        )
    return charts
