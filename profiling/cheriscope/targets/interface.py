"""What every target offers. Workflows know no more of a target than this."""

import json
import os
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from cheriscope.errors import RunError
from cheriscope.model.events import EVENTS
from cheriscope.model.measurement import Measurement
from cheriscope.model.modes import Mode, Stage
from cheriscope.model.workload import Outcome, Workload, WrongAnswer
from cheriscope.programs.micropython.interpreter import Build

STDOUT, STDERR = "stdout", "stderr"
FAILURE_LOG = "failure.log"
ALL_EVENTS = tuple(EVENTS)

_PRINT_TUNABLES = b"import _profiling, json\nprint(json.dumps(_profiling.tunables()))\n"
TUNABLES_PROBE = Workload("tunables", "main.py", {"main.py": _PRINT_TUNABLES})


@dataclass(frozen=True)
class Job:
    """One fresh interpreter process."""

    build: Build
    workload: Workload
    heap_bytes: int | None = None
    """None leaves the build's default."""
    timeout: float | None = None
    """In seconds."""
    core: int | None = None
    """Where a native run is pinned. None leaves the choice to the target."""
    options: tuple[str, ...] = ()
    """For the interpreter itself."""
    environment: Mapping[str, str] = field(default_factory=dict)
    """Added to the target's small fixed environment. The caller's own is not passed on."""

    def arguments(self, script: str | None = None) -> list[str]:
        """The interpreter's command line, without its own name. `script` is another path to it."""
        heap = ("-X", f"heapsize={self.heap_bytes}") if self.heap_bytes else ()
        return [*heap, *self.options, script or self.workload.script, *self.workload.arguments]

    def __str__(self) -> str:
        return f"{self.workload.name} in {self.build.mode.name} at {self.build.stage.name}"


@dataclass(frozen=True)
class Sampling:
    sampler: str
    event: str | None = None
    period: int | None = None
    """Events between samples. None, here and for the event, leaves the sampler's default."""
    depth: int | None = None
    """The most callers to keep for a stack."""


@dataclass(frozen=True)
class Result:
    measurement: Measurement
    outcome: Outcome


@dataclass(frozen=True)
class Check:
    """One line of `doctor`."""

    subject: str
    found: str | None
    """What is there, or None."""
    remedy: str = ""
    """The command that mends it."""
    required: bool = True


class JobFailed(RunError):
    """A workload crashed or gave a wrong answer. `log` holds what it printed."""

    def __init__(self, reason: str, log: Path) -> None:
        super().__init__(f"{reason}; see {log}")
        self.reason = reason
        self.log = log


class JobTimedOut(JobFailed):
    """A workload was stopped at its time-out."""


class TooManyStacks(RunError):
    """A recording outgrew its budget. One that keeps only `depth` callers may not."""

    def __init__(self, job: Job, depth: int) -> None:
        super().__init__(f"{job} has more distinct stacks than the memory budget holds")
        self.depth = depth


def failure(job: Job, folder: Path, cause: str, kind: type[JobFailed] = JobFailed) -> JobFailed:
    """The error for a failed job, with a log made of what it left in `folder`."""
    log = folder / FAILURE_LOG
    outputs = [path for path in (folder / STDOUT, folder / STDERR) if path.exists()]
    with log.open("wb") as stream:
        stream.write(os.fsencode(f"{job}: {cause}\n"))
        for path in [*outputs, *sorted(set(folder.glob("*.log")) - {log})]:
            stream.write(f"--- {path.name}\n".encode())
            with path.open("rb") as output:
                shutil.copyfileobj(output, stream)
    return kind(f"{job}: {cause}", log)


def checked_outcome(job: Job, folder: Path) -> Outcome:
    """The answer of a job that exited with status 0."""
    try:
        return job.workload.outcome((folder / STDOUT).read_bytes())
    except WrongAnswer as wrong:
        raise failure(job, folder, str(wrong)) from wrong


class Target(ABC):
    """`run`, `count` and `record` each create `folder` and leave their raw files there, with the
    workload's output in STDOUT and STDERR. They check its answer, and raise JobFailed for a fault
    of the workload's. Any other RunError is the target's own, such as a lost connection.
    """

    name: str
    """As given to `--target`."""
    samplers: tuple[str, ...]
    """The default first."""
    exact: bool
    """Whether `count` repeats exactly. Then once is enough, and threads may call it together."""

    @property
    @abstractmethod
    def label(self) -> str:
        """Where the figures come from. It travels with every one of them."""

    @abstractmethod
    def check_mode(self, mode: Mode) -> None:
        """Raise InputError unless the mode can be measured here."""

    @abstractmethod
    def prepare(self, sampling: Sampling | None = None) -> None:
        """Make sure of what building, measuring and `sampling` need, before any long step."""

    @abstractmethod
    def checks(self) -> list[Check]:
        """What is there and what is missing. Changes nothing."""

    @abstractmethod
    def machine(self) -> dict[str, Any]:
        """The machine's state, for the manifest."""

    @abstractmethod
    def versions(self) -> dict[str, Any]:
        """The measuring tools' versions, for the manifest."""

    @abstractmethod
    def build(self, mode: Mode, stage: Stage, defines: Mapping[str, Any] | None = None) -> Build:
        """An interpreter for this target, with `defines` as extra macros."""

    @abstractmethod
    def run(self, job: Job, folder: Path) -> Result:
        """Run at native speed on one core, for times and peak memory."""

    @abstractmethod
    def count(self, job: Job, folder: Path, events: Sequence[str] = ALL_EVENTS) -> Result:
        """Count those of `events` that the target has, without stacks."""

    @abstractmethod
    def record(self, job: Job, folder: Path, sampling: Sampling) -> Outcome:
        """Record cost by stack, for `samplers.read_recording` to read on any machine.

        May raise TooManyStacks.
        """

    @abstractmethod
    def close(self) -> None:
        """End whatever is still running, in any thread."""

    def tunables(self, build: Build, heap_bytes: int | None = None) -> dict[str, int]:
        """The build's settings by macro name, and "heap_bytes", as the interpreter reports them."""
        with tempfile.TemporaryDirectory(prefix="cheriscope-") as scratch:
            try:
                self.run(Job(build, TUNABLES_PROBE, heap_bytes), Path(scratch))
            except JobFailed as failed:
                raise RunError(f"the interpreter does not start: {failed.reason}") from failed
            settings: dict[str, int] = json.loads(Path(scratch, STDOUT).read_bytes())
        return dict(sorted(settings.items()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()
