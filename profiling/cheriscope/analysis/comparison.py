"""Compares two sets of samples: a ratio for each benchmark and metric, and their summaries."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from cheriscope.analysis import statistics
from cheriscope.analysis.statistics import Estimate, Pair
from cheriscope.model.metrics import ALLOCATIONS, IN_TOPICS, OCCASIONAL, Metric
from cheriscope.model.samples import Absence, Key, Samples, Series
from cheriscope.model.status import OK

ALL, TUNING, HELD_OUT = "all", "tuning", "held out"
ONE_SIDED, ZERO = "one side only", "zero"

ENOUGH_RUNS = 5
UNSTABLE_DEVIATION = 0.1
_NAMES_SHOWN = 8


@dataclass(frozen=True)
class Entry:
    """One benchmark's figures for one metric."""

    baseline: float | None
    candidate: float | None
    """Each side's mean."""
    runs: tuple[int, int]
    status: str = OK
    """Anything but OK says why there is no ratio."""
    ratio: Estimate | None = None
    pair: Pair | None = None
    per_thousand: tuple[float, float] | None = None
    """For a simulated cache event, each side's mean for every thousand of its instructions."""


@dataclass(frozen=True)
class Summary:
    """One metric over several benchmarks."""

    mean: Estimate | None
    included: list[str]
    left_out: list[str]
    best: str | None
    worst: str | None
    """The benchmarks with the lowest ratio and the highest; for a rate, the other way round."""
    per_thousand: tuple[float, float] | None = None
    """The arithmetic mean of the entries' own."""


