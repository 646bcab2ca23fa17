"""The report on a set of comparisons, which `bench` and `compare` share."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from cheriscope.analysis.comparison import ALL, Comparison, noise_warnings
from cheriscope.analysis.statistics import Estimate
from cheriscope.model.metrics import ALLOCATIONS, IN_TOPICS, METRICS, OCCASIONAL, Metric
from cheriscope.model.samples import Samples, Series
from cheriscope.render import charts, comparison_tables, tables
from cheriscope.render.both_ratios import both_ratios
from cheriscope.render.comparison_tables import GEOMETRIC_MEAN, measured
from cheriscope.render.report import Report
from cheriscope.render.sections import Section, chart_picture, data_of, in_topic
from cheriscope.reports.comparison_verdict import comparison_opening

_HEADLINE = ("time", "peak_memory", "instructions", "l1d_refills")
_CHARTED = (*_HEADLINE, "cycles", "l1i_refills", "l2_refills")
_MAIN_COUNTERS = ("requests", "search steps", "spilled frames", "collections")
_MOST_CATEGORIES = 60
_MOST_COLOURS = 8


def comparison_report(
    title: str,
    comparisons: Sequence[Comparison],
    *,
    alone: Sequence[Samples] = (),
    topics: Sequence[Section] = (),
    stock: str | None = None,
    failures: Sequence[str] = (),
    estimates: Mapping[str, float] | None = None,
) -> Report:
    """The report on the comparisons, then on the sides that are `alone`, then the `topics`.

    `stock` names a configuration that is a second baseline, and `estimates` has Morello's
    estimated instruction ratios by configuration.
    """
    parts: list[Comparison | Samples] = [*comparisons, *alone]
    label = ", ".join(dict.fromkeys(part.label for part in parts))
    own = dict.fromkeys(warning for part in parts for warning in part.warnings)
    sides = [*(side for each in comparisons for side in (each.baseline, each.candidate)), *alone]
    caveats = list(dict.fromkeys(side.caveat for side in sides if side.caveat))

    sections = [
        *_comparison_sections(comparisons, stock),
        *in_topic("Figures", *map(_lone_section, alone)),
        *topics,
    ]
    sections += [Section("limits", "Limits", caveats, caveats, topic="Method")] if caveats else []
    figures = comparison_tables.data_table(comparisons, alone)
    data = {
        "results": tables.to_records(figures),
        **data_of(topics),
        "failures": failures,
        "notes": list(dict.fromkeys(note for each in comparisons for note in each.notes)),
    }
    warnings = [*own, *noise_warnings(comparisons)]
    opening = comparison_opening(comparisons, alone, stock, failures, estimates or {})
    gaps = [fault.removesuffix(".") for topic in topics for fault in topic.faults]
    opening = replace(opening, remarks=[*opening.remarks, *gaps])
    return Report(title, label, sections, data, warnings, failures, figures, opening=opening)


def _comparison_sections(comparisons: Sequence[Comparison], stock: str | None) -> list[Section]:
    """A section each. Those that compare something with stock as well are left off the terminal."""
    main = (each for each in comparisons if each.baseline.name != stock)
    named = {side.name for each in main for side in (each.baseline, each.candidate)}
    is_second = [c.baseline.name == stock and c.candidate.name in named for c in comparisons]
    # Each key is also the name of a chart's file.
    keys = [
        re.sub(r"[^\w@+-]", "_", each.candidate.name[-80:]) + "-against-stock" * second
        for each, second in zip(comparisons, is_second, strict=True)
    ]
    if len(set(keys)) < len(keys):
        keys = [f"{key}-{number}" for number, key in enumerate(keys, 1)]
    made = list(zip(map(_comparison_section, keys, comparisons), is_second, strict=True))
    both = both_ratios(comparisons, stock) if stock else None
    return [
        *in_topic("Ratios", *(section for section, second in made if not second)),
        *in_topic("Against stock", both, *(replace(s, summary=()) for s, second in made if second)),
    ]


def ratios_by_benchmark(comparison: Comparison, metric: str) -> dict[str, Estimate | str]:
    """For a chart: each benchmark's ratio or the reason for its absence, and their mean."""
    ratios: dict[str, Estimate | str] = {
        name: entry.ratio or comparison_tables.short_status(entry.status)
        for (name, of), entry in comparison.entries.items()
        if of == metric
    }
    if summary := comparison.summaries.get((ALL, metric)):
        # A bar cannot say that it leaves benchmarks out, so only the table has a partial mean.
        ratios[GEOMETRIC_MEAN] = (
            summary.mean if summary.mean and not summary.left_out else "partial"
        )
    return ratios


