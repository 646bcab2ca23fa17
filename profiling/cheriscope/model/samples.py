"""Values to compare, whether they came from a run folder or from another tool."""

from dataclasses import dataclass, field

from cheriscope.model.metrics import Metric

Key = tuple[str, str]
"""A benchmark's name and a metric's."""


@dataclass(frozen=True)
class Series:
    values: tuple[float, ...]
    """One for each process."""
    exact: bool = False
    placed: bool = False
    """Whether the values are exact, but each for one placement of code and heap."""


@dataclass(frozen=True)
class Absence:
    """Why a value that was wanted is not there."""

    status: str
    reason: str = ""


@dataclass
class Samples:
    """One side of a comparison."""

    name: str
    label: str
    """Where the figures come from."""
    benchmarks: list[str]
    metrics: list[Metric]
    series: dict[Key, Series | Absence] = field(default_factory=dict)
    """A key is missing where the metric was not asked for, or the target cannot measure it."""
    caveat: str = ""
    """What the figures leave out."""
    heap_bytes: int | None = None
    events: dict[str, str] = field(default_factory=dict)
    """The name under which each metric was counted, which says whether it was simulated."""
    held_out: frozenset[str] = frozenset()
    notes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """What even the briefest report must say of this side."""
    warnings: list[str] = field(default_factory=list)
    arithmetic: bool = False
    """Whether the tool that measured these takes arithmetic means."""
    summarised: bool = False
    """Whether each value is a mean of runs that the file does not hold."""
