"""A sweep's rule and the reasons for its choice, as sentences."""

from collections.abc import Iterator

from cheriscope.analysis.sweep_choice import (
    MEMORY_TIE_PERCENT,
    ON_CLIFF,
    TIED,
    Choice,
    Standing,
    line_through,
)
from cheriscope.model.grid import HEAP, Axis
from cheriscope.model.metrics import BYTES
from cheriscope.model.status import OK
from cheriscope.model.sweep import DEFAULTS, MEMORIES, SweepPlan
from cheriscope.render.comparison_tables import amount_text, ratio_text

_MANY_TIMES = 3


def rule_text(plan: SweepPlan) -> str:
    rule = plan.rule
    return (
        "The rule: of the points where every workload ran, drop those on a cliff, where one costs"
        f" {rule.cliff:g} times its own lowest or more. Keep those within {rule.tolerance:g}% of"
        f" the lowest mean {rule.metric.heading}, and of those the ones within"
        f" {MEMORY_TIE_PERCENT}% of the least memory ({MEMORIES[rule.memory]}). Of what is left,"
        " take the lowest values."
    )


def flags(plan: SweepPlan, chosen: Standing) -> list[str]:
    """What gives `bench` and `profile` the chosen values."""
    words = []
    for axis in plan.axes:
        text = axis.text(chosen.point.values.get(axis.name, axis.values[0]))
        words += ["--heap-size", text] if axis.name == HEAP else ["-D", f"{axis.name}={text}"]
    return words


def reasons(plan: SweepPlan, choice: Choice, chosen: Standing) -> Iterator[str]:
    if chosen.cost and chosen.memory_bytes:
        yield (
            f"It takes {ratio_text(chosen.cost)} the {plan.rule.metric.heading} of the cheapest"
            f" point, with a mean {MEMORIES[plan.rule.memory]} of"
            f" {amount_text(chosen.memory_bytes, BYTES)}."
        )
    if chosen.worst and chosen.worst[0] >= plan.rule.cliff:
        yield (
            f"Every point is on some workload's cliff; here {chosen.worst[1]} takes"
            f" {chosen.worst[0]:.3g}x its lowest."
        )
    own = _against(plan, choice.standings[DEFAULTS], chosen)
    yield f"With {plan.stage or 'the program'}'s own values: {own}."
    for axis in plan.varied:
        yield from _neighbours(plan, choice, chosen, axis)


def _neighbours(plan: SweepPlan, choice: Choice, chosen: Standing, axis: Axis) -> Iterator[str]:
    line = line_through(plan, chosen.point, axis)
    place = line.index(chosen.point)
    for point in line[max(place - 1, 0) : place + 2]:
        if point != chosen.point:
            against = _against(plan, choice.standings[point.name], chosen)
            yield f"With {axis.name}={axis.text(point.values[axis.name])}: {against}."
    ordered = all(isinstance(value, int) for value in axis.values)
    if ordered and place in (0, len(line) - 1) and axis.values[place] not in (0, 1):
        end, beyond = ("highest", "higher") if place else ("lowest", "lower")
        value = axis.text(axis.values[place])
        yield f"{value} is the {end} {axis.name} that was tried, so a {beyond} one may be better."


def _change(ratio: float) -> str:
    return f"{ratio:.3g}x" if ratio >= _MANY_TIMES else f"{ratio - 1:+z.1%}"


def _against(plan: SweepPlan, other: Standing, chosen: Standing) -> str:
    if other.status != OK:
        return f"{other.status} ({other.reason})"
    if not (other.cost and chosen.cost and other.memory_bytes and chosen.memory_bytes):
        return "not compared"
    cost, memory = other.cost.value / chosen.cost.value, other.memory_bytes / chosen.memory_bytes
    text = f"{plan.rule.metric.heading} {_change(cost)}, memory {_change(memory)}"
    if other.verdict == ON_CLIFF and other.worst:
        return f"{text}, and {other.worst[1]} is on a cliff, at {other.worst[0]:.3g}x its lowest"
    return f"{text}, which is within the rule's margins" if other.verdict == TIED else text
