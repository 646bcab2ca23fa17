"""The one runner: runs jobs, in parallel where safe, and records failures as results."""

import os
import shutil
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import nullcontext
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import TypeVar

from cheriscope.building.machine_lock import machine
from cheriscope.building.program import Job
from cheriscope.diagnosis.revoker import read_revoker
from cheriscope.errors import InputError
from cheriscope.measuring.progress import Progress
from cheriscope.messages import step
from cheriscope.model.experiment import CHECK, COUNTS, PROBE, TIMING, Record, Task
from cheriscope.model.status import FAILED, OK, OUT_OF_MEMORY, TIMED_OUT, TOO_LONG, WRONG_ANSWER
from cheriscope.model.workload import Outcome, WrongAnswer
from cheriscope.runs.layout import STDERR, raw_folder
from cheriscope.runs.printed import limit_output
from cheriscope.runs.records import append_record
from cheriscope.targets.interface import JobFailed, JobTimedOut, Target, TooManyStacks, failure

Reader = Callable[[Record, Path], Record]
"""Adds to a record what else its process left in a folder."""

_WAKE_SECONDS = 0.5
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Runner:
    def __init__(
        self,
        target: Target,
        workers: int,
        folder: Path | None = None,
        records: Iterable[Record] = (),
        *,
        name_causes: bool = False,
    ) -> None:
        """`records` are those that `folder` holds already.

        With `name_causes`, running out of memory and a wrong answer get statuses of their own.
        """
        self._target, self._workers, self._folder = target, workers, folder
        self._name_causes = name_causes
        self._whole_outputs: set[Path] = set()
        self._worker = threading.local()
        self._user_scripts, self._storing = threading.Lock(), threading.Lock()
        self.records: dict[Task, Record] = {}
        self._series: dict[Task, list[Record]] = defaultdict(list)
        for record in records:
            self._remember(record)

    def each(
        self,
        description: str,
        work: Callable[[_Item], _Result],
        items: Sequence[_Item],
        *,
        timed: bool = False,
        hint: str = "",
    ) -> list[_Result]:
        """Do the work for every item. `hint` is added to the reminders during a long wait.

        Work that is timed, or on a board, is done in order and has the machine to itself. It
        must build nothing: waiting for the cache while holding the machine could deadlock.
        """
        if not items:
            return []
        shared = self._target.platform.parallel and not timed
        with machine(self._target.name, shared=shared), step(description) as show:
            progress = Progress(description, len(items), show)

            def tracked(item: _Item) -> _Result:
                with progress.running(str(item)):
                    return work(item)

            with progress.reminding(hint):
                if shared and self._workers > 1:
                    return self._in_parallel(tracked, items)
                return list(map(tracked, items))

    def series(self, task: Task) -> list[Record]:
        """The records so far of all runs of the task's workload, configuration and kind."""
        return self._series[replace(task, run=0)]

    def has_failed(self, task: Task) -> bool:
        return any(record.status != OK for record in self.series(task))

    def store(self, record: Record) -> Record:
        with self._storing:
            if self._folder:
                append_record(self._folder, record)
            self._remember(record)
        return record

    def attempt(
        self, task: Task, job: Job, read: Reader | None = None, place: Path | None = None
    ) -> Record:
        """Run the job, leaving its files at `place` in the run folder. The record is not stored.

        Of a PROBE, only the status and the answer are kept.
        """
        if self._folder is None or task.kind == PROBE:
            with tempfile.TemporaryDirectory(prefix="cheriscope-") as scratch:
                record = self._attempt(task, job, read, Path(scratch), None)
            if task.kind != PROBE:
                return record
            outcome = record.outcome and Outcome(record.outcome.answer)
            return Record(task, record.status, record.reason, outcome=outcome)
        place = place or raw_folder(task)
        shutil.rmtree(self._folder / place, ignore_errors=True)
        record = self._attempt(task, job, read, self._folder / place, place)
        self.limit_output(self._folder / place, whole=task.kind in (TIMING, CHECK) and not task.run)
        return record

    def limit_output(self, folder: Path, *, whole: bool) -> None:
        with self._storing:
            limit_output(folder, self._whole_outputs, whole=whole)

    def _attempt(
        self, task: Task, job: Job, read: Reader | None, folder: Path, place: Path | None
    ) -> Record:
        try:
            return self._measure(task, job, read, folder)
        except JobFailed as failed:
            simulated = task.kind == COUNTS and self._target.platform.exact_counts
            if simulated and isinstance(failed, JobTimedOut):
                return Record(task, TOO_LONG, "stopped at the time-out, so only timed")
            log = f"; see {place / failed.log.name}" if place else ""
            reason = failed.reason.removeprefix(f"{job}: ") + log
            return Record(task, self._status(failed, job, folder), reason)

    def _measure(self, task: Task, job: Job, read: Reader | None, folder: Path) -> Record:
        measure = self._target.count if task.kind == COUNTS else self._target.run
        # A user's script runs in place, and two at once might write to one file.
        with nullcontext() if job.arguments_in_place is None else self._user_scripts:
            result = measure(replace(job, core=getattr(self._worker, "core", job.core)), folder)
        revoker = read_revoker(folder / STDERR) if job.build.mode.revoker else None
        record = Record(task, OK, "", result.measurement, result.outcome, revoker=revoker)
        try:
            return read(record, folder) if read else record
        except InputError as error:
            raise failure(job, folder, f"its {task.kind} report did not arrive whole") from error

    def _status(self, failed: JobFailed, job: Job, folder: Path) -> str:
        if isinstance(failed, JobTimedOut):
            return TIMED_OUT
        if not self._name_causes:
            return FAILED
        if job.build.program.ran_out_of_memory(folder / STDERR):
            return OUT_OF_MEMORY
        return WRONG_ANSWER if isinstance(failed.__cause__, WrongAnswer) else FAILED

    def _remember(self, record: Record) -> None:
        self.records[record.task] = record
        self.series(record.task).append(record)

    def _in_parallel(
        self, work: Callable[[_Item], _Result], items: Sequence[_Item]
    ) -> list[_Result]:
        cores = cycle(sorted(os.sched_getaffinity(0)))

        def take_core() -> None:
            # Native runs are pinned, and would otherwise all choose the same core.
            self._worker.core = next(cores)

        with ThreadPoolExecutor(self._workers, initializer=take_core) as pool:
            try:
                futures = [pool.submit(work, item) for item in items]
                pending = set(futures)
                while pending:
                    # A Ctrl-C that lands just before a wait begins is seen only when it ends.
                    done, pending = wait(pending, _WAKE_SECONDS, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
            except BaseException as error:
                pool.shutdown(wait=False, cancel_futures=True)
                # Closing ends the runs under way, but after TooManyStacks the target is needed.
                if not isinstance(error, TooManyStacks):
                    self._target.close()
                raise
        return [future.result() for future in futures]
