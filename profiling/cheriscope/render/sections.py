"""The parts of a report, which the terminal, the JSON and the page each show in their own way."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cheriscope.render import charts
from cheriscope.render.tables import Table


@dataclass(frozen=True)
class Picture:
    """A chart or a graph. Drawing is slow, so it is done only when the picture is written."""

    stem: str
    """The name of its files, without a suffix."""
    caption: str
    """Empty for a picture that explains itself."""
    draw: Callable[[Sequence[str]], Mapping[str, str | bytes]]
    """Given the suffixes that are wanted, returns the files that it can make, by suffix."""
    on_page: bool = True
    """False for one that is only written as a file, since the explorer shows it."""


@dataclass(frozen=True)
class Explorer:
    """The page's interactive graph and tables."""

    data: Callable[[], Mapping[str, Any]]


Block = str | Table | Picture | Explorer


@dataclass(frozen=True)
class Section:
    key: str
    """Its field in the JSON, and its anchor in the page."""
    title: str
    blocks: Sequence[Block]
    """Paragraphs, tables and pictures, for the page."""
    summary: Sequence[str | Table] = ()
    """The few lines that the terminal gets with --verbose."""
    data: Any = None
    """For the JSON, which leaves the section out if this is None."""
    topic: str = ""
    """Its entry in the page's navigation, if that is not its title."""
    faults: Sequence[str] = ()
    """Sentences on what could not be measured, which the report's opening repeats."""


def in_topic(topic: str, *sections: Section | None) -> list[Section]:
    return [replace(section, topic=topic) for section in sections if section]


def chart_picture(stem: str, chart: charts.AnyChart) -> Picture:
    return Picture(stem, "", lambda suffixes: charts.draw(chart, suffixes))


def graph_picture(stem: str, caption: str, draw_svg: Callable[[], str]) -> Picture:
    return Picture(stem, caption, lambda _suffixes: {"svg": draw_svg()})


def graph_file(stem: str, draw_svg: Callable[[], str]) -> Picture:
    return replace(graph_picture(stem, "", draw_svg), on_page=False)


def data_of(sections: Sequence[Section]) -> dict[str, Any]:
    """The sections' fields of the JSON."""
    return {section.key: section.data for section in sections if section.data is not None}
