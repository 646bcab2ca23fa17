"""Charts, as SVG and PDF. The same data gives the same bytes."""

import io
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cheriscope.analysis.statistics import Estimate
from cheriscope.messages import printable
from cheriscope.render.distribution_chart import Distributions, draw_distributions, log_scale

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#999999", "#F0E442")
_STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.fonttype": "none",
    "svg.hashsalt": "cheriscope",
    "text.parse_math": False,
}
_NO_DATES: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_GROUP_WIDTH = 0.82
LOGARITHMIC_BEYOND = 3
_FEW_TICKS_BEYOND = 20
_NAME_CHARACTERS = 28
_CHARACTERS_PER_INCH = 14


@dataclass(frozen=True)
class Bars:
    """One colour of bar."""

    name: str
    ratios: Mapping[str, Estimate | str]
    """By category. Text stands where a bar would, and says why there is none."""
    published: Mapping[str, float] = field(default_factory=dict)
    """Figures from elsewhere, drawn as marks on the bars."""


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    """Drawn in the chart, so that what the figures are travels with it."""
    axis: str
    categories: Sequence[str]
    bars: Sequence[Bars]
    published_name: str = ""


@dataclass(frozen=True)
class Histogram:
    title: str
    caption: str
    axis: str
    costs: Mapping[int, float]
    """By address."""


@dataclass(frozen=True)
class Shares:
    title: str
    caption: str
    axis: str
    categories: Sequence[str]
    series: Mapping[str, Sequence[float]]
    """By name: a fraction for each category."""


AnyChart = Chart | Histogram | Shares | Distributions


def draw(chart: AnyChart, suffixes: Sequence[str]) -> dict[str, bytes]:
    """Draw the chart as "svg", "pdf" or both. Returns the files by suffix."""
    needed = (
        len(chart.categories) * (0.2 + 0.11 * len(chart.bars)) if isinstance(chart, Chart) else 0
    )
    height = 4.4
    if isinstance(chart, Distributions):
        needed, height = 0.16 * chart.box_count, 7.0 if chart.stacked else height

    def paint(figure: "Figure") -> None:
        if isinstance(chart, Distributions):
            draw_distributions(figure, chart, COLOURS)
        elif isinstance(chart, Chart):
            axes = figure.add_subplot()
            _draw_bars(axes, chart)
            _draw_axes(axes, chart)
        elif isinstance(chart, Shares):
            _draw_shares(figure.add_subplot(), chart)
        else:
            _draw_histogram(figure.add_subplot(), chart)

    inches = (min(max(7.0, 1.5 + needed), 16.0), height)
    return framed(chart.title, chart.caption, inches, paint, suffixes)


def framed(
    title: str,
    caption: str,
    inches: tuple[float, float],
    paint: Callable[["Figure"], None],
    suffixes: Sequence[str],
) -> dict[str, bytes]:
    """The files of whatever `paint` draws, in our style, by suffix."""
    from matplotlib.figure import Figure

    with _style():
        figure = Figure(figsize=inches, layout="constrained")
        paint(figure)
        columns = int(inches[0] * _CHARACTERS_PER_INCH)
        title = textwrap.fill(printable(title), columns * 3 // 4)
        figure.suptitle(title, x=0.01, ha="left", fontsize=11, fontweight="bold")
        caption = textwrap.fill(printable(caption), columns)
        figure.supxlabel(caption, x=0.01, ha="left", fontsize=8, color="#444444")
        files = {}
        for suffix in suffixes:
            output = io.BytesIO()
            metadata = {**_NO_DATES[suffix], "Creator": "cheriscope"}
            figure.savefig(output, format=suffix, metadata=metadata)
            files[suffix] = output.getvalue()
    return files


@contextmanager
def _style() -> Iterator[None]:
    import matplotlib.style

    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # A name may need glyphs that the bundled font lacks. The SVG keeps it as text.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _draw_histogram(axes: "Axes", histogram: Histogram) -> None:
    axes.vlines(list(histogram.costs), 0, list(histogram.costs.values()), color=COLOURS[0])
    axes.set_ylim(bottom=0)
    axes.set_ylabel(histogram.axis)
    axes.locator_params(axis="x", nbins=7, integer=True)
    axes.xaxis.set_major_formatter(lambda address, _: f"{int(address):#x}")
    axes.yaxis.set_major_formatter(lambda cost, _: f"{cost:,.0f}")


def _draw_shares(axes: "Axes", shares: Shares) -> None:
    width, places = _GROUP_WIDTH / len(shares.series), range(len(shares.categories))
    for index, (name, fractions) in enumerate(shares.series.items()):
        xs = [place + (index + 0.5) * width - _GROUP_WIDTH / 2 for place in places]
        axes.bar(xs, fractions, width, color=COLOURS[index % len(COLOURS)], label=printable(name))
    axes.set_xticks(places, [printable(category) for category in shares.categories])
    axes.set_ylabel(printable(shares.axis))
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)


