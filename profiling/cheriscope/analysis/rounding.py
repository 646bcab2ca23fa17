"""Makes fractional costs whole, for the tools that read no others."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate, count, pairwise

from cheriscope.analysis.stack_table import as_fraction
from cheriscope.model.profile import Count, Profile

_MOST_MOVED = 0.001
"""Rounding may move this share of the total between stacks. Else the costs are scaled up first."""
_FINE_PERIOD = 1 / _MOST_MOVED


def in_whole_numbers(columns: Sequence[Profile]) -> tuple[list[Profile], int]:
    """The profiles with whole costs, and the power of ten that they were multiplied by."""
    if all(isinstance(each.total, int) for each in columns):
        return [*columns], 1
    if all(each.period and each.exact is False and each.period >= _FINE_PERIOD for each in columns):
        return list(map(_in_events, columns)), 1
    scale = next(
        scale
        for scale in (10**power for power in count())
        if all(_moved(each, scale) <= _MOST_MOVED * scale * each.total for each in columns)
    )
    return [_rounded(each, scale) for each in columns], scale


def _in_events(profile: Profile) -> Profile:
    """Fractions of a sample come from a period that varied, and so are whole numbers of events."""
    period = profile.period or 1
    stacks = {stack: round(count * period) for stack, count in profile.stacks.items()}
    weight = period * (profile.sample_weight or 1)
    return replace(profile, stacks={**stacks}, period=1, sample_weight=weight)


def _costs(profile: Profile, scale: int) -> dict[str, Count]:
    """Rounding the running sum, not each cost, keeps the total."""
    stacks = sorted(profile.stacks)
    sums = accumulate(
        (as_fraction(profile.stacks[stack]) * scale for stack in stacks), initial=Fraction(0)
    )
    steps = pairwise(round(each) for each in sums)
    return {stack: after - before for stack, (before, after) in zip(stacks, steps, strict=True)}


def _moved(profile: Profile, scale: int) -> float:
    return sum(
        abs(n - scale * profile.stacks[stack]) for stack, n in _costs(profile, scale).items()
    )


def _rounded(profile: Profile, scale: int) -> Profile:
    whole = replace(profile, stacks=_costs(profile, scale))
    if scale == 1:
        return whole
    if profile.exact:
        return replace(whole, event=f"{profile.event or 'counts'} x {scale}")
    period = profile.period and profile.period / scale
    return replace(whole, period=period, sample_weight=scale * (profile.sample_weight or 1))