def chart_of(
    comparison: Comparison, title: str = "", metrics: Sequence[str] = _CHARTED
) -> charts.Chart:
    """Each benchmark's metrics side by side, as in the paper's Figures 1, 3, 6 and 9."""
    shown = [m for m in _chosen(comparison, metrics) if not _is_luck(comparison, m)][:_MOST_COLOURS]
    categories = comparison.benchmarks[:_MOST_CATEGORIES]
    caption = [f"{comparison_tables.title(comparison)}. Lines are 95% intervals."]
    if any((mean := comparison.summaries[ALL, m.name].mean) and mean.placements for m in shown):
        caption.append("For cache events they are ranges over placements.")
    if len(comparison.benchmarks) > _MOST_CATEGORIES:
        caption.append(f"The first {_MOST_CATEGORIES} of {len(comparison.benchmarks)} are shown.")
    bars = [charts.Bars(each.heading, ratios_by_benchmark(comparison, each.name)) for each in shown]
    return charts.Chart(
        title or f"{comparison.candidate.name} against {comparison.baseline.name}",
        " ".join(caption),
        "ratio to the baseline",
        [*categories, GEOMETRIC_MEAN] if len(categories) > 1 else categories,
        bars or [charts.Bars("nothing was measured", {})],
    )


def _is_luck(comparison: Comparison, metric: Metric) -> bool:
    mean = comparison.summaries[ALL, metric.name].mean
    return bool(mean and mean.is_luck)


def _chosen(comparison: Comparison, names: Sequence[str]) -> list[Metric]:
    """The measured metrics that have these names, and all that came from a CSV file."""
    return [
        metric
        for metric in measured(comparison)
        if metric.name in names
        or (METRICS.get(metric.name) != metric and metric.family not in (ALLOCATIONS, *OCCASIONAL))
    ]


def _comparison_section(key: str, comparison: Comparison) -> Section:
    chart = chart_picture(key, chart_of(comparison))
    title = comparison_tables.title(comparison)
    notes = [comparison_tables.legend(comparison), *comparison.notes]
    families = {
        family: comparison_tables.ratio_table(
            comparison, metrics, family, with_baseline=_with_baseline(metrics)
        )
        for family in dict.fromkeys(metric.family for metric in comparison.metrics)
        if family not in IN_TOPICS and (metrics := measured(comparison, family))
    }
    headline = _chosen(comparison, _HEADLINE)
    table = comparison_tables.ratio_table(comparison, headline, title, with_baseline=headline[:1])
    summarised = [
        metric
        for metric in comparison.metrics
        if metric.family not in IN_TOPICS
        and (metric.family not in OCCASIONAL or metric in measured(comparison))
    ]
    main = [m for m in summarised if m.family != ALLOCATIONS or m.heading in _MAIN_COUNTERS]
    if len(comparison.benchmarks) > 1:
        summarise = partial(comparison_tables.summary_table, heading="Over all benchmarks")
        above = [table]
    else:
        summarise, above = partial(comparison_tables.metrics_table, heading=title), []
    return Section(
        key,
        f"{comparison.candidate.name} against {comparison.baseline.name}",
        [chart, summarise(comparison, summarised), *families.values(), *notes],
        [*above, summarise(comparison, main), " ".join(notes)],
    )


def _with_baseline(metrics: Sequence[Metric]) -> Sequence[Metric]:
    """The metrics whose baseline figure is shown: all if there is room, or else the first."""
    if metrics[0].family == ALLOCATIONS:
        return []  # Their cells hold both sides.
    return metrics if len(metrics) <= len(_HEADLINE) else metrics[:1]


def _lone_section(side: Samples) -> Section:
    present = {metric for (_, metric), series in side.series.items() if isinstance(series, Series)}
    metrics = [
        metric
        for metric in side.metrics
        if metric.name in (*present, "time") and metric.family not in IN_TOPICS
    ]
    headline = [metric for metric in metrics if metric.name in _HEADLINE]
    return Section(
        side.name,
        side.name,
        [comparison_tables.values_table(side, metrics), *side.notes],
        [comparison_tables.values_table(side, headline), *side.notes],
    )
