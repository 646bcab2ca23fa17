"""Ratios of means, with bootstrap intervals in which a process is the independent unit.

Everything happens on logarithms, so that a geometric mean cannot overflow and swapping the two
sides inverts the interval. The interval is a symmetric studentised bootstrap: plain percentiles
of resampled ratios are too narrow for the ten or so runs that people can afford.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

CONFIDENCE = 0.95
RESAMPLES = 2000
FEWEST_RUNS = 3
"""The fewest runs that give an interval: two say too little about their spread."""

_VALUES_AT_ONCE = 1 << 21
_ROUNDING_ERROR = 1e-12
_EXACT_DIGITS = 4
_FEWEST_DIGITS = 2


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None = None
    high: float | None = None
    """The bounds are None for an exact value, too few runs, or runs that are all equal."""
    exact: bool = False
    placements: int | None = None
    """For a simulated cache event, over how many placements the bounds are the whole range."""

    @property
    def is_luck(self) -> bool:
        """Whether it rests on one placement, and so is not fit to be shown."""
        return self.placements == 1


@dataclass(frozen=True)
class Pair:
    """A baseline's and a candidate's values, one for each process. The counts may differ."""

    baseline: Sequence[float] | Floats
    candidate: Sequence[float] | Floats
    arithmetic: bool = False
    """Whether each side's mean is arithmetic, rather than geometric. Only then may a value be 0."""
    exact: bool = False
    placed: bool = False
    """Whether each value is exact for one placement of code and heap."""


def mean(values: Sequence[float] | Floats, *, arithmetic: bool = False) -> float:
    array = np.sort(np.asarray(values, dtype=np.float64))
    if array[0] == array[-1]:
        return float(array[0])  # A count must not come back from its logarithm with a fraction.
    return float(array.mean() if arithmetic else np.exp(np.log(array).mean()))


def relative_deviation(values: Sequence[float] | Floats) -> float:
    """The standard deviation as a share of the arithmetic mean, which must not be 0."""
    scaled = np.asarray(values) / np.max(values)
    return float(np.std(scaled, ddof=1) / np.mean(scaled)) if len(values) > 1 else 0.0


def ratio(pair: Pair, seed: int = 0) -> Estimate:
    """The candidate's mean over the baseline's."""
    return geometric_mean([pair], seed)


def geometric_mean(pairs: Sequence[Pair], seed: int = 0) -> Estimate:
    """The geometric mean of the pairs' ratios. Processes are resampled; the suite stays fixed."""
    logarithms = [
        math.log(mean(pair.candidate, arithmetic=pair.arithmetic))
        - math.log(mean(pair.baseline, arithmetic=pair.arithmetic))
        for pair in pairs
    ]
    value = math.exp(math.fsum(logarithms) / len(pairs))
    if all(pair.placed for pair in pairs):
        return _with_range(value, pairs)
    measured = [pair for pair in pairs if not pair.exact]
    if not measured:
        return Estimate(value, exact=True)
    if any(min(len(pair.baseline), len(pair.candidate)) < FEWEST_RUNS for pair in measured):
        return Estimate(value)
    margin = _margin(measured, np.random.default_rng(seed)) / len(pairs)
    if not 0 < margin < math.log(np.finfo(np.float32).max):
        return Estimate(value)
    return Estimate(value, value * math.exp(-margin), value * math.exp(margin))


def _with_range(value: float, pairs: Sequence[Pair]) -> Estimate:
    """The mean ratio, with its range over each baseline's placement against each candidate's."""
    placements = min(len(side) for pair in pairs for side in (pair.baseline, pair.candidate))
    if placements == 1:
        return Estimate(value, exact=True, placements=1)
    # A count of 0 stands as 1, so that the range has ends.
    baselines, candidates = (
        np.log(np.maximum([side[:placements] for side in sides], 1)).mean(axis=0)
        for sides in zip(*((pair.baseline, pair.candidate) for pair in pairs), strict=True)
    )
    low, high = candidates.min() - baselines.max(), candidates.max() - baselines.min()
    return Estimate(value, min(value, math.exp(low)), max(value, math.exp(high)), False, placements)


def _margin(pairs: Sequence[Pair], generator: np.random.Generator) -> float:
    """Half the width of the interval on the sum of the ratios' logarithms."""
    variance = 0.0
    errors, variances = np.zeros(RESAMPLES), np.zeros(RESAMPLES)
    for pair in pairs:
        # In an order of their own, so that a side is resampled alike whichever is the baseline.
        for values, sign in sorted([(sorted(pair.baseline), -1), (sorted(pair.candidate), 1)]):
            influences = _influences(np.array(values, dtype=np.float64), pair.arithmetic)
            variance += float(influences.var(ddof=1)) / len(influences)
            means, spreads = _resample(influences, generator)
            errors += sign * means
            variances += spreads
    if variance < _ROUNDING_ERROR**2:
        return 0.0
    studentised = np.abs(errors) / np.sqrt(variances)
    return float(np.quantile(studentised, CONFIDENCE)) * math.sqrt(variance)


def _influences(values: Floats, arithmetic: bool) -> Floats:
    """How far each value pulls the logarithm of the mean. They add up to 0."""
    terms = values / values.mean() if arithmetic else np.log(values)
    return np.asarray(terms - terms.mean())


def _resample(influences: Floats, generator: np.random.Generator) -> tuple[Floats, Floats]:
    """Each resample's mean, and the variance of that mean as the resample itself estimates it."""
    runs = len(influences)
    # Smoothed, because resamples of a few runs would often repeat one value, seem to have no
    # spread, and widen the interval. Silverman's usual factor, 1.06, hides too much skew.
    bandwidth = 0.7 * runs**-0.2 * float(influences.std(ddof=1))
    means, variances = [], []
    batch = max(1, _VALUES_AT_ONCE // runs)
    for done in range(0, RESAMPLES, batch):
        shape = (min(batch, RESAMPLES - done), runs)
        drawn = generator.choice(influences, shape) + generator.normal(0, bandwidth, shape)
        means.append(drawn.mean(axis=1))
        variances.append(drawn.var(axis=1, ddof=1) / runs)
    return np.concatenate(means), np.concatenate(variances)


def supported_digits(estimate: Estimate) -> tuple[str, ...]:
    """The value, and its bounds if it has any, with as many digits as those support.

    The last digit is between a half and a twentieth of the margin, but each number keeps two.
    Bounds are rounded outwards.
    """
    value, low, high = estimate.value, estimate.low, estimate.high
    if low is None or high is None or low == high:
        digits = _EXACT_DIGITS if estimate.exact else _EXACT_DIGITS - 1
        return (_at_place(value, _leading_place(value) + 1 - digits),)
    finest = _leading_place(value) - _EXACT_DIGITS
    place = max(_leading_place((high - low) / 4), finest)

    def rounded(number: float, direction: Callable[[float], int]) -> str:
        own = min(place, _leading_place(number) + 1 - _FEWEST_DIGITS)
        return _at_place(direction(number / 10.0**own) * 10.0**own, own)

    return rounded(value, round), rounded(low, math.floor), rounded(high, math.ceil)


def _leading_place(number: float) -> int:
    return math.floor(math.log10(number)) if number > 0 else 0


def _at_place(number: float, place: int) -> str:
    return f"{round(number, -place):.{max(0, -place)}f}"
