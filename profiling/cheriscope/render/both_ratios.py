"""A tuned configuration against both its baselines, side by side."""

from collections.abc import Sequence

from cheriscope.analysis.comparison import ALL, Comparison
from cheriscope.render.comparison_tables import mean_cell, mean_name, ratio_cell, side_text
from cheriscope.render.sections import Section
from cheriscope.render.tables import Cell, Column, Table, Value

_METRICS = ("instructions", "cpu_time")


def both_ratios(comparisons: Sequence[Comparison], stock: str) -> Section | None:
    """`stock` names the stock configuration."""
    with_stock = {c.candidate.name: c for c in comparisons if c.baseline.name == stock}
    pairs = [
        (own, with_stock[own.candidate.name])
        for own in comparisons
        if own.baseline.name != stock
        and own.candidate.name in with_stock
        and any((ALL, metric) in own.summaries for metric in _METRICS)
    ]
    if not pairs:
        return None
    tuned = pairs[0][0].baseline
    explanation = (
        f"Against {tuned.name}, which has the same optimisations, a ratio is what the mode costs."
        f" Against stock ({stock}), it is that cost times what the optimisations gain."
    )
    if any(each.baseline.heap_bytes != each.candidate.heap_bytes for p in pairs for each in p):
        explanation += " The heaps differ; --heap-size 2M gives the ratios at equal heap bytes."
    blocks: list[str | Table] = [*(_table(*pair) for pair in pairs), explanation]
    return Section("both-ratios", "Against tuned and stock hybrid", blocks, blocks)


def _table(own: Comparison, with_stock: Comparison) -> Table:
    metrics = {m.name: m for m in own.metrics if (ALL, m.name) in own.summaries}
    sides = {"tuned": own, "stock": with_stock}
    shown = [(metric, side) for metric in _METRICS if metric in metrics for side in sides]
    rows: list[list[Value | Cell]] = [
        [name, *(ratio_cell(sides[side], name, metric) for metric, side in shown)]
        for name in own.benchmarks
    ]
    for group in own.groups if len(own.benchmarks) > 1 else ():
        summaries = (sides[side].summaries.get((group, metric)) for metric, side in shown)
        rows.append([mean_name(group), *map(mean_cell, summaries)])
    columns = [Column(f"{metrics[metric].heading} vs {side}", "{}") for metric, side in shown]
    title = (
        f"{side_text(own.candidate)} against {side_text(own.baseline)} and stock"
        f" {side_text(with_stock.baseline)}: {own.label}"
    )
    return Table([Column("benchmark"), *columns], rows, title)
