"""Draws distributions: a box for each, and beside them the percentiles out to the far tail."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cheriscope.messages import printable
from cheriscope.model.distribution import PERMILLES, Distribution, percentile_name
from cheriscope.render.comparison_tables import amount_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

READING = (
    "Boxes span the quartiles, with a line at the median. Whiskers reach the furthest value within"
    " 1.5 interquartile ranges, and crosses mark the furthest outliers."
)

_GROUP_WIDTH = 0.8
_CURVE_POINTS = 200
_LOGARITHMIC_BEYOND = 5
_FEW_TICKS_BEYOND = 200
_SIDE_BY_SIDE_BOXES = 8
_UPRIGHT_NAMES = 3
_NAME_CHARACTERS = 28
_SHORT_NAME_CHARACTERS = 16


@dataclass(frozen=True)
class Distributions:
    title: str
    caption: str
    unit: str
    sides: Sequence[str]
    """The names of the things compared, each of which gets a colour."""
    boxes: Mapping[str, Mapping[str, Distribution]]
    """The distributions to draw as boxes, by category and then by side."""
    tails: Mapping[str, Distribution] = field(default_factory=dict)
    """The distributions to draw as percentile curves, by side."""
    tails_name: str = ""

    @property
    def box_count(self) -> int:
        return len(self.boxes) * len(self.sides)

    @property
    def stacked(self) -> bool:
        return bool(self.tails) and self.box_count > _SIDE_BY_SIDE_BOXES


def draw_distributions(figure: "Figure", chart: Distributions, palette: Sequence[str]) -> None:
    from matplotlib.patches import Patch

    colours = {side: palette[index % len(palette)] for index, side in enumerate(chart.sides)}
    if chart.stacked:
        panels = [*figure.subplots(2, 1)]
    elif chart.tails:
        panels = [*figure.subplots(1, 2, width_ratios=(2, 3))]
    else:
        panels = [figure.add_subplot()]
    _draw_boxes(panels[0], chart, colours)
    if chart.tails:
        _draw_tails(panels[1], chart, colours)
    columns = 4 if max(map(len, colours), default=0) <= _SHORT_NAME_CHARACTERS else 3
    legend = panels[0].legend(
        [Patch(color=colour) for colour in colours.values()],
        [printable(side) for side in colours],
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
    )
    # Otherwise the first panel would be widened to hold it. A blank title keeps its place.
    legend.set_in_layout(False)
    panels[0].set_title("\n" * math.ceil(len(colours) / columns), fontsize=8)


def _draw_boxes(axes: "Axes", chart: Distributions, colours: Mapping[str, str]) -> None:
    width = _GROUP_WIDTH / len(colours)
    for place, by_side in enumerate(chart.boxes.values()):
        for side, distribution in by_side.items():
            box, colour = distribution.box(), colours[side]
            x = place + (chart.sides.index(side) + 0.5) * width - _GROUP_WIDTH / 2
            height = box.upper_quartile - box.lower_quartile
            axes.bar(x, height, width * 0.8, box.lower_quartile, color=colour, edgecolor=colour)
            axes.vlines(x, box.lowest_kept, box.highest_kept, color=colour, linewidth=1)
            axes.hlines(box.median, x - width * 0.25, x + width * 0.25, color="black", linewidth=1)
            beyond = sorted({box.lowest, box.highest} - {box.lowest_kept, box.highest_kept})
            axes.plot([x] * len(beyond), beyond, "x", color=colour, markersize=4)
    names = [printable(name)[:_NAME_CHARACTERS] for name in chart.boxes]
    if len(names) > _UPRIGHT_NAMES:
        axes.set_xticks(range(len(names)), names, rotation=35, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks(range(len(names)), names)
    axes.set_xlim(-0.6, len(names) - 0.4)
    _scale(axes, [each for side in chart.boxes.values() for each in side.values()], chart.unit)


def _draw_tails(axes: "Axes", chart: Distributions, colours: Mapping[str, str]) -> None:
    """Draw percentile curves, on an axis where each step leaves a tenth as many values beyond."""
    for side, distribution in chart.tails.items():
        count = len(distribution)
        beyond = {round(count ** (step / _CURVE_POINTS)) for step in range(_CURVE_POINTS + 1)}
        ranks = sorted(count + 1 - each for each in beyond)
        xs = [-math.log10(1 - (rank - 1) / count) for rank in ranks]
        values = [distribution.at_rank(rank) for rank in ranks]
        axes.plot(xs, values, color=colours[side], drawstyle="steps-post", linewidth=1.3)
        axes.plot(xs[-1], values[-1], ".", color=colours[side])
    furthest = max(math.log10(len(each)) for each in chart.tails.values())
    ticks = {-math.log10(1 - permille / 1000): permille for permille in PERMILLES}
    shown = {x: percentile_name(permille) for x, permille in ticks.items() if x <= furthest + 1e-9}
    axes.set_xticks(list(shown), list(shown.values()))
    axes.set_xlim(left=0)
    axes.set_xlabel(printable(chart.tails_name))
    axes.grid(axis="x", color="#dddddd", linewidth=0.6)
    _scale(axes, list(chart.tails.values()), chart.unit)


def log_scale(axes: "Axes", steps: Sequence[float]) -> None:
    """Make the vertical axis logarithmic, with a tick at these multiples of each power of ten."""
    axes.set_yscale("log")
    axes.locator_params(axis="y", subs=steps, numticks=20)
    axes.yaxis.set_minor_formatter("")


def _scale(axes: "Axes", distributions: Sequence[Distribution], unit: str) -> None:
    lowest = min(each.at_rank(1) for each in distributions)
    highest = max(each.at_rank(len(each)) for each in distributions)
    axes.use_sticky_edges = False
    if lowest > 0 and highest / lowest > _LOGARITHMIC_BEYOND:
        log_scale(axes, (1,) if highest / lowest > _FEW_TICKS_BEYOND else (1, 2, 5))
        axes.set_ylabel("log scale")
    else:
        axes.set_ylim(0, highest * 1.05 or None)
    axes.yaxis.set_major_formatter(lambda value, _: amount_text(value, unit) if value else "0")
    axes.grid(axis="y", color="#dddddd", linewidth=0.6)
    axes.set_axisbelow(True)
