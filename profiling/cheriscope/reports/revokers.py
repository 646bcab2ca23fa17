"""Compares the ways of revoking malloc's heap, by the exact counts of the checked modes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median

from cheriscope.model.distribution import PERMILLES, Distribution
from cheriscope.model.experiment import Record
from cheriscope.model.metrics import BYTES, SECONDS
from cheriscope.model.modes import MODES
from cheriscope.model.revocation import Epoch, RevokerWork
from cheriscope.model.timings import Timings
from cheriscope.render import distribution_tables as cells
from cheriscope.render.opening import Opening
from cheriscope.render.sections import Section
from cheriscope.render.tables import Cell, Column, Table, Value, to_records

_PAGES = "{:,.0f}"
_STANDING = (
    "Pages are exact counts in the host model, 4 KiB each. Times are those of checked code on one"
    " core, and say nothing of CHERI's."
)
_PHASES_NOTE = (
    'Means for an epoch. The program waits for all but "beside": "at the barrier" is for its loads'
    ' from pages that were still due, and "stalled" for an allocation that found the quarantine'
    " twice full."
)
_PUBLISHED_NOTE = (
    "Published: Filardo and others, Cornucopia Reloaded, ASPLOS 2024, on Morello. Its pauses are"
    " times and its traffic is the bus accesses of SPEC, or those added to pgbench, where ours are"
    " pages. The programs differ too."
)


@dataclass(frozen=True)
class _Side:
    """One workload under one algorithm."""

    workload: str
    algorithm: str
    records: Sequence[Record]
    work: RevokerWork
    """That of the build as it was first linked, since link order moves the roots' pages."""

    def mean(self, pages: Callable[[Epoch], int]) -> float | None:
        return fmean(map(pages, self.work.epochs)) if self.work.epochs else None

    @property
    def stopped(self) -> float | None:
        return self.mean(lambda epoch: epoch.stopped.pages)

    @property
    def at_barrier(self) -> float | None:
        return self.mean(lambda epoch: epoch.at_barrier.pages)

    @property
    def visited(self) -> float | None:
        return self.mean(lambda epoch: epoch.pages)

    @property
    def memory(self) -> float | None:
        return _ratio(self.work.peak_heap_bytes, self.work.peak_live_bytes)

    @property
    def waits(self) -> Distribution:
        return Distribution(self.work.pages_waited_for)

    @property
    def tail_seconds(self) -> float | None:
        """How much longer than the median request the one at p99 took."""
        outcomes = (record.outcome for record in self.records if record.outcome)
        latencies = Distribution.of(each for outcome in outcomes for each in outcome.latencies)
        middle, tail = latencies.percentile(500), latencies.percentile(990)
        return None if middle is None or tail is None else tail - middle

    def seconds(self, of: Callable[[Epoch], float]) -> list[float]:
        works = (record.revoker for record in self.records if record.revoker)
        return [of(epoch) for work in works for epoch in work.epochs]


@dataclass(frozen=True)
class _Published:
    figure: str
    ours: tuple[str, str]
    over: tuple[str, str]
    """Each is an algorithm, and a property of its _Side."""
    theirs: str


# In ms, pgbench's pauses are 20 and 6.2, its work at the barrier 0.86, and its tails 27, just under
# 10, and 5.4. gRPC's pauses are 8.7 and 0.3, and its work at the barrier 6.
_PUBLISHED = (
    _Published(
        "pause, concurrent / stop",
        ("concurrent", "stopped"),
        ("stop", "stopped"),
        "pgbench 0.31",
    ),
    _Published(
        "pause, barrier / concurrent",
        ("barrier", "stopped"),
        ("concurrent", "stopped"),
        "gRPC 0.034; large heaps down to 0.001",
    ),
    _Published(
        "work at the barrier / concurrent's pause",
        ("barrier", "at_barrier"),
        ("concurrent", "stopped"),
        "pgbench 0.14; gRPC 0.69",
    ),
    _Published(
        "traffic, barrier / concurrent",
        ("barrier", "visited"),
        ("concurrent", "visited"),
        "SPEC 0.87; pgbench under 0.5",
    ),
    _Published(
        "peak memory, barrier / concurrent",
        ("barrier", "memory"),
        ("concurrent", "memory"),
        "SPEC nearly 1",
    ),
    _Published(
        "time from p50 to p99, concurrent / stop",
        ("concurrent", "tail_seconds"),
        ("stop", "tail_seconds"),
        "pgbench 0.37",
    ),
    _Published(
        "time from p50 to p99, barrier / stop",
        ("barrier", "tail_seconds"),
        ("stop", "tail_seconds"),
        "pgbench 0.20",
    ),
)


@dataclass(frozen=True)
class RevokerComparison:
    opening: Opening
    section: Section
    figures: Table


def compare_revokers(timings: Timings) -> RevokerComparison | None:
    """None unless some process reported on its revoker."""
    sides = [
        _Side(workload, str(MODES[name.partition("@")[0]].revoker), records, work)
        for (workload, name), records in timings.records.items()
        if (work := min(records, key=lambda record: record.task.run).revoker)
    ]
    if not sides:
        return None
    label = timings.platform.label
    counts = [_phases_table(sides), _memory_table(sides), _waits_table(sides)]
    tables = [*counts, _published_table(sides), _times_table(sides)]
    shown = [replace(each, title=f"{each.title}: {label}") for each in tables if each.rows]
    figures = _joined(counts, label)
    section = Section("revokers", "Revoking malloc's heap", shown, shown, to_records(figures))
    opening = Opening(_verdict(sides), _remarks(sides), (), _summary_table(sides), _STANDING)
    return RevokerComparison(opening, section, figures)


