"""Figures that others measured on Morello, from benchmarks/published.toml."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from cheriscope.programs.micropython.catalogue import catalogue
from cheriscope.resources import BENCHMARKS

GEOMETRIC_MEAN = "geometric mean"
PATCHED_STAGE = "patched"
"""The paper's last step, a binary edited by hand. No build of ours corresponds to it."""
_OTHERS = "others"
_SHORT_TIME = 10


@dataclass(frozen=True)
class Publication:
    short: str
    citation: str
    url: str


@dataclass(frozen=True)
class PublishedRatio:
    """A ratio of purecap to hybrid."""

    source: Publication
    place: str
    stage: str
    benchmark: str
    metric: str
    ratio: float
    low: float | None = None
    """Where only a range was published, its bottom. `ratio` is then its top."""
    at_most: bool = False

    @property
    def text(self) -> str:
        if self.low is not None:
            return f"{self.low}x to {self.ratio}x"
        return f"under {self.ratio}x" if self.at_most else f"{self.ratio}x"


@dataclass(frozen=True)
class CompartmentFigure:
    """The times of a C program in plain aarch64, and in purecap with c18n."""

    source: Publication
    place: str
    benchmark: str
    metric: str
    outside: float
    inside: float

    @property
    def ratio(self) -> float:
        return self.inside / self.outside

    @property
    def text(self) -> str:
        # The short times were published with two digits.
        digits = 2 if self.outside < _SHORT_TIME else 3
        return f"{self.ratio:.{digits}g}x"

    @property
    def cited(self) -> str:
        return f"{self.source.short}, {self.place}"


@dataclass(frozen=True)
class StackFigure:
    """One arrangement of a network stack. published.toml describes the fields."""

    source: Publication
    arrangement: str
    applications: int
    megabits: Sequence[int] = ()
    added_ns: int | None = None


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads((BENCHMARKS / "published.toml").read_text(encoding="utf-8"))


def sources() -> dict[str, Publication]:
    return {key: Publication(**fields) for key, fields in _data()["sources"].items()}


@cache
def figures() -> tuple[PublishedRatio, ...]:
    return tuple(PublishedRatio(source, **row) for source, row in _rows("figures"))


def published_ratios(benchmark: str, stage: str) -> list[PublishedRatio]:
    """At most one figure a metric: the benchmark's own, or else the range that covers it."""
    entry = catalogue().get(benchmark)
    names = (_OTHERS, benchmark) if entry and entry.paper else (benchmark,)
    by_metric = {
        figure.metric: figure
        for name in names
        for figure in figures()
        if (figure.benchmark, figure.stage) == (name, stage)
    }
    return list(by_metric.values())


def nearest_published_ratios(benchmark: str, stage: str) -> list[PublishedRatio]:
    """As `published_ratios`, with the paper's last build standing in for our later stages.

    Show each figure's own `stage` with it.
    """
    covered = any(figure.stage == stage for figure in figures())
    return published_ratios(benchmark, stage if covered else "frame")


def _rows(table: str, **wanted: object) -> Iterator[tuple[Publication, dict[str, Any]]]:
    """The rows of one of the file's tables that have these values, each with its source."""
    for key, rows in _data()[table].items():
        yield from ((sources()[key], row) for row in rows if wanted.items() <= row.items())


def compartment_figure(benchmark: str, metric: str) -> CompartmentFigure | None:
    rows = _rows("compartments", benchmark=benchmark, metric=metric)
    return next((CompartmentFigure(source, **row) for source, row in rows), None)


def stack_figure(arrangement: str, applications: int) -> StackFigure | None:
    rows = _rows("stacks", arrangement=arrangement, applications=applications)
    return next((StackFigure(source, **row) for source, row in rows), None)


def published_share(benchmark: str, stage: str, function: str) -> float | None:
    """The share of the benchmark's samples that fell in `function`."""
    rows = _rows("shares", benchmark=benchmark, stage=stage, function=function)
    return next((float(row["share"]) for _, row in rows), None)
