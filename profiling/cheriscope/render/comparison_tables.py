"""A comparison as tables: for people, with the digits that intervals support, and for programs."""

from collections.abc import Iterator, Sequence

from cheriscope.analysis.comparison import ALL, Comparison, Summary, mean_of
from cheriscope.analysis.statistics import CONFIDENCE, Estimate, supported_digits
from cheriscope.model.metrics import (
    ALLOCATIONS,
    BYTES,
    BYTES_PER_SECOND,
    PER_SECOND,
    SECONDS,
    Metric,
)
from cheriscope.model.samples import Absence, Samples, Series
from cheriscope.model.status import OK, TOO_LONG
from cheriscope.render.tables import ABSENT, Cell, Column, Table, Value

GEOMETRIC_MEAN = "geometric mean"
PER_THOUSAND = "\N{PER MILLE SIGN}"

_RIGHT = "{}"
_SHORT_STATUSES = {TOO_LONG: "only timed"}
_SCALES = {
    SECONDS: ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")),
    BYTES: ((1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB"), (1, "B")),
    PER_SECOND: ((1e9, "G/s"), (1e6, "M/s"), (1e3, "k/s"), (1, "/s")),
    BYTES_PER_SECOND: ((1e9, "GB/s"), (1e6, "MB/s"), (1e3, "kB/s"), (1, "B/s")),
}
_FIELDS = (
    *("label", "baseline", "candidate", "baseline_heap_bytes", "candidate_heap_bytes"),
    *("row", "benchmark", "metric", "event", "unit", "status", "ratio", "low", "high", "exact"),
    *("baseline_mean", "candidate_mean", "baseline_runs", "candidate_runs", "left_out"),
    *("placements", "baseline_per_thousand", "candidate_per_thousand"),
)


def ratio_text(estimate: Estimate) -> str:
    if estimate.is_luck:
        return ""
    value, *bounds = supported_digits(estimate)
    if bounds and estimate.placements:
        return f"{value}x ({' to '.join(bounds)})"
    return f"{value}x [{', '.join(bounds)}]" if bounds else f"{value}x"


def rate_text(per_thousand: float) -> str:
    return (
        f"{per_thousand:,.1f}"
        if per_thousand >= 10
        else f"{float(f'{per_thousand:.2g}'):f}".rstrip("0").rstrip(".")
    )


def _with_rates(per_thousand: tuple[float, float] | None, ratio: str) -> str:
    """A cache event's cell: both sides' rates, then any ratio."""
    rates = per_thousand and f"{' to '.join(map(rate_text, per_thousand))}{PER_THOUSAND}"
    return ", ".join(filter(None, [rates, ratio]))


def amount_text(amount: float, unit: str) -> str:
    if unit not in _SCALES:
        whole = amount >= 1000 or amount == int(amount)
        return (f"{amount:,.0f} {unit}" if whole else f"{amount:.3g} {unit}").rstrip()
    scale, name = next((each for each in _SCALES[unit] if amount >= each[0]), _SCALES[unit][-1])
    return f"{float(f'{amount / scale:.3g}'):g} {name}"


def side_text(side: Samples) -> str:
    heap = f" (heap {amount_text(side.heap_bytes, BYTES)})" if side.heap_bytes else ""
    return side.name + heap


def title(comparison: Comparison) -> str:
    sides = f"{side_text(comparison.candidate)} against {side_text(comparison.baseline)}"
    return f"{sides}: {comparison.label}"


def short_status(status: str) -> str:
    return _SHORT_STATUSES.get(status, status)


def ratio_cell(comparison: Comparison, benchmark: str, metric: str) -> Cell | None:
    entry = comparison.entries.get((benchmark, metric))
    if entry is None:
        return None
    if entry.ratio is None:
        return Cell(None, _with_rates(entry.per_thousand, "") or short_status(entry.status))
    return Cell(entry.ratio.value, _with_rates(entry.per_thousand, ratio_text(entry.ratio)))


def mean_cell(summary: Summary | None) -> Cell | None:
    if summary is None or summary.mean is None:
        return None
    count = len(summary.included)
    coverage = f" ({count} of {count + len(summary.left_out)})" if summary.left_out else ""
    text = _with_rates(summary.per_thousand, ratio_text(summary.mean))
    return Cell(summary.mean.value, text + coverage)


def measured(comparison: Comparison, family: str | None = None) -> list[Metric]:
    return [
        metric
        for metric in comparison.metrics
        if (ALL, metric.name) in comparison.summaries and family in (None, metric.family)
    ]


def ratio_table(
    comparison: Comparison,
    metrics: Sequence[Metric],
    heading: str,
    *,
    with_baseline: Sequence[Metric] = (),
    notes: Sequence[str] = (),
) -> Table:
    """A row for each benchmark that has any of `metrics`, then their geometric means."""
    columns = [Column("benchmark")]
    names = [
        name
        for name in comparison.benchmarks
        if any((name, metric.name) in comparison.entries for metric in metrics)
    ]
    groups = comparison.groups if len(names) > 1 else []
    rows: list[list[Value | Cell]] = [[name] for name in names]
    means: list[list[Value | Cell]] = [[mean_name(group)] for group in groups]
    for metric in metrics:
        if metric in with_baseline:
            columns.append(Column(f"baseline {metric.heading}", _RIGHT))
            for name, row in zip(names, rows, strict=True):
                entry = comparison.entries.get((name, metric.name))
                row.append(_amount_cell(entry.baseline if entry else None, metric))
            for row in means:
                row.append("")
        columns.append(Column(metric.heading, _RIGHT))
        for name, row in zip(names, rows, strict=True):
            row.append(_benchmark_cell(comparison, name, metric))
        for group, row in zip(groups, means, strict=True):
            row.append(mean_cell(comparison.summaries.get((group, metric.name))))
    return Table(columns, [*rows, *(row for row in means if any(row[1:]))], heading, notes)


def summary_table(comparison: Comparison, metrics: Sequence[Metric], heading: str) -> Table:
    """The best, the worst and the geometric mean of each metric, as in the paper's Table 1."""

    def extreme(benchmark: str | None, metric: Metric) -> str | None:
        estimate = comparison.ratio(benchmark, metric.name) if benchmark else None
        if estimate and estimate.placements:
            return ratio_text(estimate) and f"{ratio_text(estimate)} {benchmark}"
        return f"{supported_digits(estimate)[0]}x {benchmark}" if estimate else None

    rows: list[list[Value | Cell]] = []
    for metric in metrics:
        summary = comparison.summaries.get((ALL, metric.name))
        ends = (summary.best, summary.worst) if summary else (None, None)
        rows.append([metric.heading, *(extreme(end, metric) for end in ends), mean_cell(summary)])
    columns = [Column("metric"), Column("best"), Column("worst"), Column(GEOMETRIC_MEAN)]
    return Table(columns, rows, heading)


def metrics_table(comparison: Comparison, metrics: Sequence[Metric], heading: str) -> Table:
    """For a comparison of one benchmark: a row for each metric, with both sides' own figures."""
    (benchmark,) = comparison.benchmarks
    rows: list[list[Value | Cell]] = []
    for metric in metrics:
        entry = comparison.entries.get((benchmark, metric.name))
        means = (entry.baseline, entry.candidate) if entry else (None, None)
        amounts = [_amount_cell(mean, metric) for mean in means]
        rows.append([metric.heading, *amounts, ratio_cell(comparison, benchmark, metric.name)])
    figures = [Column(name, _RIGHT) for name in ("baseline", "candidate", "ratio")]
    return Table([Column(benchmark), *figures], rows, heading)


def values_table(side: Samples, metrics: Sequence[Metric]) -> Table:
    """One side's own means."""

    def cell(benchmark: str, metric: Metric) -> Cell | None:
        series = side.series.get((benchmark, metric.name))
        if isinstance(series, Absence):
            return Cell(None, short_status(series.status))
        return _amount_cell(mean_of(series), metric)

    return Table(
        [Column("benchmark"), *(Column(metric.heading, _RIGHT) for metric in metrics)],
        [[name, *(cell(name, metric) for metric in metrics)] for name in side.benchmarks],
        f"{side_text(side)}: {side.label}",
    )


def legend(comparison: Comparison) -> str:
    """How to read the ratios."""
    runs = sorted(
        {
            runs
            for e in comparison.entries.values()
            if e.pair and not e.pair.exact
            for runs in e.runs
        }
    )
    sentences = [f"Ratios are of {'arithmetic' if comparison.arithmetic else 'geometric'} means."]
    if runs:
        span = f"{runs[0]} to {runs[-1]}" if len(runs) > 1 else runs[0]
        sentences.append(f"Runs a side: {span}.")
    ratios = [entry.ratio for entry in comparison.entries.values() if entry.ratio]
    if any(ratio.low and not ratio.placements for ratio in ratios):
        sentences.append(f"Brackets hold {CONFIDENCE:.0%} intervals.")
    if placements := max((ratio.placements or 0 for ratio in ratios), default=0):
        sentences.append(
            f"Cache events are for each thousand instructions ({PER_THOUSAND}), "
            + (
                f"and their ratios have their range over {placements} placements."
                if placements > 1
                else "in one placement; --placements 5 gives them ratios."
            )
        )
    if any(entry.pair and entry.pair.exact for entry in comparison.entries.values()):
        sentences.append("Exact counts have no interval.")
    if any(summary.left_out for summary in comparison.summaries.values()):
        sentences.append('A mean marked "of" leaves out the benchmarks that have no ratio.')
    if len(measured(comparison)) < len(comparison.metrics):
        sentences.append(f"{ABSENT}: not measured.")
    return " ".join(sentences)


def data_table(comparisons: Sequence[Comparison], alone: Sequence[Samples] = ()) -> Table:
    """Every figure unrounded, one to a row, each with its label. `alone` have no baseline."""
    rows = [row for comparison in comparisons for row in _data_rows(comparison)]
    rows += [row for side in alone for row in _lone_rows(side)]
    return Table([Column(name) for name in _FIELDS], [list(map(row.get, _FIELDS)) for row in rows])


def _data_rows(comparison: Comparison) -> Iterator[dict[str, Value]]:
    baseline, candidate = comparison.baseline, comparison.candidate
    for metric in comparison.metrics:
        common: dict[str, Value] = {
            **_side_fields(candidate, metric),
            "label": comparison.label,
            "baseline": baseline.name,
            "baseline_heap_bytes": baseline.heap_bytes,
        }
        for name in comparison.benchmarks:
            if entry := comparison.entries.get((name, metric.name)):
                yield {
                    **common,
                    **_estimate_fields(entry.ratio),
                    "benchmark": name,
                    "status": entry.status,
                    "baseline_mean": entry.baseline,
                    "candidate_mean": entry.candidate,
                    "baseline_runs": entry.runs[0],
                    "candidate_runs": entry.runs[1],
                    **_rate_fields(entry.per_thousand),
                }
        if (ALL, metric.name) not in comparison.summaries:
            yield {**common, "row": GEOMETRIC_MEAN, "benchmark": ALL, "status": "not measured"}
        for group in comparison.groups:
            if summary := comparison.summaries.get((group, metric.name)):
                yield {
                    **common,
                    **_estimate_fields(summary.mean),
                    **_rate_fields(summary.per_thousand),
                    "row": GEOMETRIC_MEAN,
                    "benchmark": group,
                    "status": "partial" if summary.left_out else OK,
                    "left_out": ", ".join(summary.left_out) or None,
                }
        overall = comparison.summaries.get((ALL, metric.name))
        for row, end in (("best", overall.best), ("worst", overall.worst)) if overall else ():
            if end is not None:
                fields = _estimate_fields(comparison.ratio(end, metric.name))
                yield {**common, **fields, "row": row, "benchmark": end, "status": OK}


def _lone_rows(side: Samples) -> Iterator[dict[str, Value]]:
    for metric in side.metrics:
        for name in side.benchmarks:
            if series := side.series.get((name, metric.name)):
                yield {
                    **_side_fields(side, metric),
                    "benchmark": name,
                    "status": series.status if isinstance(series, Absence) else OK,
                    "candidate_mean": mean_of(series),
                    "candidate_runs": len(series.values) if isinstance(series, Series) else 0,
                }


def _side_fields(side: Samples, metric: Metric) -> dict[str, Value]:
    return {
        "label": side.label,
        "candidate": side.name,
        "candidate_heap_bytes": side.heap_bytes,
        "row": "benchmark",
        "metric": metric.name,
        "event": side.events.get(metric.name),
        "unit": metric.unit,
    }


def _estimate_fields(estimate: Estimate | None) -> dict[str, Value]:
    if estimate is None:
        return {}
    bounds = {"low": estimate.low, "high": estimate.high}
    return {
        "ratio": estimate.value,
        **bounds,
        "exact": estimate.exact,
        "placements": estimate.placements,
    }


def _rate_fields(per_thousand: tuple[float, float] | None) -> dict[str, Value]:
    baseline, candidate = per_thousand or (None, None)
    return {"baseline_per_thousand": baseline, "candidate_per_thousand": candidate}


def _benchmark_cell(comparison: Comparison, benchmark: str, metric: Metric) -> Cell | None:
    """The ratio, or both of an allocator's counts: they are often small, or 0."""
    entry = comparison.entries.get((benchmark, metric.name))
    if metric.family != ALLOCATIONS or not entry or None in (entry.baseline, entry.candidate):
        return ratio_cell(comparison, benchmark, metric.name)
    ratio = entry.ratio.value if entry.ratio else None
    return Cell(ratio, f"{entry.baseline:,.0f} to {entry.candidate:,.0f}")


def _amount_cell(amount: float | None, metric: Metric) -> Cell | None:
    return None if amount is None else Cell(amount, amount_text(amount, metric.unit))


def mean_name(group: str) -> str:
    return GEOMETRIC_MEAN if group == ALL else f"mean of {group}"
