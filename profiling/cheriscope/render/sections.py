"""The parts of a report, which the terminal, the JSON and the page each show in their own way."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cheriscope.render import charts
from cheriscope.render.tables import Table


@dataclass(frozen=True)
class Picture:
    """A chart or a graph. Drawing is slow, so it is done only when the picture is written."""

    stem: str
    """The name of its files, without a suffix."""
    caption: str
    draw: Callable[[Sequence[str]], Mapping[str, str | bytes]]
    """Given the suffixes that are wanted, returns the files that it can make, by suffix."""


@dataclass(frozen=True)
class Section:
    key: str
    """Its field in the JSON, and its anchor in the page."""
    title: str
    blocks: Sequence[str | Table | Picture]
    """Paragraphs, tables and pictures, for the page."""
    summary: Sequence[str | Table] = ()
    """The few lines that the terminal gets."""
    data: Any = None
    """For the JSON, which leaves the section out if this is None."""


def chart_picture(stem: str, chart: charts.AnyChart) -> Picture:
    return Picture(stem, f"{chart.title}.", lambda suffixes: charts.draw(chart, suffixes))


def graph_picture(stem: str, caption: str, draw_svg: Callable[[], str]) -> Picture:
    return Picture(stem, caption, lambda _suffixes: {"svg": draw_svg()})


def data_of(sections: Sequence[Section]) -> dict[str, Any]:
    """The sections' fields of the JSON."""
    return {section.key: section.data for section in sections if section.data is not None}
