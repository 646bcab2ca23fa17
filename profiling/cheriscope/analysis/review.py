"""What a change did to each workload in each mode, and which function and line did it."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from cheriscope.analysis.diff import ProfileDiff, compare_profiles
from cheriscope.analysis.stack_rewrites import without_clones
from cheriscope.model.manifest import Manifest
from cheriscope.model.modes import BASELINE_MODE
from cheriscope.model.profile import SEPARATOR, Count, Profile
from cheriscope.model.profile_run import ProfileRun
from cheriscope.model.review import AFTER, BEFORE, ChangedLine, CodeChange, LineCode, ReviewPlan

SMALLEST_CHANGE = 0.0005
"""A smaller share of the total would print as 0.0%, and counts as unchanged."""

_NOISE_DEVIATIONS = 3


@dataclass(frozen=True)
class Culprit:
    function: str
    place: str | None
    through: str | None = None
    """The function in which the cost appears, if that is one that `function` calls."""


@dataclass(frozen=True)
class Case:
    """One workload in one mode, on both sides."""

    workload: str
    mode: str
    diff: ProfileDiff
    code: CodeChange

    @property
    def rise(self) -> float:
        """The change as a share of the cost before. 0 if it is too small, or may be noise."""
        total = self.diff.total
        rise = total.difference / total.before
        is_real = total.significant and not self.code.identical
        return rise if is_real and abs(rise) >= SMALLEST_CHANGE else 0

    @cached_property
    def culprit(self) -> Culprit | None:
        """The function that moved most. An edited one that caused the move is preferred."""
        sign = 1 if self.rise > 0 else -1
        moved = [f for f in self.diff.ranked() if f.own.significant and f.own.difference * sign > 0]
        if not (self.rise and moved):
            return None
        first, edited = moved[0].name, {without_clones(each.function) for each in self.code.lines}
        if first not in edited:
            for caller, share in self._by_edited_caller(first, edited, sign).most_common(1):
                if 2 * self.diff.table.cost(share) >= abs(moved[0].own.difference):
                    return Culprit(caller, self._place(caller), first)
        return Culprit(first, self._place(first))

    def _by_edited_caller(self, leaf: str, edited: set[str], sign: int) -> Counter[str]:
        """The leaf's movement, by the nearest edited function among its callers."""
        shares: Counter[str] = Counter()
        for stack, old, new in zip(self.diff.table.stacks, *self.diff.table.columns, strict=True):
            *callers, last = stack.split(SEPARATOR)
            if last == leaf and (found := [name for name in callers if name in edited]):
                shares[found[-1]] += sign * (new - old)
        return shares

    def _place(self, function: str) -> str | None:
        """The function's dearest changed line, or else its first line."""
        sides = {BEFORE: self.diff.before, AFTER: self.diff.after}
        own = [each for each in self.code.lines if without_clones(each.function) == function]
        own.sort(key=lambda each: (each.line.side == AFTER, _cost(each, sides[each.line.side])))
        return own[-1].line.place if own else self.code.places.get(function)


@dataclass(frozen=True)
class Overhead:
    """A mode's cost over hybrid's, on one workload."""

    workload: str
    mode: str
    before: float | None
    after: float
    growth: float
    """The change in that ratio, as a share of it. 0 if it is too small, or may be noise."""


@dataclass(frozen=True)
class Review:
    manifest: Manifest[ReviewPlan]
    before: Mapping[str, ProfileRun]
    after: Mapping[str, ProfileRun]
    """Both by workload. One that failed before the change is only in `after`."""
    code: Mapping[str, CodeChange]
    """By mode."""

    @property
    def plan(self) -> ReviewPlan:
        return self.manifest.details

    @cached_property
    def cases(self) -> dict[tuple[str, str], Case]:
        """By workload and mode."""
        return {
            (name, mode): Case(name, mode, compare_profiles(old, new), self.code[mode])
            for name, run in self.before.items()
            for mode in self.plan.modes
            for old, new in [(run.profile_in(mode), self.after[name].profile_in(mode))]
        }

    @cached_property
    def other_answers(self) -> list[str]:
        """The workloads whose answer the change altered, in any mode."""
        return [
            name
            for name, run in self.before.items()
            if any(
                build.answer != self.after[name].plan.modes[mode].answer
                for mode, build in run.plan.modes.items()
            )
        ]

    @cached_property
    def line_costs(self) -> dict[ChangedLine, dict[str, Count]]:
        """The cost of each changed line that has code, by mode, over all the workloads."""
        costs: dict[ChangedLine, dict[str, Count]] = {}
        for mode, change in self.code.items():
            for code in change.lines:
                runs = self.before if code.line.side == BEFORE else self.after
                by_mode = costs.setdefault(code.line, {})
                cost = sum(_cost(code, run.profile_in(mode)) for run in runs.values())
                by_mode[mode] = by_mode.get(mode, 0) + cost
        return costs

    @cached_property
    def overheads(self) -> list[Overhead]:
        if BASELINE_MODE.name not in self.plan.modes:
            return []
        others = [mode for mode in self.plan.modes if mode != BASELINE_MODE.name]
        return [self._overhead(name, mode) for name in self.after for mode in others]

    def _overhead(self, workload: str, mode: str) -> Overhead:
        run = self.after[workload]
        after = run.profile_in(mode).total / run.profile_in(BASELINE_MODE.name).total
        if workload not in self.before:
            return Overhead(workload, mode, None, after, 0)
        own, base = (self.cases[workload, each] for each in (mode, BASELINE_MODE.name))
        before = own.diff.before.total / base.diff.before.total
        sides = [side for case in (own, base) for side in (case.diff.before, case.diff.after)]
        noise = math.sqrt(sum(1 / side.total for side in sides if not side.exact))
        growth = after / before - 1
        is_real = not (own.code.identical and base.code.identical) and abs(growth) >= max(
            SMALLEST_CHANGE, _NOISE_DEVIATIONS * noise
        )
        return Overhead(workload, mode, before, after, growth if is_real else 0)


def _cost(code: LineCode, profile: Profile) -> Count:
    costs = profile.addresses.get(code.function, {})
    return sum(costs.get(address, 0) for address in code.addresses)
