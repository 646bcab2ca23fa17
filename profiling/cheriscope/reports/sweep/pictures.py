"""Chooses what a sweep's charts show."""

from collections.abc import Iterator

from cheriscope.analysis import statistics
from cheriscope.analysis.comparison import listed
from cheriscope.analysis.sweep_choice import ON_CLIFF, RECOMMENDED, Choice, Figures, line_through
from cheriscope.model.grid import Axis
from cheriscope.model.status import OK, TOO_LONG
from cheriscope.model.sweep import DEFAULTS, MEMORIES, Point, SweepPlan
from cheriscope.render import sweep_charts
from cheriscope.render.sweep_charts import Dot, Line, Slopes, TradeOff

_KINDS = {RECOMMENDED: sweep_charts.CHOSEN, ON_CLIFF: sweep_charts.OVER_CLIFF}


def charts_of(
    plan: SweepPlan, figures: Figures, choice: Choice, subject: str
) -> Iterator[tuple[str, TradeOff | Slopes]]:
    """By the stem of their files. `subject` opens each caption."""
    if any(standing.cost for standing in choice.standings.values()):
        yield "cost-and-memory", _trade_off(plan, choice, subject)
    for axis in plan.varied:
        yield f"along-{axis.name}", _slopes(plan, figures, choice, axis, subject)


def _short_name(plan: SweepPlan, point: Point) -> str:
    if point.name == DEFAULTS:
        return DEFAULTS
    return "/".join(axis.text(point.values[axis.name]) for axis in plan.varied)


def _trade_off(plan: SweepPlan, choice: Choice, subject: str) -> TradeOff:
    dots, absent = [], dict[str, list[str]]()
    for name, each in choice.standings.items():
        if each.cost and each.memory_bytes:
            kind = (
                sweep_charts.OWN
                if name == DEFAULTS
                else _KINDS.get(each.verdict, sweep_charts.OTHER)
            )
            dots.append(Dot(_short_name(plan, each.point), each.memory_bytes, each.cost, kind))
        else:
            absent.setdefault(each.status, []).append(_short_name(plan, each.point))
    caption = [
        f"{subject}. Each point is named by its {' / '.join(axis.name for axis in plan.varied)}.",
        f"Both axes are geometric means over {listed(choice.lowest)}.",
        *([] if plan.simulated else ["Lines are 95% intervals."]),
        *(f"Not drawn ({status}): {listed(names)}." for status, names in absent.items()),
    ]
    heading, memory = plan.rule.metric.heading, MEMORIES[plan.rule.memory]
    title, axis = f"Cost against memory: {heading} and {memory}", f"{heading} over the lowest"
    return TradeOff(title, " ".join(caption), axis, memory, dots)


def _slopes(plan: SweepPlan, figures: Figures, choice: Choice, axis: Axis, subject: str) -> Slopes:
    anchor = choice.recommended.point if choice.recommended else plan.grid[-1]
    points = line_through(plan, anchor, axis)
    lines = {workload: _line(figures, points, workload) for workload in plan.workloads}
    held = plan.held_text(anchor, axis)
    caption = [f"{subject}, with {held}." if held else f"{subject}."]
    if any(line.rough for line in lines.values()):
        caption.append("A hollow mark was too long to simulate, and shows native CPU time instead.")
    values = []
    for point in points:
        status = choice.standings[point.name].status
        trouble = "" if status in (OK, TOO_LONG) else f"\n{status}"
        values.append(axis.text(point.values[axis.name]) + trouble)
    cliffs = {
        (min(places), max(places))
        for cliff in choice.cliffs
        if cliff.dear in points and cliff.cheap in points
        for places in [(points.index(cliff.dear), points.index(cliff.cheap))]
    }
    return Slopes(
        f"Each workload along {axis.name}",
        " ".join(caption),
        f"{plan.rule.metric.heading} over its lowest here",
        axis.name,
        values,
        {workload: line for workload, line in lines.items() if line.ratios},
        sorted(cliffs),
        points.index(anchor) if choice.recommended else None,
    )


def _line(figures: Figures, points: list[Point], workload: str) -> Line:
    own = dict(enumerate(figures[point.name, workload] for point in points))
    costs = {place: statistics.mean(figure.costs) for place, figure in own.items() if figure.costs}
    seconds = {
        place: figure.native_seconds
        for place, figure in own.items()
        if figure.native_seconds and figure.status in (OK, TOO_LONG)
    }
    rough = {p: time / min(seconds.values()) for p, time in seconds.items() if p not in costs}
    ratios = {place: cost / min(costs.values()) for place, cost in costs.items()}
    return Line(ratios | rough, frozenset(rough))
