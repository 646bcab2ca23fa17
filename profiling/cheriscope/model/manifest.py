"""The record of how a run folder was made."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from cheriscope._version import __version__
from cheriscope.model.platform import Platform
from cheriscope.model.project import Project
from cheriscope.model.source import Source


class Plan(Protocol):
    """What one kind of run set out to measure. Its fields' names are stored keys."""

    KIND: ClassVar[str]


PlanT = TypeVar("PlanT", bound=Plan)
_Details = TypeVar("_Details", bound=Plan, covariant=True)


@dataclass(frozen=True)
class Manifest(Generic[_Details]):
    target: str
    """As given to `--target`."""
    platform: Platform
    details: _Details
    machine: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, Any] = field(default_factory=dict)
    source: Source | None = None
    """The user's own changes, if the program was built with any."""
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    cheriscope: str = __version__
    project: Project | None = None
    """The C program that was measured, if it was not MicroPython."""

    @property
    def label(self) -> str:
        return self.platform.label

    @property
    def machine_warnings(self) -> list[str]:
        """What about the machine puts every figure in doubt, such as a debug kernel."""
        listed = self.machine.get("warnings")
        return list(map(str, listed)) if isinstance(listed, list) else []
