"""What a set of comparisons found, in a few sentences and one table."""

from collections.abc import Mapping, Sequence

from cheriscope.analysis.comparison import ALL, Comparison, listed
from cheriscope.analysis.statistics import CONFIDENCE
from cheriscope.model.metrics import METRICS, Metric
from cheriscope.model.modes import is_hybrid, is_other
from cheriscope.model.platform import HOST_MODEL
from cheriscope.model.samples import Samples
from cheriscope.render import comparison_tables as render
from cheriscope.render.opening import Opening
from cheriscope.render.tables import Cell, Column, Table, Value

_SPOKEN = ("instructions", "time")
_TABLED = ("time", "instructions", "cycles", "peak_memory")
_MOST_SPOKEN, _MOST_TABLED = 2, 4


def comparison_opening(
    comparisons: Sequence[Comparison],
    alone: Sequence[Samples],
    stock: str | None,
    failures: Sequence[str],
    estimates: Mapping[str, float],
) -> Opening:
    """`estimates` has Morello's estimated instruction ratio, by the candidate's name."""
    remarks = [
        f"failed: {each}" + f" (and {len(failures) - 1} more)" * bool(failures[1:])
        for each in failures[:1]
    ]
    sides = [*alone, *(side for each in comparisons for side in (each.baseline, each.candidate))]
    remarks += dict.fromkeys(remark for side in sides for remark in side.remarks)
    if not comparisons:
        side = alone[0]
        verdict = f"{side.name} was measured alone, with nothing to compare it with"
        metrics = [each for each in side.metrics if each.name in _TABLED]
        return Opening(
            verdict, remarks, table=render.values_table(side, metrics), standing=side.caveat
        )
    main = [each for each in comparisons if each.baseline.name != stock] or [*comparisons]
    first, *others = main
    beside = [each for each in others if is_other(each.baseline.name)]
    spoken = [each for each in beside if each.candidate.name == first.candidate.name]
    remarks += [f"and {_sentence(each)}" for each in (spoken if others[1:] else others)]
    if first.candidate.name in estimates:
        ratio = estimates[first.candidate.name]
        remarks.append(
            f"on Morello we estimate {ratio:.2f}x the instructions for {first.candidate.name}"
        )
    remarks += [
        f"apart from that, our optimisations bring hybrid to {ratios} of stock MicroPython"
        for each in comparisons
        if each not in main and is_hybrid(each.candidate.name) and (ratios := _ratios(each))
    ]
    table = _by_comparison(main, estimates) if others else _by_benchmark(first)
    return Opening(_sentence(first), remarks, table=table, standing=_standing(first))


def _metrics(comparison: Comparison, names: Sequence[str]) -> list[Metric]:
    """Those of a run folder that have these names, or else a file's own columns."""
    measured = render.measured(comparison)
    known = [each for name in names for each in measured if each == METRICS[name]]
    return known or measured


def _ratios(comparison: Comparison) -> str:
    """Such as "1.05x [1.02, 1.08] the time"."""
    summaries = (
        (metric, comparison.summaries[ALL, metric.name])
        for metric in _metrics(comparison, _SPOKEN)[:_MOST_SPOKEN]
    )
    return " and ".join(
        f"{render.ratio_text(summary.mean)} the {metric.heading}"
        + " (higher is better)" * metric.rate
        for metric, summary in summaries
        if summary.mean
    )


def _sentence(comparison: Comparison) -> str:
    candidate, baseline = comparison.candidate.name, comparison.baseline.name
    if not (ratios := _ratios(comparison)):
        return f"{candidate} and {baseline} have no figure in common"
    spoken = _metrics(comparison, _SPOKEN)[:_MOST_SPOKEN]
    summaries = {each.heading: comparison.summaries[ALL, each.name] for each in spoken}
    included, planned = (
        min(len(s.included) for s in summaries.values() if s.mean),
        len(comparison.benchmarks),
    )
    scope = f"over {included}{f' of {planned}' * (included < planned)} benchmarks"
    sampled = {name: s.mean for name, s in summaries.items() if s.mean and not s.mean.exact}
    unsure = [name for name, mean in sampled.items() if mean.low is None]
    doubtful = [
        name
        for name, mean in sampled.items()
        if mean.low is not None and mean.low <= 1 <= (mean.high or 1)
    ]
    return (
        f"{candidate} has {ratios} of {baseline}"
        + (f", {scope}" if planned > 1 else f" on {comparison.benchmarks[0]}")
        + f"; the difference in {listed(doubtful)} may be noise" * bool(doubtful)
        + f"; there is no interval for {listed(unsure)}" * bool(unsure)
    )


def _by_benchmark(comparison: Comparison) -> Table:
    metrics = _metrics(comparison, _TABLED)[:_MOST_TABLED]
    title = render.title(comparison)
    if len(comparison.benchmarks) == 1:
        return render.metrics_table(comparison, metrics, title)
    return render.ratio_table(comparison, metrics, title, with_baseline=metrics[:1])


def _by_comparison(comparisons: Sequence[Comparison], estimates: Mapping[str, float]) -> Table:
    metrics = _metrics(comparisons[0], _TABLED)[:_MOST_TABLED]
    columns = [Column("candidate"), Column("against"), *(Column(m.heading, "{}") for m in metrics)]
    columns += [Column("Morello, estimated", "{:.3f}x")] * bool(estimates)
    rows: list[list[Value | Cell]] = [
        [
            each.candidate.name,
            each.baseline.name,
            *(render.mean_cell(each.summaries.get((ALL, m.name))) for m in metrics),
            *[estimates.get(each.candidate.name, "")] * bool(estimates),
        ]
        for each in comparisons
    ]
    return Table(columns, rows, f"Geometric means: {comparisons[0].label}")


def _standing(comparison: Comparison) -> str:
    unreal = " (not Morello)" if comparison.label == HOST_MODEL else ""
    return f"Figures: {comparison.label}{unreal}. Brackets hold {CONFIDENCE:.0%} intervals."
