"""A part of a report, which the terminal, the JSON and the page each show in their own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cheriscope.render import tables
from cheriscope.render.tables import Table


@dataclass(frozen=True)
class Picture:
    file_name: str
    """It is written to the run folder under this name, and embedded in the page."""
    svg: str
    caption: str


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


def to_terminal(sections: Sequence[Section]) -> str:
    blocks = (block for section in sections for block in section.summary)
    return "\n".join(
        tables.wrap(block) + "\n" if isinstance(block, str) else tables.to_terminal(block)
        for block in blocks
    )
