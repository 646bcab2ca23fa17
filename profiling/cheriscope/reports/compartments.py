"""The part of a `bench` report that tells the cost of compartments from that of wide pointers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cheriscope.analysis.comparison import Comparison, compare, mean_of
from cheriscope.analysis.statistics import Estimate
from cheriscope.model.crossings import WRAPPED_POINTERS
from cheriscope.model.experiment import BenchRun
from cheriscope.model.metrics import CROSSINGS_METRIC, METRICS, REPORTED, Metric
from cheriscope.model.platform import Platform
from cheriscope.model.samples import Samples
from cheriscope.programs.micropython.catalogue import groups
from cheriscope.programs.micropython.published import CompartmentFigure, compartment_figure
from cheriscope.render import charts
from cheriscope.render.comparison_tables import amount_text, ratio_cell, side_text
from cheriscope.render.sections import Section, chart_picture
from cheriscope.render.tables import Cell, Column, Table, Value, to_records

GROUP = "compartments"

_HYBRID, _PURECAP, _C18N = "hybrid", "purecap", "c18n"
_STEPS = ((_HYBRID, _PURECAP), (_PURECAP, _C18N), (_HYBRID, _C18N))
_PRICED = ("instructions", "cycles")
_PHASES = ("allocate", "write", "read", "free")
_PUBLISHED_NOTE = (
    "Published: C programs on Morello, in purecap with c18n against plain aarch64, so both costs"
    " at once ({}). Ours are Python, so the work differs."
)
_ON_THE_HOST = (
    "Crossings are exact, in the kernel of the first process. The model sends every library call"
    " through a trampoline, where CheriBSD's default policy lets memcpy, strlen and their like"
    " through, and it isolates nothing."
)
_ON_A_BOARD = (
    "Crossings are half the switches that the run-time linker counted in the whole process. What"
    " each adds includes setting compartments up."
)

_Row = tuple[str, Metric]
"""A workload, and what was measured of it."""


@dataclass(frozen=True)
class _Ladder:
    """The modes that were measured at one stage and heap, c18n among them."""

    sides: Mapping[str, Samples]
    steps: Mapping[tuple[str, str], Comparison]

    @property
    def c18n(self) -> Samples:
        return self.sides[_C18N]

    @property
    def source(self) -> str:
        return f"{', '.join(map(side_text, self.sides.values()))}: {self.c18n.label}"

    def mean(self, mode: str, benchmark: str, metric: str) -> float | None:
        side = self.sides.get(mode)
        return mean_of(side.series.get((benchmark, metric)), arithmetic=True) if side else None


def compartments_section(run: BenchRun, samples: Mapping[str, Samples]) -> Section | None:
    """The costs of c18n. The terminal shows them only for the workloads of GROUP."""
    blocks: list[str | Table] = []
    summary: list[str | Table] = []
    data, pictures = [], []
    for name in (name for name in samples if name.startswith(f"{_C18N}@")):
        ladder = _ladder(samples, name, run.plan.settings.seed)
        driven = [w for w, each in run.plan.workloads.items() if each.size]
        rows = [] if run.plan.emulated else _studied_rows(ladder.c18n, driven)
        wrapped = any(record.measurement.wrapped_pointers for record in run.records)
        costs, crossings = (
            _costs_table(ladder, rows),
            _crossings_table(ladder, run.manifest.platform, wrapped=wrapped),
        )
        tables = [table for table in (costs, crossings) if table.rows]
        blocks += tables
        summary += tables if rows else []
        data.append(
            {
                "configuration": name,
                "costs": [_cost_record(ladder, row) for row in rows],
                "crossings": to_records(crossings),
            }
        )
        if rows and ladder.steps:
            pictures.append(chart_picture(f"compartments-{name}", _chart(ladder, rows)))
    if not blocks:
        return None
    return Section(
        "compartments", "Compartments", [blocks[0], *pictures, *blocks[1:]], summary, data
    )


def _ladder(samples: Mapping[str, Samples], name: str, seed: int) -> _Ladder:
    names = {mode: mode + name.removeprefix(_C18N) for mode in (_HYBRID, _PURECAP, _C18N)}
    sides = {mode: samples[each] for mode, each in names.items() if each in samples}
    # Intervals are slow to find, so only the metrics that are shown get one.
    shown = {
        mode: replace(side, metrics=[m for m in side.metrics if _is_shown(m, side)])
        for mode, side in sides.items()
    }
    steps = {
        (before, after): compare(shown[before], shown[after], seed=seed)
        for before, after in _STEPS
        if before in sides and after in sides
    }
    return _Ladder(sides, steps)


def _is_shown(metric: Metric, side: Samples) -> bool:
    studied = not set(groups()[GROUP]).isdisjoint(side.benchmarks)
    return metric.name == "instructions" or (
        studied and (metric.name == "time" or metric.family == REPORTED)
    )


def _studied_rows(side: Samples, driven: Sequence[str]) -> list[_Row]:
    """A row for each figure that a workload of GROUP reports, or else for its time."""
    rows: list[_Row] = []
    for name in (name for name in groups()[GROUP] if name in driven):
        own = [m for m in side.metrics if m.family == REPORTED and (name, m.name) in side.series]
        rows += [(name, metric) for metric in _in_order(own) or [METRICS["time"]]]
    return rows


def _in_order(metrics: Sequence[Metric]) -> list[Metric]:
    """Sort by phase, then by name and number, since MicroPython's dicts keep no order."""

    def place(metric: Metric) -> tuple[int, str, int]:
        *words, last = metric.heading.split()
        phase = _PHASES.index(last) if last in _PHASES else 0
        return phase, " ".join(words), int(last) if last.isdecimal() else 0

    return sorted(metrics, key=place)


