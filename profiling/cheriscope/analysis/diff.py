"""Compares two profiles: what changed, by how much, and whether that is more than noise."""

import math
import operator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Literal

from cheriscope.analysis.function_costs import function_costs
from cheriscope.analysis.sampling_noise import NoiseTest
from cheriscope.analysis.stack_rewrites import without_accidents, without_clones
from cheriscope.analysis.stack_table import StackTable, as_fraction, tabulate
from cheriscope.errors import InputError
from cheriscope.model.profile import Count, Profile

Basis = Literal["self", "total"]

_NOTABLY_LARGER = 1.1
# Counts this varied that are all multiples of the smallest were multiplied by a sampling period.
_WEIGHTED_DISTINCT_COUNTS = 12
_WEIGHTED_SMALLEST_PERIOD = 1000


@dataclass(frozen=True)
class CostChange:
    before: Count
    after: Count
    difference: Count
    significant: bool
    """Whether the difference is neither zero nor within sampling noise."""

    @property
    def ratio(self) -> float | None:
        return self.after / self.before if self.before else None


@dataclass(frozen=True)
class FunctionChange:
    name: str
    own: CostChange
    """The change in self cost."""
    total: CostChange

    def on(self, basis: Basis) -> CostChange:
        return self.own if basis == "self" else self.total


@dataclass(frozen=True)
class ProfileDiff:
    before: Profile
    after: Profile
    names: tuple[str, str]
    table: StackTable
    """Both sides in the same unit, with clones matched."""
    unit: str
    normalised: bool
    grains: tuple[float, float] | None
    """The cost that one sample stands for on each side, or None for exact counts."""
    warnings: list[str]
    """Reasons to doubt the comparison."""
    notes: list[str]
    """Remarks on how the comparison was made, such as any scaling."""

    @property
    def label(self) -> str | None:
        return _merged_text(self.before.label, self.after.label)

    @property
    def event(self) -> str | None:
        return _merged_text(self.before.event, self.after.event)

    @cached_property
    def total(self) -> CostChange:
        return self.change(*self.table.totals, noise=self._noise_among(1))

    @cached_property
    def frame_noise(self) -> NoiseTest | None:
        """The noise test for frames. However merged, they have under two distinct costs a stack."""
        return self._noise_among(2 * len(self.table.stacks))

    @cached_property
    def functions(self) -> list[FunctionChange]:
        """Every function, in order of name."""
        costs = function_costs(self.table)
        noise = self._noise_among(2 * len(costs))
        return [
            FunctionChange(
                name, self.change(*cost.own, noise=noise), self.change(*cost.total, noise=noise)
            )
            for name, cost in costs.items()
        ]

    def ranked(self, by: Basis = "self") -> list[FunctionChange]:
        """Every function: significant differences first, and the largest first."""

        def rank(function: FunctionChange) -> tuple[bool, Count, Count]:
            change = function.on(by)
            tie = abs(function.own.difference) + abs(function.total.difference)
            return not change.significant, -abs(change.difference), -tie

        return sorted(self.functions, key=rank)

    def change(self, *units: int, noise: NoiseTest | None) -> CostChange:
        """Make a CostChange from the costs before and after, given in the table's units."""
        old, new = units[:2]
        before, after = self.table.cost(old), self.table.cost(new)
        significant = old != new and (noise is None or noise.exceeded_by(before, after))
        return CostChange(before, after, self.table.cost(new - old), significant)

    def as_profiles(self) -> tuple[Profile, Profile]:
        """Both sides as they were compared: scaled, and with clones matched."""
        before, after = (
            replace(
                side,
                stacks=dict(zip(self.table.stacks, map(self.table.cost, column), strict=True)),
                exact=self.grains is None,
                period=side.period if self.before.period == self.after.period else None,
                sample_weight=None if grain == 1 else grain,
            )
            for side, column, grain in zip(
                (self.before, self.after), self.table.columns, self.grains or (1, 1), strict=True
            )
        )
        return before, after

    def _noise_among(self, comparisons: int) -> NoiseTest | None:
        return None if self.grains is None else NoiseTest.among(comparisons, self.grains)


