"""A `review` run: the same profiles before and after a change, and what the change touched."""

from dataclasses import dataclass
from typing import ClassVar

from cheriscope.model.fault import Fault
from cheriscope.model.modes import find_mode
from cheriscope.model.source import Source

BEFORE, AFTER = "before", "after"


@dataclass(frozen=True)
class Check:
    """One workload's run after the change, with capabilities enforced."""

    failure: str | None
    fault: Fault | None = None


@dataclass(frozen=True)
class ReviewPlan:
    """The manifest's own source is the one after the change."""

    KIND: ClassVar[str] = "review"

    workloads: list[str]
    modes: list[str]
    before: Source | None
    defines: dict[str, int | str]
    """These apply only after the change."""
    failed_before: dict[str, str]
    """Why a workload could not run without the change, such as one that imports a new module."""
    checks: dict[str, Check]
    limit_percent: float | None

    def __post_init__(self) -> None:
        if not (self.workloads and self.modes):
            raise ValueError("it has no workloads or no modes")
        for name in self.modes:
            find_mode(name)


@dataclass(frozen=True)
class ChangedLine:
    side: str
    """AFTER for a line that was added, and BEFORE for one that was removed."""
    file: str
    number: int
    text: str

    @property
    def place(self) -> str:
        return f"{self.file}:{self.number}"


@dataclass(frozen=True)
class LineCode:
    """The instructions of one changed line in one function, with those of what it inlines."""

    line: ChangedLine
    function: str
    addresses: list[int]


@dataclass(frozen=True)
class CodeChange:
    """What a change did to one mode's executable."""

    identical: bool
    """Whether all that is loaded, both code and data, is the same."""
    lines: list[LineCode]
    places: dict[str, str]
    """The file and line at which each function starts, after the change."""
