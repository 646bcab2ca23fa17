"""Runs that may well fail, as at a bad value or in a small heap, and several of them at once."""

import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import count, cycle
from pathlib import Path
from threading import Lock, local
from typing import TypeVar

from cheriscope.building.machine_lock import machine
from cheriscope.measuring.side_by_side import side_by_side
from cheriscope.messages import step
from cheriscope.model.experiment import COUNTS, FAILED, OK, TIMED_OUT, TOO_LONG, Record, Task
from cheriscope.model.sweep import OUT_OF_MEMORY, WRONG_ANSWER
from cheriscope.model.workload import Outcome, WrongAnswer
from cheriscope.runs.records import raw_folder
from cheriscope.targets.interface import STDERR, Job, JobFailed, JobTimedOut, Target

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Attempts:
    def __init__(self, target: Target, jobs: int) -> None:
        self._target, self._jobs = target, jobs
        self._worker = local()
        self._user_scripts = Lock()

    def each(
        self,
        description: str,
        work: Callable[[_Item], _Result],
        items: Sequence[_Item],
        *,
        timed: bool = False,
    ) -> list[_Result]:
        """Work that is timed, or on a board, is done in order and has the target to itself."""
        if not items:
            return []
        together = self._target.exact and not timed
        with machine(self._target.name, shared=together), step(description) as show:
            if together:
                return self._together(work, items, show)
            done = []
            for item in items:
                done.append(work(item))
                show(f"{len(done)} of {len(items)}")
            return done

    def attempt(self, task: Task, job: Job, run_folder: Path | None = None) -> Record:
        """Without a run folder, only the status and the answer are kept."""
        if run_folder is None:
            with tempfile.TemporaryDirectory(prefix="cheriscope-") as scratch:
                record = self._attempt(task, job, Path(scratch), "")
            outcome = record.outcome and Outcome(record.outcome.answer)
            return Record(task, record.status, record.reason, outcome=outcome)
        place = raw_folder(task)
        shutil.rmtree(run_folder / place, ignore_errors=True)
        return self._attempt(task, job, run_folder / place, str(place))

    def _attempt(self, task: Task, job: Job, folder: Path, place: str) -> Record:
        measure = self._target.count if task.kind == COUNTS else self._target.run
        job = replace(job, core=getattr(self._worker, "core", job.core))
        try:
            # A user's script runs in place, and two at once might write to one file.
            with self._user_scripts if job.workload.origin else nullcontext():
                result = measure(job, folder)
        except JobFailed as failure:
            if isinstance(failure, JobTimedOut) and task.kind == COUNTS and self._target.exact:
                return Record(task, TOO_LONG, "stopped at the time-out")
            reason = failure.reason.removeprefix(f"{job}: ")
            log = f"; see {place}/{failure.log.name}" if place else ""
            return Record(task, _status(failure, folder), reason + log)
        return Record(task, OK, "", result.measurement, result.outcome)

    def _together(
        self, work: Callable[[_Item], _Result], items: Sequence[_Item], show: Callable[[str], None]
    ) -> list[_Result]:
        cores, done = cycle(sorted(os.sched_getaffinity(0))), count(1)

        def take_core() -> None:
            # Native runs are pinned, and would otherwise all choose the same core.
            self._worker.core = next(cores)

        def finished(_result: _Result) -> None:
            show(f"{next(done)} of {len(items)}")

        return side_by_side(self._target, self._jobs, work, items, finished, take_core)


def _status(failure: JobFailed, folder: Path) -> str:
    if isinstance(failure, JobTimedOut):
        return TIMED_OUT
    errors = (folder / STDERR).read_bytes() if (folder / STDERR).exists() else b""
    if any(line.startswith(b"MemoryError") for line in errors.splitlines()):
        return OUT_OF_MEMORY
    return WRONG_ANSWER if isinstance(failure.__cause__, WrongAnswer) else FAILED
