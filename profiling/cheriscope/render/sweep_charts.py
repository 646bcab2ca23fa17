"""A sweep's charts: cost against memory, and each workload's cost along one tunable."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from cheriscope.analysis.statistics import Estimate
from cheriscope.messages import printable
from cheriscope.model.metrics import BYTES
from cheriscope.render import charts
from cheriscope.render.comparison_tables import amount_text
from cheriscope.render.sections import Picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CHOSEN, OTHER, OVER_CLIFF, OWN = "recommended", "other values", "on a cliff", "the stage's own"

_INCHES = (8.0, 4.8)
_BLUE, _GREEN, _RED, _GREY = "#0072B2", "#009E73", "#D55E00", "#bbbbbb"
_MARKERS: dict[str, dict[str, Any]] = {
    CHOSEN: {"marker": "*", "color": _GREEN, "markersize": 14, "zorder": 4},
    OTHER: {"marker": "o", "color": _BLUE, "markersize": 5, "zorder": 5},
    OVER_CLIFF: {"marker": "^", "color": _RED, "markersize": 7, "zorder": 3},
    OWN: {"marker": "D", "color": "black", "markerfacecolor": "none", "markersize": 10},
}
_CROWDED = (0.12, 0.04)
"""As shares of the width and the height: dots this near each other share a label."""
_MOST_NAMES = 3
_MOST_NAMED_LINES = 6
_MOST_LEVEL_TICKS = 10


@dataclass(frozen=True)
class Dot:
    name: str
    memory_bytes: float
    cost: Estimate
    kind: str
    """CHOSEN, OTHER, OVER_CLIFF or OWN."""


@dataclass(frozen=True)
class TradeOff:
    title: str
    caption: str
    cost_axis: str
    memory_axis: str
    dots: Sequence[Dot]


@dataclass(frozen=True)
class Line:
    ratios: Mapping[int, float]
    """By the place of the value on its axis."""
    rough: frozenset[int]
    """The places whose ratio is of single native runs."""


@dataclass(frozen=True)
class Slopes:
    title: str
    caption: str
    cost_axis: str
    tunable: str
    values: Sequence[str]
    lines: Mapping[str, Line]
    """By workload."""
    cliffs: Sequence[tuple[int, int]]
    chosen: int | None


def picture(stem: str, chart: TradeOff | Slopes) -> Picture:
    def paint(figure: "Figure") -> None:
        if isinstance(chart, TradeOff):
            _dots(chart, figure.add_subplot())
        else:
            _lines(chart, figure.add_subplot())

    draw = partial(charts.framed, chart.title, chart.caption, _INCHES, paint)
    return Picture(stem, f"{chart.title}.", draw)


def _dots(chart: TradeOff, axes: "Axes") -> None:
    for kind, style in _MARKERS.items():
        if dots := [dot for dot in chart.dots if dot.kind == kind]:
            xs, ys = [dot.memory_bytes for dot in dots], [dot.cost.value for dot in dots]
            axes.plot(xs, ys, linestyle="none", label=kind, **style)
    for dot in chart.dots:
        if dot.cost.low and dot.cost.high:
            axes.vlines(dot.memory_bytes, dot.cost.low, dot.cost.high, "black", linewidth=0.7)
    _ratio_axis(axes, chart.cost_axis, [dot.cost.value for dot in chart.dots])
    sizes = sorted({dot.memory_bytes for dot in chart.dots})
    span = max(sizes[-1] / sizes[0], 1.1)
    axes.set_xscale("log")
    axes.set_xlim(sizes[0] / span**0.08, sizes[0] * span**1.4)
    ticks = sizes[:1]
    for size in sizes:
        ticks += [size] * (size / ticks[-1] > span**0.14)
    axes.set_xticks(ticks, [amount_text(size, BYTES) for size in ticks])
    axes.set_xticks([], minor=True)
    axes.set_xlabel(f"{chart.memory_axis} (log scale)")
    _label_dots(axes, chart.dots)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=len(_MARKERS), frameon=False)


def _label_dots(axes: "Axes", dots: Sequence[Dot]) -> None:
    axes.get_ylim()  # Settles the limits, on which the transform depends.
    to_shares = axes.transData + axes.transAxes.inverted()
    crowds: list[tuple[Sequence[float], list[Dot]]] = []
    for dot in sorted(dots, key=lambda dot: (dot.kind != CHOSEN, dot.cost.value)):
        place = to_shares.transform((dot.memory_bytes, dot.cost.value)).tolist()
        for first, members in crowds:
            if all(abs(a - b) < most for a, b, most in zip(place, first, _CROWDED, strict=True)):
                members.append(dot)
                break
        else:
            crowds.append((place, [dot]))
    for _, members in crowds:
        names = [printable(dot.name) for dot in members]
        more = [f"{len(names) - _MOST_NAMES} more"] * (len(names) > _MOST_NAMES)
        where = (members[0].memory_bytes, members[0].cost.value)
        text = "; ".join([*names[:_MOST_NAMES], *more])
        axes.annotate(text, where, (7, 6), textcoords="offset points", fontsize=8)


def _lines(chart: Slopes, axes: "Axes") -> None:
    def height(name: str) -> float:
        return max(chart.lines[name].ratios.values(), default=0)

    handles, names = [], sorted(chart.lines, key=height, reverse=True)
    for rank, name in enumerate(names):
        line, named = chart.lines[name], rank < _MOST_NAMED_LINES
        colour, order = (charts.COLOURS[rank], 3) if named else (_GREY, 2)
        ys = [line.ratios.get(place, math.nan) for place in range(len(chart.values))]
        handles += axes.plot(ys, "o-", color=colour, markersize=4, linewidth=1.2, zorder=order)
        rough = sorted(line.rough)
        hollow: dict[str, Any] = {"color": colour, "markerfacecolor": "white", "zorder": 4}
        axes.plot(rough, [ys[place] for place in rough], "o", markersize=7, **hollow)
    labels = [printable(name) for name in names[:_MOST_NAMED_LINES]]
    labels += ["the others"] * (len(names) > _MOST_NAMED_LINES)
    for left, right in chart.cliffs:
        axes.axvspan(left + 0.04, right - 0.04, color=_RED, alpha=0.1, linewidth=0)
        top = axes.get_xaxis_transform()
        axes.text((left + right) / 2, 0.98, "cliff", transform=top, ha="center", va="top", c=_RED)
    if chart.chosen is not None:
        chosen = axes.axvline(chart.chosen, color="black", linestyle=":", linewidth=1)
        handles, labels = [*handles[: len(labels)], chosen], [*labels, CHOSEN]
    ratios = [ratio for line in chart.lines.values() for ratio in line.ratios.values()]
    _ratio_axis(axes, chart.cost_axis, ratios)
    slant = 90 * (len(chart.values) > _MOST_LEVEL_TICKS)
    axes.set_xticks(range(len(chart.values)), chart.values, rotation=slant)
    axes.set_xlim(-0.3, len(chart.values) - 0.7)
    axes.set_xlabel(chart.tunable)
    place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "frameon": False}
    axes.legend(handles[: len(labels)], labels, ncols=4, **place)


def _ratio_axis(axes: "Axes", name: str, ratios: Sequence[float]) -> None:
    low, high = min([1, *ratios]), max([1, *ratios])
    charts.ratio_scale(axes, name, high / low)
    if high / low > charts.LOGARITHMIC_BEYOND:
        axes.margins(y=0.1)
    else:
        # A difference of a thousandth must not fill the chart.
        margin = 0.1 * max(high - low, 0.05)
        bottom, top = axes.get_ylim()
        axes.set_ylim(min(bottom, low - margin), max(top, high + margin, low + 10 * margin))
