"""The stacks of some profiles in sorted order, with their costs as whole numbers.

Sorting puts the stacks under any frame next to each other, so a frame's cost is a difference of two
running sums and most stacks are never split. Whole numbers keep those differences exact.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, filterfalse, repeat

from cheriscope.model.profile import SEPARATOR, Count

Stacks = Mapping[str, Count]

PAST_SEPARATOR = chr(ord(SEPARATOR) + 1)
"""`path + PAST_SEPARATOR` sorts just after every stack under `path`."""


@dataclass(frozen=True)
class StackTable:
    stacks: list[str]
    columns: list[list[int]]
    """A column of costs for each profile, in units of 1 / `divisor`."""
    divisor: int = 1

    @cached_property
    def running_sums(self) -> list[list[int]]:
        return [list(accumulate(column, initial=0)) for column in self.columns]

    @property
    def totals(self) -> list[int]:
        return [sums[-1] for sums in self.running_sums]

    def cost(self, units: int) -> Count:
        whole, rest = divmod(units, self.divisor)
        return units / self.divisor if rest else whole

    def scaled(self, factors: Sequence[Fraction]) -> "StackTable":
        """Each column multiplied by its factor, with nothing rounded."""
        common = math.lcm(*(factor.denominator for factor in factors))
        multipliers = [int(factor * common) for factor in factors]
        columns = [
            column if multiplier == 1 else [units * multiplier for units in column]
            for column, multiplier in zip(self.columns, multipliers, strict=True)
        ]
        return StackTable(self.stacks, columns, self.divisor * common)

    def rewritten(self, rewrite: Callable[[str], str]) -> "StackTable":
        """Each stack replaced by `rewrite(stack)`, adding up those that become the same."""
        renamed = list(map(rewrite, self.stacks))
        if renamed == self.stacks:
            return self
        stacks: list[str] = []
        columns: list[list[int]] = [[] for _ in self.columns]
        pairs = list(zip(self.columns, columns, strict=True))
        for row in sorted(range(len(renamed)), key=renamed.__getitem__):
            if stacks and stacks[-1] == renamed[row]:
                for old, new in pairs:
                    new[-1] += old[row]
            else:
                stacks.append(renamed[row])
                for old, new in pairs:
                    new.append(old[row])
        return StackTable(stacks, columns, self.divisor)


def tabulate(*sides: Stacks) -> StackTable:
    stacks = list(sides[0])
    for side in sides[1:]:
        stacks += filterfalse(sides[0].__contains__, side)
    stacks = sorted(set(stacks) if len(sides) > 2 else stacks)
    counts = [_in_order(side, stacks) for side in sides]
    if all(isinstance(sum(column), int) for column in counts):
        return StackTable(stacks, counts)  # type: ignore[arg-type]
    exact = {count: as_fraction(count) for count in set[Count]().union(*counts)}
    divisor = math.lcm(*(fraction.denominator for fraction in exact.values()))
    units = {count: int(fraction * divisor) for count, fraction in exact.items()}
    return StackTable(stacks, [[units[count] for count in column] for column in counts], divisor)


def _in_order(counts: Stacks, stacks: list[str]) -> list[Count]:
    if list(counts) == stacks:  # Most files are sorted, and a look-up misses the cache.
        return list(counts.values())
    return list(map(counts.get, stacks, repeat(0)))


def as_fraction(count: Count) -> Fraction:
    """Convert a count to the decimal that it was read from, so that 0.1 is exactly a tenth."""
    return Fraction(count if isinstance(count, int) else f"{count:.15g}")
