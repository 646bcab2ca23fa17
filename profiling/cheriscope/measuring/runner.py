"""Makes a plan's runs in order, and stores each result as it arrives."""

import random
import shutil
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from threading import Lock

from cheriscope.building.machine_lock import machine
from cheriscope.measuring.side_by_side import side_by_side
from cheriscope.measuring.timed_runs import timed_run
from cheriscope.messages import note, step
from cheriscope.model.experiment import (
    ALLOCATOR,
    COUNTS,
    FAILED,
    OK,
    TIMED_OUT,
    TIMING,
    TOO_LONG,
    Plan,
    Record,
    Task,
)
from cheriscope.programs.micropython.instruments import count_allocations
from cheriscope.runs import records as results
from cheriscope.targets.interface import Job, JobFailed, JobTimedOut, Target

Advance = Callable[[Task], None]

_PROGRESS_LINES = 10
_MANY_RUNS = 50
_DESCRIPTIONS = {TIMING: "Timing", COUNTS: "Counting events", ALLOCATOR: "Counting allocations"}


def interleaved(plan: Plan, kind: str) -> Iterator[Task]:
    """Round by round, with each workload's configurations side by side so that drift hits all.

    Each round has its own seed, so that more rounds can be added without moving the first.
    """
    for run in range(plan.runs_of(kind)):
        generator = random.Random(f"{plan.settings.seed} {kind} {run}")
        for workload in generator.sample(sorted(plan.workloads), len(plan.workloads)):
            for configuration in generator.sample(sorted(plan.builds), len(plan.builds)):
                if plan.runs_of(kind, configuration):
                    yield Task(workload, configuration, kind, run)


class Runner:
    def __init__(
        self,
        target: Target,
        plan: Plan,
        jobs: Mapping[tuple[str, str], Job],
        folder: Path,
        records: Sequence[Record],
    ) -> None:
        self._target, self._plan, self._jobs, self._folder = target, plan, jobs, folder
        self._done = {record.task for record in records}
        self._cells: dict[tuple[str, str, str], list[Record]] = defaultdict(list)
        for record in records:
            self._cell(record.task).append(record)
        self._warm: set[tuple[str, str]] = set()
        self._user_scripts = Lock()

    def finish(self, jobs: int) -> None:
        for kind, description in _DESCRIPTIONS.items():
            tasks = list(filter(self._is_wanted, interleaved(self._plan, kind)))
            if not tasks:
                continue
            exact = kind != TIMING and self._target.exact
            with machine(self._target.name, shared=exact), step(description) as show:
                advance = _progress(description, len(tasks), show)
                if exact:
                    self._together(tasks, jobs, advance)
                else:
                    self._in_turn(tasks, advance)

    def _cell(self, task: Task, kind: str | None = None) -> list[Record]:
        return self._cells[task.workload, task.configuration, kind or task.kind]

    def _is_wanted(self, task: Task) -> bool:
        """A failure ends its own series, and a native one ends the workload's other series too."""
        before = [*self._cell(task), *self._cell(task, TIMING)]
        return task not in self._done and all(record.status == OK for record in before)

    def _store(self, record: Record, advance: Advance) -> None:
        results.append_record(self._folder, record)
        self._cell(record.task).append(record)
        if record.status in (FAILED, TIMED_OUT):
            note(f"{record.task.workload} in {record.task.configuration}: {record.status}")
        advance(record.task)

    def _in_turn(self, tasks: Sequence[Task], advance: Advance) -> None:
        for task in filter(self._is_wanted, tasks):
            self._store(self._attempt(task), advance)

    def _together(self, tasks: Sequence[Task], jobs: int, advance: Advance) -> None:
        # The longest first, so that none is left running alone at the end.
        longest_first = sorted(tasks, key=self._native_seconds, reverse=True)
        store = partial(self._store, advance=advance)
        side_by_side(self._target, jobs, self._attempt, longest_first, store)

    def _native_seconds(self, task: Task) -> float:
        measurements = (record.measurement for record in self._cell(task, TIMING))
        return min((each.cpu_seconds or 0 for each in measurements), default=0)

    def _attempt(self, task: Task) -> Record:
        job = self._jobs[task.workload, task.configuration]
        simulated = task.kind == COUNTS and self._target.exact
        limit = self._plan.settings.simulation_limit
        if simulated and self._native_seconds(task) > limit:
            return Record(task, TOO_LONG, f"over {limit:g} s natively, so only timed")
        folder = self._folder / results.raw_folder(task)
        try:
            # A user's script runs in place, and two at once might write to one file.
            with self._user_scripts if job.workload.origin else nullcontext():
                return self._measure(task, job, folder)
        except JobFailed as failure:
            if simulated and isinstance(failure, JobTimedOut):
                return Record(task, TOO_LONG, "stopped at the time-out, so only timed")
            status = TIMED_OUT if isinstance(failure, JobTimedOut) else FAILED
            reason = failure.reason.removeprefix(f"{job}: ")
            return Record(
                task, status, f"{reason}; see {results.raw_folder(task) / failure.log.name}"
            )

    def _measure(self, task: Task, job: Job, folder: Path) -> Record:
        if task.kind == ALLOCATOR:
            defines = self._plan.settings.defines
            counters = count_allocations(self._target, job, _emptied(folder), defines)
            return Record(task, OK, allocator=counters)
        if task.kind == COUNTS:
            result = self._target.count(job, _emptied(folder))
            return Record(task, OK, "", result.measurement, result.outcome)
        if (task.workload, task.configuration) not in self._warm:
            self._warm.add((task.workload, task.configuration))
            for _ in range(self._plan.settings.warmups):
                timed_run(self._target, task, job, _emptied(folder))
        return timed_run(self._target, task, job, _emptied(folder))


def _emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def _progress(description: str, total: int, show: Callable[[str], None]) -> Advance:
    done = 0

    def advance(task: Task) -> None:
        nonlocal done
        done += 1
        show(f"{done} of {total} ({task.workload} in {task.configuration})")
        if (
            total > _MANY_RUNS
            and not sys.stderr.isatty()
            and done % (total // _PROGRESS_LINES) == 0
        ):
            note(f"{description}: {done} of {total}")

    return advance