@dataclass
class Comparison:
    baseline: Samples
    candidate: Samples
    benchmarks: list[str]
    metrics: list[Metric]
    arithmetic: bool
    entries: dict[Key, Entry] = field(default_factory=dict)
    summaries: dict[Key, Summary] = field(default_factory=dict)
    """By group (ALL, TUNING or HELD_OUT) and metric. Only measured metrics have one."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        return " against ".join(dict.fromkeys([self.candidate.label, self.baseline.label]))

    @property
    def groups(self) -> list[str]:
        return list(dict.fromkeys(group for group, _ in self.summaries))

    def ratio(self, benchmark: str, metric: str) -> Estimate | None:
        entry = self.entries.get((benchmark, metric))
        return entry.ratio if entry else None


def compare(
    baseline: Samples, candidate: Samples, *, arithmetic: bool = False, seed: int = 0
) -> Comparison:
    """Ratios of geometric means, or of arithmetic ones if asked or where a metric has a zero."""
    comparison = Comparison(
        baseline,
        candidate,
        list(dict.fromkeys([*baseline.benchmarks, *candidate.benchmarks])),
        list({metric.name: metric for metric in [*baseline.metrics, *candidate.metrics]}.values()),
        arithmetic,
        notes=list(dict.fromkeys([*baseline.notes, *candidate.notes])),
        warnings=list(dict.fromkeys([*baseline.warnings, *candidate.warnings])),
    )
    for metric in comparison.metrics:
        _compare_metric(comparison, metric, seed)
    comparison.notes += _absence_notes(baseline, candidate)
    comparison.warnings += _warnings(comparison)
    return comparison


def mean_of(series: Series | Absence | None, arithmetic: bool = False) -> float | None:
    if not isinstance(series, Series):
        return None
    return statistics.mean(series.values, arithmetic=arithmetic or 0 in series.values)


def listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - _NAMES_SHOWN} more" if len(distinct) > _NAMES_SHOWN else ""
    return ", ".join(distinct[:_NAMES_SHOWN]) + more


def _compare_metric(comparison: Comparison, metric: Metric, seed: int) -> None:
    arithmetic = comparison.arithmetic or metric.family in IN_TOPICS  # Zeros are usual there.
    sides = {
        name: [
            side.series.get((name, metric.name))
            for side in (comparison.baseline, comparison.candidate)
        ]
        for name in comparison.benchmarks
    }
    present = [each for pair in sides.values() for each in pair if isinstance(each, Series)]
    if not arithmetic and any(0 in series.values and any(series.values) for series in present):
        arithmetic = True
        comparison.notes.append(f"{metric.heading} has zeros, so its means are arithmetic.")
    entries = {
        name: _entry(baseline, candidate, arithmetic, seed)
        for name, (baseline, candidate) in sides.items()
        if _applies(metric, baseline) or _applies(metric, candidate)
    }
    if any(series.placed for series in present):
        entries = {name: _per_thousand(comparison, name, entry) for name, entry in entries.items()}
    comparison.entries.update({(name, metric.name): entry for name, entry in entries.items()})
    held_out = comparison.baseline.held_out | comparison.candidate.held_out
    groups = {ALL: list(entries)}
    if 1 < len(held_out) < len(comparison.benchmarks) - 1 and metric.family not in OCCASIONAL:
        groups[TUNING] = [name for name in entries if name not in held_out]
        groups[HELD_OUT] = [name for name in entries if name in held_out]
    for group, names in groups.items():
        if names:
            summary = _summary({name: entries[name] for name in names}, metric, seed)
            comparison.summaries[group, metric.name] = summary


def _per_thousand(comparison: Comparison, benchmark: str, entry: Entry) -> Entry:
    sides = (comparison.baseline, comparison.candidate)
    before, after = (mean_of(side.series.get((benchmark, "instructions"))) for side in sides)
    if entry.baseline is None or entry.candidate is None or not (before and after):
        return entry
    rates = (1000 * entry.baseline / before, 1000 * entry.candidate / after)
    return replace(entry, per_thousand=rates)


def _applies(metric: Metric, series: Series | Absence | None) -> bool:
    # Few workloads report latencies and the like, so a failure does not mean that any are missing.
    return isinstance(series, Series) if metric.family in OCCASIONAL else series is not None


def _entry(
    baseline: Series | Absence | None,
    candidate: Series | Absence | None,
    arithmetic: bool,
    seed: int,
) -> Entry:
    means = mean_of(baseline, arithmetic), mean_of(candidate, arithmetic)
    runs = _runs(baseline), _runs(candidate)
    if not (isinstance(baseline, Series) and isinstance(candidate, Series)):
        statuses = [each.status for each in (candidate, baseline) if isinstance(each, Absence)]
        return Entry(*means, runs, statuses[0] if statuses else ONE_SIDED)
    if 0 in means:
        return Entry(*means, runs, ZERO)
    exact, placed = baseline.exact and candidate.exact, baseline.placed and candidate.placed
    pair = Pair(baseline.values, candidate.values, arithmetic, exact, placed)
    return Entry(*means, runs, OK, statistics.ratio(pair, seed), pair)


def _runs(series: Series | Absence | None) -> int:
    return len(series.values) if isinstance(series, Series) else 0


def _summary(entries: dict[str, Entry], metric: Metric, seed: int) -> Summary:
    ratios = {name: entry.ratio.value for name, entry in entries.items() if entry.ratio}
    pairs = [entry.pair for _, entry in sorted(entries.items()) if entry.pair]
    best, worst = (max, min) if metric.higher_is_better else (min, max)
    rates = [entry.per_thousand for entry in entries.values() if entry.per_thousand]
    return Summary(
        statistics.geometric_mean(pairs, seed) if pairs else None,
        list(ratios),
        [name for name in entries if name not in ratios],
        best(sorted(ratios), key=ratios.__getitem__, default=None),
        worst(sorted(ratios), key=ratios.__getitem__, default=None),
        (fmean(each[0] for each in rates), fmean(each[1] for each in rates)) if rates else None,
    )


def _absence_notes(*sides: Samples) -> list[str]:
    benchmarks: dict[tuple[str, Absence], list[str]] = {}
    for side in sides:
        for (benchmark, _), series in side.series.items():
            if isinstance(series, Absence):
                benchmarks.setdefault((side.name, series), []).append(benchmark)
    return [
        f"{listed(names)} in {side}: {absence.status}"
        + (f" ({absence.reason})." if absence.reason else ".")
        for (side, absence), names in benchmarks.items()
    ]


def _warnings(comparison: Comparison) -> list[str]:
    warnings = []
    if comparison.baseline.label != comparison.candidate.label:
        warnings.append(f"this compares figures of different origin: {comparison.label}")
    # Some figures depend on what happened: no collection, no live bytes and no pauses.
    expected = {m.name for m in comparison.metrics if m.family not in (ALLOCATIONS, *IN_TOPICS)}
    entries = comparison.entries.items()
    if lone := [name for (name, of), e in entries if e.status == ONE_SIDED and of in expected]:
        warnings.append(f"only one side has some or all figures for {listed(lone)}")
    return warnings


def noise_warnings(
    comparisons: Sequence[Comparison], ignored_metrics: Container[str] = ()
) -> list[str]:
    """Warnings of runs that are too few or unstable, given once for all the comparisons."""
    measured = [
        (benchmark, metric, side)
        for comparison in comparisons
        for metric in comparison.metrics
        for benchmark in comparison.benchmarks
        if (entry := comparison.entries.get((benchmark, metric.name)))
        and entry.pair
        and not entry.pair.exact
        and not (comparison.baseline.summarised or comparison.candidate.summarised)
        and metric.name not in ignored_metrics
        for side in (entry.pair.baseline, entry.pair.candidate)
    ]
    warnings = []
    if few := [(len(side), name) for name, _, side in measured if len(side) < ENOUGH_RUNS]:
        warnings.append(
            f"too few runs ({min(few)[0]}) of {listed(name for _, name in few)}: an interval needs"
            f" {statistics.FEWEST_RUNS} a side, and a trustworthy one {ENOUGH_RUNS}"
        )
    unstable: dict[str, list[tuple[float, str]]] = {}
    for benchmark, metric, side in measured:
        deviation = statistics.relative_deviation(side)
        if deviation > UNSTABLE_DEVIATION and metric.family not in OCCASIONAL:
            unstable.setdefault(metric.heading, []).append((deviation, benchmark))
    return warnings + [
        f"{heading} is unstable for {listed(name for _, name in found)}: the standard deviation is"
        f" up to {max(found)[0]:.0%} of the mean; quieten the machine"
        for heading, found in unstable.items()
    ]