def compare_profiles(
    before: Profile,
    after: Profile,
    *,
    names: tuple[str, str] = ("before", "after"),
    normalise: bool = False,
    exact: bool | None = None,
    sample_weight: Count | None = None,
    match_clones: bool = True,
    force: bool = False,
) -> ProfileDiff:
    """Compare two profiles. `force` allows unlike ones, with a warning.

    `normalise` scales `before` to the total of `after`. `exact` and `sample_weight` override what
    the profiles say of themselves.
    """
    sides = (before, after)
    table = tabulate(before.stacks, after.stacks)
    for name, total in zip(names, table.totals, strict=True):
        if not total:
            raise InputError(f"{name}: holds no cost to compare")
    warnings = _check_alike(before, after, names, normalise, force)
    notes = []

    factors = [Fraction(1), Fraction(1)]
    unit = unit_of(after if after.exact is not None or before.exact is None else before)
    old_period, new_period = map(_events_per_count, sides)
    if old_period and new_period and old_period != new_period:
        factors = [as_fraction(old_period), as_fraction(new_period)]
        unit = after.event or before.event or "events"
        notes.append("The sampling periods differ, so samples were converted to events.")
    if normalise:
        scale = table.totals[1] * factors[1] / (table.totals[0] * factors[0])
        factors[0] *= scale
        notes.append(f"Normalised: every cost of {names[0]} is multiplied by {float(scale):.6g}.")
    elif not (before.label and after.label):  # Labelled runs are ours, and did the same work.
        smaller, larger = sorted(map(operator.mul, table.totals, factors))
        if larger > smaller * _NOTABLY_LARGER:
            notes.append("The totals differ; if the runs did unequal work, give --normalise.")

    if exact is None and not sample_weight:
        declared = {side.exact for side in sides} - {None}
        exact = all(declared) if declared else table.divisor != 1
        if not declared and not exact:
            notes.append("The counts are taken for samples; if they are exact, give --exact.")
    grains = None
    if not exact:
        weights = [sample_weight or _sample_weight(side) for side in sides]
        grains = (weights[0] * float(factors[0]), weights[1] * float(factors[1]))
        if max(weights) > 1 and before.sample_weight is after.sample_weight is None:
            notes.append(f"The noise test takes one sample to have added {max(weights):,.6g}.")
            unit = "counts" if unit == "samples" else unit

    if match_clones:
        table = table.rewritten(without_clones)
    if factors != [1, 1]:
        table = table.scaled(factors)
    if exact and unit == "samples" and before.exact is after.exact is None:
        unit = "counts"
    found = ProfileDiff(before, after, names, table, unit, normalise, grains, warnings, notes)
    # There are far fewer names than stacks to look through.
    if match_clones and any(without_accidents(f.name) != f.name for f in found.functions):
        notes.append("Addresses and hashes were dropped from names, since they vary by chance.")
        return replace(found, table=table.rewritten(without_accidents))
    return found


def unit_of(profile: Profile) -> str:
    whole = profile.exact is False or isinstance(profile.total, int)
    are_samples = whole and not profile.exact and profile.sample_weight is None
    return "samples" if are_samples else profile.event or "counts"


def _merged_text(one: str | None, other: str | None) -> str | None:
    if one == other:
        return one
    return f"{one} against {other}" if one and other else f"{one or other} (stated by one side)"


def _events_per_count(profile: Profile) -> Count | None:
    return 1 if profile.exact else profile.period


def _sample_weight(profile: Profile) -> Count:
    """The count that one sample added: 1, unless a collapser weighted it by a fixed period."""
    if profile.sample_weight:
        return profile.sample_weight
    counts = set(profile.stacks.values()) - {0}
    smallest = min(counts)
    weighted = (
        not profile.exact
        and len(counts) >= _WEIGHTED_DISTINCT_COUNTS
        and smallest >= _WEIGHTED_SMALLEST_PERIOD
        and not any(math.fmod(count, smallest) for count in counts)
    )
    return int(smallest) if weighted else 1


def _check_alike(
    before: Profile, after: Profile, names: tuple[str, str], normalise: bool, force: bool
) -> list[str]:
    conflicts, doubts = [], []
    for noun, old, new in (
        ("event", before.event, after.event),
        ("origin", before.label, after.label),
    ):
        if old and new and old != new:
            conflicts.append(f"different {noun}s: {names[0]} is {old!r} and {names[1]} is {new!r}")
        elif old != new:
            stated, silent = names if old else names[::-1]
            doubts.append(f"{silent} does not state its {noun}; that of {stated} is {old or new!r}")
    if (_events_per_count(before) is None) != (_events_per_count(after) is None) and not normalise:
        if {before.exact, after.exact} == {True, False}:
            conflicts.append(
                f"of {names[0]} and {names[1]}, one has exact counts and one has samples of an "
                "unknown period, so only their shares compare (--normalise)"
            )
        elif before.exact is after.exact is False:
            doubts.append(f"only one of {names[0]} and {names[1]} states its sampling period")
    if conflicts and not force:
        raise InputError(f"{conflicts[0]}; --force compares them anyway")
    return conflicts + doubts