def _costs_table(ladder: _Ladder, rows: Sequence[_Row]) -> Table:
    first = next(iter(ladder.sides))
    columns = [Column("benchmark"), Column("figure"), Column(first, "{}")]
    columns += [Column(f"{after} / {before}", "{}") for before, after in ladder.steps]
    cells: list[list[Value | Cell]] = []
    published: list[CompartmentFigure] = []
    for name, metric in rows:
        amount = ladder.mean(first, name, metric.name)
        figure = compartment_figure(name, metric.name)
        published += [figure] if figure else []
        cells.append(
            [
                name,
                metric.heading,
                None if amount is None else Cell(amount, amount_text(amount, metric.unit)),
                *(ratio_cell(step, name, metric.name) for step in ladder.steps.values()),
                figure.text if figure else "",
            ]
        )
    cited = ", ".join(dict.fromkeys(figure.source.short for figure in published))
    title = f"The cost of wide pointers, and of compartments: {ladder.source}"
    notes = [_PUBLISHED_NOTE.format(cited)] if cited else []
    return Table([*columns, Column("published", "{}")], cells, title, notes)


def _cost_record(ladder: _Ladder, row: _Row) -> dict[str, Any]:
    name, metric = row
    figure = compartment_figure(name, metric.name)
    record: dict[str, Any] = {"benchmark": name, "metric": metric.name, "unit": metric.unit}
    record |= {mode: ladder.mean(mode, name, metric.name) for mode in ladder.sides}
    for (before, after), step in ladder.steps.items():
        ratio = step.ratio(name, metric.name)
        estimate = {"ratio": ratio.value, "low": ratio.low, "high": ratio.high} if ratio else None
        record[f"{after}_over_{before}"] = estimate
    published = {"ratio": figure.ratio, "source": figure.cited} if figure else None
    return record | {"published": published}


def _crossings_table(ladder: _Ladder, platform: Platform, *, wrapped: bool) -> Table:
    benchmarks = ladder.c18n.benchmarks
    counts = {name: ladder.mean(_C18N, name, CROSSINGS_METRIC.name) for name in benchmarks}
    priced = [
        metric
        for metric in _PRICED
        if not wrapped and any(ladder.mean(_PURECAP, name, metric) for name in benchmarks)
    ]
    steps = {pair: step for pair, step in ladder.steps.items() if pair != (_HYBRID, _C18N)}
    columns = [Column("benchmark"), Column("crossings", "{:,.0f}")]
    columns += [Column(f"{m} that each adds", "{:,.1f}", f"{m}_each") for m in priced]
    columns += [
        Column(f"instructions, {after} / {before}", "{}", f"instructions_{after}_over_{before}")
        for before, after in steps
    ]
    rows: list[list[Value | Cell]] = [
        [
            name,
            count,
            *(_added_by_each(ladder, name, metric, count) for metric in priced),
            *(ratio_cell(step, name, "instructions") for step in steps.values()),
        ]
        for name, count in counts.items()
        if count is not None
    ]
    note = _ON_A_BOARD if platform.has_capabilities else _ON_THE_HOST
    return Table(
        columns, rows, f"Crossings: {ladder.source}", [note, *[WRAPPED_POINTERS] * wrapped]
    )


def _added_by_each(ladder: _Ladder, name: str, metric: str, crossings: float) -> float | None:
    before, after = (ladder.mean(mode, name, metric) for mode in (_PURECAP, _C18N))
    return (after - before) / crossings if before and after and crossings else None


def _chart(ladder: _Ladder, rows: Sequence[_Row]) -> charts.Chart:
    categories = {f"{name}: {metric.heading}": (name, metric.name) for name, metric in rows}
    published = {
        category: figure.ratio
        for category, key in categories.items()
        if (figure := compartment_figure(*key))
    }
    bars = []
    for (before, after), step in ladder.steps.items():
        ratios: dict[str, Estimate | str] = {
            category: ratio for category, key in categories.items() if (ratio := step.ratio(*key))
        }
        marks = published if (before, after) == (_HYBRID, _C18N) else {}
        bars.append(charts.Bars(f"{after} / {before}", ratios, marks))
    return charts.Chart(
        "The cost of wide pointers, and of compartments",
        f"{ladder.source}. Lines are 95% intervals.",
        "ratio",
        list(categories),
        bars,
        "published, for C on Morello",
    )
