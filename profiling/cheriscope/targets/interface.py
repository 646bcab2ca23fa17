"""What every target offers. `measuring` knows no more of a target than this."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

from cheriscope.building.program import Build, Job, Program
from cheriscope.errors import RunError
from cheriscope.files import write_atomically
from cheriscope.model.configuration import Configuration
from cheriscope.model.experiment import Settings
from cheriscope.model.measurement import Measurement, Sampling
from cheriscope.model.modes import Mode
from cheriscope.model.platform import Platform
from cheriscope.model.workload import Outcome, WrongAnswer
from cheriscope.runs.layout import FAILURE_LOG, STDERR, STDOUT
from cheriscope.runs.printed import excerpt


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
    outputs += sorted(set(folder.glob("*.log")) - {log})
    parts = (f"--- {path.name}\n".encode() + excerpt(path) for path in outputs)
    write_atomically(log, os.fsencode(f"{job}: {cause}\n") + b"".join(parts))
    return kind(f"{job}: {cause}", log)


def checked_outcome(job: Job, folder: Path) -> Outcome:
    """The answer of a job that exited with status 0."""
    try:
        return job.build.program.outcome(job.workload, folder / STDOUT)
    except WrongAnswer as wrong:
        raise failure(job, folder, str(wrong)) from wrong


class Target(Protocol):
    """A machine that builds programs and runs jobs.

    `run`, `count` and `record` each create `folder` and leave their raw files there, with the
    workload's output in STDOUT and STDERR. They check its answer, and raise JobFailed for a fault
    of the workload's. Any other RunError is the target's own, such as a lost connection.
    """

    name: str
    """As given to `--target`."""
    samplers: tuple[str, ...]
    """The default first."""

    @property
    def architecture(self) -> str:
        """As in its platform. A bundle knows this before it has been to a board."""

    @property
    def platform(self) -> Platform:
        """What its figures may claim."""

    def check_mode(self, mode: Mode) -> None:
        """Raise InputError unless the mode can run here."""

    def check_settings(self, settings: Settings) -> None:
        """Raise InputError for a core or an environment that jobs could not be run with."""

    def prepare(self, sampling: Sampling | None = None, modes: Sequence[Mode] = ()) -> None:
        """Before any long step, make sure of what building and `sampling` these modes need."""

    def checks(self) -> list[Check]:
        """What is there and what is missing. Changes nothing."""

    def machine(self) -> dict[str, Any]:
        """The machine's state, for the manifest."""

    def versions(self) -> dict[str, Any]:
        """The measuring tools' versions, for the manifest."""

    def build(self, program: Program, configuration: Configuration) -> Build:
        """Build the program with this target's compiler."""

    def run(self, job: Job, folder: Path) -> Result:
        """Run at native speed on one core, for times and peak memory."""

    def count(self, job: Job, folder: Path) -> Result:
        """Count the platform's events, without stacks."""

    def record(self, job: Job, folder: Path, sampling: Sampling) -> Outcome:
        """Record cost by stack, for `samplers.read_recording` to read on any machine.

        May raise TooManyStacks.
        """

    def close(self) -> None:
        """End whatever is still running, in any thread."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()
