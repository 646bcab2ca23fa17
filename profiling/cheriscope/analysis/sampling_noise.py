"""Whether two sampled costs differ by more than the luck of sampling.

If the true costs are equal, each of a frame's samples falls on either side by a known chance, so
their split is binomial. Its tail is bounded through the likelihood ratio, with the count moved one
sample towards the middle (Zubkov and Serov's inequality), and held to a Bonferroni limit.
"""

import math
from dataclasses import dataclass

FALSE_ALARM_RATE = 0.05
"""The chance of any false difference at all among the comparisons."""


@dataclass(frozen=True)
class NoiseTest:
    grains: tuple[float, float]
    """The cost that one sample stands for, before and after."""
    limit: float
    """The log-likelihood ratio that a real difference exceeds."""

    @classmethod
    def among(cls, comparisons: int, grains: tuple[float, float]) -> "NoiseTest":
        allowed = FALSE_ALARM_RATE / max(comparisons, 1)
        low, high = 0.0, 100.0
        while high - low > 1e-9:
            middle = (low + high) / 2
            low, high = (middle, high) if math.erfc(math.sqrt(middle)) > allowed else (low, middle)
        return cls(grains, round(high, 6))

    def exceeded_by(self, before: float, after: float) -> bool:
        old, new = before / self.grains[0], after / self.grains[1]
        samples = old + new
        expected = samples * self.grains[0] / sum(self.grains)
        excess = abs(new - expected) - 1
        if excess <= 0:
            return False
        shift = math.copysign(excess, new - expected)
        return (
            _log_likelihood_term(expected, shift) + _log_likelihood_term(samples - expected, -shift)
            > self.limit
        )


def _log_likelihood_term(expected: float, shift: float) -> float:
    seen = expected + shift
    return seen * math.log1p(shift / expected) if expected > 0 and shift / expected > -1 else 0.0