def _ratio(one: float | None, other: float | None) -> float | None:
    return one / other if one is not None and other else None


def _verdict(sides: Sequence[_Side]) -> str:
    swept = [side for side in sides if side.stopped is not None]
    if not swept:
        return "No epoch ended, since too little was freed to fill the quarantine"
    workload = max(swept, key=lambda side: side.stopped or 0).workload
    stops = {side.algorithm: side.stopped or 0 for side in swept if side.workload == workload}
    return f"In {workload}, an epoch stops the world for {_by_algorithm(stops)}"


def _remarks(sides: Sequence[_Side]) -> list[str]:
    longest: dict[str, dict[str, float]] = {}
    for side in (side for side in sides if side.waits):
        longest.setdefault(side.workload, {})[side.algorithm] = side.waits.box().highest
    return [
        f"in {workload}, a request waits for at most {_by_algorithm(pages)}"
        for workload, pages in longest.items()
    ]


def _by_algorithm(pages: Mapping[str, float]) -> str:
    units = [" pages", *[""] * len(pages)]
    return ", ".join(
        f"{count:,.0f}{unit} under {algorithm}"
        for (algorithm, count), unit in zip(pages.items(), units, strict=False)
    )


def _table(
    title: str,
    sides: Sequence[_Side],
    columns: Sequence[Column],
    figures: Callable[[_Side], Sequence[Value | Cell]],
    *notes: str,
) -> Table:
    names = [Column("benchmark"), Column("algorithm")]
    rows = [[side.workload, side.algorithm, *figures(side)] for side in sides]
    return Table([*names, *columns], rows, title, notes)


def _summary_table(sides: Sequence[_Side]) -> Table:
    columns = [Column(name, _PAGES) for name in ("epochs", "stopped", "visited", "p99.9 wait")]
    return _table(
        "",
        sides,
        [*columns, Column("peak heap", "{:.2f}x")],
        lambda side: [
            *(len(side.work.epochs), side.stopped, side.visited),
            *(side.waits.percentile(999), side.memory),
        ],
        "Pages for an epoch, or for a request. The heap is against what was live.",
    )


def _phases_table(sides: Sequence[_Side]) -> Table:
    phases = ("stopped", "beside", "at the barrier", "stalled", "visited")
    columns = [Column(name, _PAGES, f"pages_{name.replace(' the ', '_')}") for name in phases]
    return _table(
        "Pages swept",
        sides,
        [Column("epochs", "{:,}"), *columns, Column("revoked", "{:,}", "capabilities_revoked")],
        lambda side: [
            *(len(side.work.epochs), side.stopped, side.mean(lambda epoch: epoch.beside.pages)),
            *(side.at_barrier, side.mean(lambda epoch: epoch.stalled.pages), side.visited),
            side.work.capabilities_revoked,
        ],
        _PHASES_NOTE,
    )


def _memory_table(sides: Sequence[_Side]) -> Table:
    keys = ("peak_live_bytes", "peak_quarantine_bytes", "peak_heap_bytes", "quarantined_bytes")
    headings = ("most live", "most in quarantine", "most of both", "freed in all")
    return _table(
        "Memory",
        sides,
        [Column(heading, "{:,}", key) for heading, key in zip(headings, keys, strict=True)],
        lambda side: cells.amount_cells([getattr(side.work, key) for key in keys], BYTES),
    )


def _waits_table(sides: Sequence[_Side]) -> Table:
    return _table(
        "Pages swept while one request waited",
        [side for side in sides if side.waits],
        [replace(each, key=f"request_pages_{each.heading}") for each in cells.PERCENTILE_COLUMNS],
        lambda side: [
            *map(side.waits.percentile, PERMILLES),
            side.waits.box().highest,
        ],
        "Only the request that was being served counts, and not those that queued behind it.",
    )


def _times_table(sides: Sequence[_Side]) -> Table:
    def figures(side: _Side) -> list[Value | Cell]:
        pauses = side.seconds(lambda epoch: epoch.stopped.seconds)
        faults = side.seconds(lambda epoch: epoch.at_barrier.seconds)
        return cells.amount_cells([median(pauses), max(pauses), median(faults)], SECONDS)

    return _table(
        "Time for an epoch, in checked code",
        [side for side in sides if side.work.epochs],
        cells.figure_columns("median pause", "longest pause", "median at the barrier"),
        figures,
    )


def _published_table(sides: Sequence[_Side]) -> Table:
    found: Mapping[tuple[str, str], _Side] = {(s.workload, s.algorithm): s for s in sides}
    workloads = list(dict.fromkeys(side.workload for side in sides))

    def figure(workload: str, algorithm: str, name: str) -> float | None:
        value: float | None = getattr(found.get((workload, algorithm)), name, None)
        return value

    rows: list[list[Value]] = []
    for each in _PUBLISHED:
        ours = [_ratio(figure(name, *each.ours), figure(name, *each.over)) for name in workloads]
        rows += [[each.figure, *ours, each.theirs]] if set(ours) != {None} else []
    columns = [Column("ratio"), *(Column(name, "{:.2g}") for name in workloads)]
    return Table([*columns, Column("published")], rows, "Beside the paper", [_PUBLISHED_NOTE])


def _joined(tables: Sequence[Table], label: str) -> Table:
    """One row for each workload and algorithm, with the figures of all the tables."""
    rows: list[list[Value | Cell]] = []
    for names in (row[:2] for row in tables[0].rows):
        rows.append([*names])
        for table in tables:
            own = next((row for row in table.rows if row[:2] == names), [None] * len(table.columns))
            rows[-1] += own[2:]
    columns = [*tables[0].columns[:2], *(each for table in tables for each in table.columns[2:])]
    return Table([*columns, Column("label")], [[*row, label] for row in rows])
