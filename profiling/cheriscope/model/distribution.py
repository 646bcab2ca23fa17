"""How the values of one quantity are spread: latencies, pauses or rates."""

import math
import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import Annotated

from msgspec import Meta

Amount = Annotated[float, Meta(ge=0, le=sys.float_info.max)]
"""A finite number of 0 or more. A stored one is checked when it is read."""

PERMILLES = (500, 900, 990, 999)
"""The percentiles that are reported, in thousandths."""
FENCE_RANGES = 1.5
"""Tukey's rule: an outlier is more than this many interquartile ranges beyond a quartile."""

_PERMILLE = 1000


def percentile_name(permille: int) -> str:
    return f"p{permille / 10:g}"


@dataclass(frozen=True)
class Box:
    lowest: float
    lower_quartile: float
    median: float
    upper_quartile: float
    highest: float
    outliers: int
    lowest_kept: float
    highest_kept: float
    kept_mean: float
    kept_deviation: float | None
    """These four leave out the outliers. The deviation is the sample's, and needs two values."""


class Distribution:
    def __init__(self, counts: Iterable[tuple[float, int]]) -> None:
        """Make one from pairs of a value and the number of times that it occurred."""
        merged: Counter[float] = Counter()
        for value, count in counts:
            merged[value] += count
        self.counts = sorted((+merged).items())
        self._ranks = list(accumulate(count for _, count in self.counts))

    @classmethod
    def of(cls, values: Iterable[float]) -> "Distribution":
        return cls(Counter(values).items())

    def __len__(self) -> int:
        return self._ranks[-1] if self._ranks else 0

    def at_rank(self, rank: int) -> float:
        """The value at this rank, counting from 1 for the smallest."""
        return self.counts[bisect_left(self._ranks, rank)][0]

    def percentile(self, permille: int) -> float | None:
        """The nearest-rank percentile, or None unless at least one value lies beyond it."""
        rank = self._nearest_rank(permille)
        return self.at_rank(rank) if 0 < rank < len(self) else None

    def box(self) -> Box:
        """The figures of a box plot. The distribution must not be empty."""
        lower, median, upper = (self.at_rank(self._nearest_rank(p)) for p in (250, 500, 750))
        reach = FENCE_RANGES * (upper - lower)
        kept = [(value, n) for value, n in self.counts if lower - reach <= value <= upper + reach]
        size = sum(n for _, n in kept)
        mean = math.fsum(value * n for value, n in kept) / size
        squares = math.fsum((value - mean) ** 2 * n for value, n in kept)
        return Box(
            *(self.counts[0][0], lower, median, upper, self.counts[-1][0]),
            outliers=len(self) - size,
            lowest_kept=kept[0][0],
            highest_kept=kept[-1][0],
            kept_mean=mean,
            kept_deviation=math.sqrt(squares / (size - 1)) if size > 1 else None,
        )

    def _nearest_rank(self, permille: int) -> int:
        return -(-len(self) * permille // _PERMILLE)
