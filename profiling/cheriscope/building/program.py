"""What a program offers so that it can be measured: builds, jobs and instruments."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from cheriscope.building.compilers import Compiler
from cheriscope.model.configuration import STACK_LIBRARY, Configuration
from cheriscope.model.experiment import Record
from cheriscope.model.modes import Mode
from cheriscope.model.source import Source, SourceRequest
from cheriscope.model.workload import Outcome, Workload


@dataclass(frozen=True)
class Build:
    """An executable in the cache."""

    program: "Program"
    configuration: Configuration
    path: Path
    key: str
    """Changes whenever the executable might."""
    compiler: str
    flags: tuple[str, ...]

    @property
    def mode(self) -> Mode:
        return self.configuration.mode

    @property
    def libraries(self) -> list[Path]:
        """The shared libraries of our own that must stay beside it."""
        return [*self.path.parent.glob(STACK_LIBRARY)]


@dataclass(frozen=True)
class Job:
    """One process, which a target runs in a folder that holds the workload's files."""

    build: Build
    workload: Workload
    arguments: tuple[str, ...]
    """The command line, without the executable's name."""
    arguments_in_place: tuple[str, ...] | None = None
    """If given, the host uses these and stays in the user's own folder."""
    heap_bytes: int | None = None
    timeout: float | None = None
    core: int | None = None
    """Where a native run is pinned. None leaves the choice to the target."""
    environment: Mapping[str, str] = field(default_factory=dict)
    """Added to the target's small fixed environment. The caller's own is not passed on."""
    marker: str | None = None
    """The pattern of the function whose calls end its phases, if that is not our own."""

    def __str__(self) -> str:
        return f"{self.workload.name} in {self.build.configuration.in_words}"


@dataclass(frozen=True)
class Instrument:
    """A native run in which the program reports on itself, such as on its allocations."""

    folder: str
    """Where a profile keeps the run's files, inside a mode's raw folder."""
    read: Callable[[Mapping[str, int], Record, Path], Record]
    """Adds the report to a record, given the build's tunables and the run's folder."""
    suits_profile: Callable[[Workload, Mode, Sequence[Mode]], bool]
    """Whether a profile of this workload in these modes needs the run in one of them."""
    variant: Callable[[Configuration], Configuration] = lambda configuration: configuration
    """The build that makes the report, given the one that is measured."""
    environment: Callable[[], Mapping[str, str]] = dict


class Program(Protocol):
    name: str
    """Also the name of its executable."""
    instruments: Mapping[str, Instrument]
    """By the kind of task that each serves: TIMING, ALLOCATOR or CAPABILITIES."""
    tunables_probe: Workload | None
    """Prints the build's settings, and "heap_bytes", as a JSON object. None if it cannot."""

    def prepare_source(self, request: SourceRequest) -> Source:
        """Copy a user's changes into the cache, ready to be built."""

    def difference(self, before: Source | None, after: Source | None) -> bytes:
        """The unified diff between two sources. None stands for the program as we ship it."""

    def check_macros(self, names: Sequence[str], source: Source | None) -> None:
        """Raise InputError for a macro that the source does not use."""

    def build(self, configuration: Configuration, compiler: Compiler) -> Build:
        """Build the executable, or take it from the cache.

        With a compiler that is `on_board`, the build is a recipe for board.sh instead.
        """

    def command(self, build: Build, workload: Workload, heap_bytes: int | None) -> Job:
        """The job that runs the workload."""

    def outcome(self, workload: Workload, stdout: Path) -> Outcome:
        """Read what a successful process printed. Raises WrongAnswer."""

    def ran_out_of_memory(self, stderr: Path) -> bool:
        """Whether that is why a process failed."""

    def archive_sources(self, build: Build, archive: Path) -> None:
        """Write the C source as a zip file, so that a profile can be annotated anywhere."""
