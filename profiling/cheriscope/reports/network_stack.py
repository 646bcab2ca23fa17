"""The part of a `bench` report that sets the network stack's arrangements beside the published."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cheriscope.analysis.stack_costs import NO_COMPARTMENTS, ONLY_SHARED, StackCost
from cheriscope.model.configuration import OWN_STACK, SHARED_STACK
from cheriscope.model.metrics import SECONDS
from cheriscope.model.platform import Platform
from cheriscope.programs.micropython.published import StackFigure, stack_figure
from cheriscope.render.comparison_tables import amount_text, ratio_text
from cheriscope.render.distribution_tables import amount_cells
from cheriscope.render.opening import Opening
from cheriscope.render.sections import Section
from cheriscope.render.tables import Cell, Column, Table, Value, capitalised

_MEGABITS_EACH_BYTE, _NANOSECONDS = 8e-6, 1e9
_NAMES = {
    NO_COMPARTMENTS: "no compartments",
    OWN_STACK: "own stack",
    SHARED_STACK: "shared stack",
    ONLY_SHARED: "shared, no compartments",
}
_STEPS = {
    (OWN_STACK, 1): "a compartment around an application and its stack",
    (SHARED_STACK, 1): "a compartment for the stack alone",
    (SHARED_STACK, 2): "a second application on that stack",
}
_READING = (
    'Rates are for each application. "Write" is the mean without outliers, and "adds" is beyond the'
    " step before."
)
_METHOD = (
    "A step is from no compartments to a stack of each application's own, from there to a shared"
    " stack, or from one application to two. Rates are medians. A write is of 64 bytes, timed from"
    ' Python. "Waited" is the share of writes that found the lock taken, by the other application'
    " or by the stack's main loop. With stacks of their own, two applications are two processes,"
    " and the host counts the events of only the first."
)
_PUBLISHED = (
    "Published: {}, for iperf3 on F-Stack, in hybrid code on Morello. Gigabit Ethernet limits their"
    " rates, and their compartments are not c18n's, so compare the steps and not the figures."
)
_ON_THE_HOST = "The host models each crossing's instructions, and isolates nothing."


def stack_section(costs: Sequence[StackCost], platform: Platform) -> Section | None:
    if not costs:
        return None
    cited = dict.fromkeys(figure.source.short for figure in map(_published, costs) if figure)
    notes = [f"{_READING} {_METHOD}", *map(_PUBLISHED.format, cited)]
    notes += [] if platform.has_capabilities else [_ON_THE_HOST]
    table = replace(_table(costs, f"The network stack: {platform.label}", whole=True), notes=notes)
    return Section("network_stack", "Network stack", [table], [table], list(map(_record, costs)))


def stack_opening(
    costs: Sequence[StackCost], general: Opening, remarks: Sequence[str], platform: Platform
) -> Opening:
    """Takes the `general` one's place, if any of the published steps was measured.

    `remarks` are those on the builds that ran.
    """
    apart = next((each.configuration for each in costs if each.has_compartments), "")
    main = [each for each in costs if _without_stack(each.configuration) == _without_stack(apart)]
    steps = [_step(each) for each in main if _key(each) in _STEPS and each.write_ratio]
    if not steps:
        return general
    baselines = {each.before.configuration for each in main if each.before}
    plain = [c for c in costs if c.configuration in baselines and not c.has_compartments]
    sides = " and ".join(dict.fromkeys(_without_stack(c.configuration) for c in [*plain, *main]))
    table = _table([*plain, *main], f"lwIP in {sides}: {platform.label}", whole=False)
    verdict, *others = steps
    return replace(
        general,
        verdict=capitalised(verdict),
        remarks=[*remarks, *others],
        table=replace(table, notes=[_READING]),
        standing=f"Figures: {platform.label}.",
    )


def _without_stack(configuration: str) -> str:
    return configuration.rpartition("+")[0]


def _key(cost: StackCost) -> tuple[str, int]:
    return cost.arrangement, cost.applications


def _published(cost: StackCost) -> StackFigure | None:
    return stack_figure(*_key(cost))


def _nanoseconds(seconds: float) -> str:
    return f"{round(seconds * _NANOSECONDS):,} ns"


def _step(cost: StackCost) -> str:
    """Such as "a compartment for the stack alone adds 5 ns to a write (published: 200 ns)"."""
    added, estimate, figure = cost.added_seconds or 0, cost.write_ratio, _published(cost)
    is_sure = estimate and estimate.low and estimate.high and not estimate.low <= 1 <= estimate.high
    size = _nanoseconds(abs(added))
    is_saving = round(added * _NANOSECONDS) < 0
    change = f"takes {size} off a write" if is_saving else f"adds {size} to a write"
    published = f" (published: {figure.added_ns:,} ns more)" if figure and figure.added_ns else ""
    said = f"{_STEPS[_key(cost)]} {change}{'' if is_sure else ', which may be noise'}{published}"
    if cost.applications > 1 and cost.before and cost.before.write_p99 and cost.write_p99:
        tails = (amount_text(each, SECONDS) for each in (cost.before.write_p99, cost.write_p99))
        said += f", and takes its p99 from {' to '.join(tails)}"
    return said


def _table(costs: Sequence[StackCost], title: str, *, whole: bool) -> Table:
    columns = [
        Column("arrangement"),
        *[Column("configuration")] * whole,
        Column("apps", "{}"),
        Column("Mbit/s", "{:,.0f}"),
        Column("published", "{}", "published rate"),
        Column("write", "{}"),
        *[Column("over the step before", "{}")] * whole,
        Column("adds", "{}"),
        Column("published", "{}", "published addition"),
        Column("p99", "{}"),
        Column("waited", "{:.1%}"),
    ]
    return Table(columns, [_row(each, whole=whole) for each in costs], title)


def _row(cost: StackCost, *, whole: bool) -> list[Value | Cell]:
    figure, added = _published(cost), cost.added_seconds
    return [
        _NAMES[cost.arrangement],
        *[cost.configuration] * whole,
        cost.applications,
        cost.bytes_per_second and cost.bytes_per_second * _MEGABITS_EACH_BYTE,
        ", ".join(map(str, dict.fromkeys(figure.megabits))) if figure else "",
        *amount_cells([cost.write_seconds], SECONDS),
        *[ratio_text(cost.write_ratio) if cost.write_ratio else ""] * whole,
        "" if added is None else Cell(added, _nanoseconds(added)),
        f"{figure.added_ns:,} ns" if figure and figure.added_ns else "",
        *amount_cells([cost.write_p99], SECONDS),
        cost.waited_share,
    ]


def _record(cost: StackCost) -> dict[str, Any]:
    figure, ratio, before = _published(cost), cost.write_ratio, cost.before
    return {
        "configuration": cost.configuration,
        "arrangement": cost.arrangement,
        "applications": cost.applications,
        "bytes_per_second": cost.bytes_per_second,
        "write_seconds": cost.write_seconds,
        "write_p99": cost.write_p99,
        "waited_share": cost.waited_share,
        "step_from": before and before.configuration,
        "added_seconds": cost.added_seconds,
        "write_ratio": ratio and {"ratio": ratio.value, "low": ratio.low, "high": ratio.high},
        "published": figure
        and {
            "megabits": figure.megabits,
            "added_ns": figure.added_ns,
            "source": figure.source.short,
        },
    }
