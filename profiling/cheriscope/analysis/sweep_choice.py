"""Weighs a sweep's points against each other: their means, their cliffs, and the one to choose."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from cheriscope.analysis import statistics
from cheriscope.analysis.statistics import Estimate, Pair
from cheriscope.analysis.sweep_figures import FAR_SLOWER, Figure
from cheriscope.model.grid import Axis
from cheriscope.model.status import OK, TIMED_OUT, TOO_LONG
from cheriscope.model.sweep import DEFAULTS, Point, SweepPlan

MEMORY_TIE_PERCENT = 2
"""Two steps of the heap search."""

RECOMMENDED, TIED, MORE_MEMORY = "recommended", "no better", "more memory"
DEARER, ON_CLIFF = "costs more", "on a cliff"

_SHORTEST_BELIEVED_SECONDS = 0.1

Figures = Mapping[tuple[str, str], Figure]


@dataclass(frozen=True)
class Standing:
    """One point over all the workloads."""

    point: Point
    status: str = OK
    reason: str = ""
    cost: Estimate | None = None
    """The geometric mean of the workloads' ratios to the cheapest point."""
    memory_bytes: float | None = None
    worst: tuple[float, str] | None = None
    """The workload that is furthest above its own lowest cost, after that factor."""
    verdict: str = ""
    """For a point that ran: the step of the rule at which it fell, or RECOMMENDED."""


@dataclass(frozen=True)
class Cliff:
    """Two neighbours on an axis, between which one workload's cost jumps."""

    axis: Axis
    workload: str
    dear: Point
    cheap: Point
    factor: float
    native: bool
    """Whether the factor is of single native runs, because one side has no count."""


@dataclass(frozen=True)
class Choice:
    standings: dict[str, Standing]
    """By the point's name."""
    lowest: dict[str, float]
    """Each workload's lowest cost. One that has a cost at no point is left out of the means."""
    cliffs: list[Cliff]
    defaults_win: bool
    """Whether the rule prefers the stage's own values to the recommended ones."""

    @property
    def recommended(self) -> Standing | None:
        return next((each for each in self.standings.values() if each.verdict == RECOMMENDED), None)


def choose(plan: SweepPlan, figures: Figures) -> Choice:
    lowest = {
        workload: min(map(statistics.mean, costs))
        for workload in plan.workloads
        if (costs := [c for point in plan.grid if (c := figures[point.name, workload].costs)])
    }
    standings = {point.name: _standing(plan, figures, point, lowest) for point in plan.points}
    usable = [standings[point.name] for point in plan.grid if standings[point.name].status == OK]
    defaults_win = False
    if usable:
        cheapest = min(usable, key=lambda each: _mean_cost(figures, each.point, lowest)).point
        for name, standing in standings.items():
            if standing.status == OK:
                cost = _ratio(plan, figures, cheapest, standing.point, lowest)
                standings[name] = replace(standing, cost=cost)
        ranked = [standings[each.point.name] for each in usable]
        verdicts = _verdicts(plan, ranked)
        for name, verdict in verdicts.items():
            standings[name] = replace(standings[name], verdict=verdict)
        if standings[DEFAULTS].status == OK:
            chosen = next(each for each in ranked if verdicts[each.point.name] == RECOMMENDED)
            duel = _verdicts(plan, [chosen, standings[DEFAULTS]])
            defaults_win = duel[DEFAULTS] == RECOMMENDED
    return Choice(standings, lowest, list(_cliffs(plan, figures)), defaults_win)


def line_through(plan: SweepPlan, point: Point, axis: Axis) -> list[Point]:
    """The points that differ from `point` on this axis alone, with itself, in order."""
    return [each for each in plan.grid if each.beside(axis) == point.beside(axis)]


