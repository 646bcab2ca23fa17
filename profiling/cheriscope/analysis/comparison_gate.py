"""Whether a comparison of benchmarks is a regression that should stop a pull request."""

from cheriscope.analysis.comparison import ZERO, Comparison, Entry
from cheriscope.errors import InputError
from cheriscope.model.metrics import METRICS, Metric
from cheriscope.model.samples import Series

_GATED = ("time", "instructions", "cycles")
"""Of a run folder's metrics. Every column that is compared from a file is gated."""
_ROUNDING = 1e-9


def regressions(comparison: Comparison, limit_percent: float, *, from_files: bool) -> list[str]:
    """Each figure that got worse by more than the limit, beyond noise, or that went missing."""
    metrics = {m.name: m for m in comparison.metrics if from_files or m == METRICS.get(m.name)}
    gated = {
        (benchmark, metrics[name]): entry
        for (benchmark, name), entry in comparison.entries.items()
        if name in metrics
        and (from_files or name in _GATED)
        and isinstance(comparison.baseline.series.get((benchmark, name)), Series)
    }
    if not any(entry.candidate is not None for entry in gated.values()):
        raise InputError("--fail-above: the two sides have no figure in common")
    return [
        f"{metric.heading} of {benchmark} in {comparison.candidate.name} {worsening}"
        for (benchmark, metric), entry in gated.items()
        if (worsening := _worsening(entry, metric, limit_percent))
    ]


def _worsening(entry: Entry, metric: Metric, limit_percent: float) -> str | None:
    if entry.ratio is None:
        if entry.status != ZERO and entry.candidate is None:
            return f"is missing ({entry.status})"
        lower, higher = (entry.baseline or 0, entry.candidate or 0)[
            :: -1 if metric.higher_is_better else 1
        ]
        return "got worse, from or to 0" if higher > lower else None
    value, low, high = entry.ratio.value, entry.ratio.low, entry.ratio.high
    percent = 100 * ((1 / value if metric.higher_is_better else value) - 1)
    may_be_noise = low is not None and high is not None and low <= 1 <= high
    if may_be_noise or percent <= limit_percent + _ROUNDING:
        return None
    return f"is {percent:.4g}% worse, above the limit of {limit_percent:g}%"
