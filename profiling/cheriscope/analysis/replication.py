"""What a repeat of the study found, worked out from its comparisons."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from cheriscope.analysis.comparison import ALL, Comparison
from cheriscope.analysis.statistics import Estimate
from cheriscope.model.profile import SEPARATOR, Profile

CLIFF_ABOVE, CURED_BELOW = 10, 1.3
_LEAST_OVERHEAD = 0.005


@dataclass(frozen=True)
class StageCliff:
    benchmark: str
    ported: Estimate
    frame: Estimate | None

    @property
    def cured(self) -> bool:
        return self.frame is not None and self.frame.value < CURED_BELOW


def cliffs(ported: Comparison, frame: Comparison, metric: str) -> list[StageCliff]:
    """The benchmarks that are over CLIFF_ABOVE at `ported`."""
    ratios = {name: ported.ratio(name, metric) for name in ported.benchmarks}
    return [
        StageCliff(name, ratio, frame.ratio(name, metric))
        for name, ratio in ratios.items()
        if ratio and ratio.value > CLIFF_ABOVE
    ]


def bracketing(ratios: Mapping[str, Estimate | None], wanted: float) -> tuple[str, str] | None:
    """The first two neighbouring settings whose ratios lie on either side of `wanted`."""
    known = [(name, ratio.value) for name, ratio in ratios.items() if ratio]
    for (first, one), (second, other) in pairwise(known):
        if min(one, other) <= wanted <= max(one, other):
            return first, second
    return None


def whole_mean(comparison: Comparison, metric: str) -> Estimate | None:
    """The geometric mean, unless it leaves a benchmark out."""
    summary = comparison.summaries.get((ALL, metric))
    return summary.mean if summary and not summary.left_out else None


def share_removed(before: Estimate, after: Estimate, change: Estimate) -> float | None:
    """How much of an overhead a change took away. None unless both are clear of the noise."""
    lowest = before.value if before.exact else before.low
    is_clear = change.exact or bool(
        change.low and change.high and not change.low <= 1 <= change.high
    )
    if lowest is None or lowest < 1 + _LEAST_OVERHEAD or not is_clear:
        return None
    return max(0, before.value - after.value) / (before.value - 1)


def self_share(profile: Profile, function: str, callers: Sequence[str] = ()) -> float:
    """The share of the cost that is the function's own, in stacks that hold all of `callers`."""
    stacks = ((stack.split(SEPARATOR), cost) for stack, cost in profile.stacks.items())
    own = sum(cost for frames, cost in stacks if frames[-1] == function and {*callers} <= {*frames})
    return own / profile.total if profile.total else 0