def _standing(
    plan: SweepPlan, figures: Figures, point: Point, lowest: Mapping[str, float]
) -> Standing:
    if point.status != OK:
        return Standing(point, point.status, point.reason)
    own = {workload: figures[point.name, workload] for workload in plan.workloads}
    sizes = [figure.memory_bytes for figure in own.values() if figure.memory_bytes]
    memory = statistics.mean(sizes) if len(sizes) == len(own) else None
    # A workload that is too long everywhere tells no point from another.
    wanting = [
        (figure.status == TOO_LONG, workload)
        for workload, figure in own.items()
        if figure.status != OK and (figure.status != TOO_LONG or workload in lowest or not lowest)
    ]
    if wanting:
        workload = min(wanting)[1]
        more = f" (and {len(wanting) - 1} more)" if wanting[1:] else ""
        reason = ": ".join(filter(None, [workload + more, own[workload].reason]))
        return Standing(point, own[workload].status, reason, memory_bytes=memory)
    factors = [(statistics.mean(own[name].costs) / cost, name) for name, cost in lowest.items()]
    return Standing(point, memory_bytes=memory, worst=max(factors, default=None))


def _mean_cost(figures: Figures, point: Point, workloads: Mapping[str, float]) -> float:
    return statistics.mean([statistics.mean(figures[point.name, w].costs) for w in workloads])


def _ratio(
    plan: SweepPlan, figures: Figures, baseline: Point, point: Point, workloads: Mapping[str, float]
) -> Estimate | None:
    exact = plan.simulated or baseline.configuration == point.configuration
    pairs = [
        Pair(figures[baseline.name, name].costs, figures[point.name, name].costs, exact=exact)
        for name in workloads
    ]
    return statistics.geometric_mean(pairs, plan.settings.seed) if pairs else None


def _verdicts(plan: SweepPlan, usable: Sequence[Standing]) -> dict[str, str]:
    """The rule. Each step keeps the points that are within some margin of the best that is left."""

    def on_cliff(each: Standing) -> float:
        return float(each.worst is not None and each.worst[0] >= plan.rule.cliff)

    steps = (
        (ON_CLIFF, on_cliff, 0),
        (DEARER, lambda each: each.cost.value, plan.rule.tolerance),
        (MORE_MEMORY, lambda each: each.memory_bytes, MEMORY_TIE_PERCENT),
    )
    verdicts: dict[str, str] = {}
    left = list(usable)
    for verdict, measure, percent in steps:
        limit = min(map(measure, left)) * (1 + percent / 100)
        verdicts |= {each.point.name: verdict for each in left if measure(each) > limit}
        left = [each for each in left if each.point.name not in verdicts]
    # The grid's order is that of rising values.
    return verdicts | {each.point.name: TIED for each in left} | {left[0].point.name: RECOMMENDED}


def _cliffs(plan: SweepPlan, figures: Figures) -> Iterator[Cliff]:
    for axis in plan.varied:
        starts = (point for point in plan.grid if point.values[axis.name] == axis.values[0])
        for line in (line_through(plan, start, axis) for start in starts):
            for workload in plan.workloads:
                # A value that fails must not hide a cliff between the values beside it.
                ran = [p for p in line if figures[p.name, workload].native_seconds is not None]
                for first, second in pairwise(ran):
                    sides = figures[first.name, workload], figures[second.name, workload]
                    factor, native = _jump(*sides)
                    least = max(plan.rule.cliff, FAR_SLOWER) if native else plan.rule.cliff
                    if factor >= least:
                        yield Cliff(axis, workload, first, second, factor, native)
                    elif 1 / factor >= least:
                        yield Cliff(axis, workload, second, first, 1 / factor, native)


def _jump(first: Figure, second: Figure) -> tuple[float, bool]:
    """The first's cost over the second's, and whether native times had to stand in."""
    if first.costs and second.costs:
        return statistics.mean(first.costs) / statistics.mean(second.costs), False
    seconds = first.native_seconds or 0, second.native_seconds or 0
    slow = {first.status, second.status} & {TOO_LONG, TIMED_OUT}
    believed = slow and all(seconds) and max(seconds) >= _SHORTEST_BELIEVED_SECONDS
    return seconds[0] / seconds[1] if believed else 1, True