def _draw_bars(axes: "Axes", chart: Chart) -> None:
    from matplotlib.patches import Patch

    width = _GROUP_WIDTH / len(chart.bars)
    handles: list[Artist] = []
    marks = []
    for index, bars in enumerate(chart.bars):
        colour = COLOURS[index % len(COLOURS)]
        handles.append(Patch(color=colour))
        for place, category in enumerate(chart.categories):
            x = place + (index + 0.5) * width - _GROUP_WIDTH / 2
            ratio = bars.ratios.get(category)
            if isinstance(ratio, Estimate):
                # Bars grow from 1: a ratio's neutral value, and a logarithmic axis has no 0.
                axes.bar(x, ratio.value - 1, width, bottom=1, color=colour)
                axes.hlines(ratio.value, x - width / 2, x + width / 2, color=colour, linewidth=2)
                if ratio.low and ratio.high:
                    axes.vlines(x, ratio.low, ratio.high, color="black", linewidth=0.7)
            elif ratio:
                axes.text(x, 1, f" {ratio}", rotation=90, ha="center", va="bottom", fontsize=6)
            if category in bars.published:
                marks.append((x, bars.published[category]))
    names = [printable(bars.name) for bars in chart.bars]
    if marks:
        xs, ys = zip(*marks, strict=True)
        handles += axes.plot(xs, ys, "D", markersize=4, color="black", markerfacecolor="white")
        names.append(chart.published_name)
    axes.legend(
        handles,
        names,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=min(len(names), 5 if len(chart.categories) < 8 else 8),
        frameon=False,
        columnspacing=1.2,
        handlelength=1,
    )


def ratio_scale(axes: "Axes", name: str, span: float) -> None:
    """Make the vertical axis one of ratios, whose highest is `span` times its lowest."""
    logarithmic = span > LOGARITHMIC_BEYOND
    if logarithmic:
        log_scale(axes, (1, 2, 5) if span > _FEW_TICKS_BEYOND else (1, 1.5, 2, 3, 5, 7))
    axes.use_sticky_edges = False
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:g}x")
    axes.set_ylabel(printable(name) + (" (log scale)" if logarithmic else ""))
    axes.axhline(1, color="black", linewidth=0.8, zorder=0.9)
    axes.grid(axis="y", color="#dddddd", linewidth=0.6)
    axes.set_axisbelow(True)


def _draw_axes(axes: "Axes", chart: Chart) -> None:
    ratios = [each for bars in chart.bars for each in bars.ratios.values()]
    values = [ratio.value for ratio in ratios if isinstance(ratio, Estimate)]
    values += [1, *(value for bars in chart.bars for value in bars.published.values())]
    ratio_scale(axes, chart.axis, max(values) / min(values))
    names = [_shortened(printable(category)) for category in chart.categories]
    axes.set_xticks(range(len(names)), names, rotation=35, ha="right", rotation_mode="anchor")
    axes.set_xlim(-0.6, len(names) - 0.4)


def _shortened(name: str) -> str:
    half = _NAME_CHARACTERS // 2
    return name if len(name) <= _NAME_CHARACTERS else f"{name[:half]}…{name[-half:]}"
