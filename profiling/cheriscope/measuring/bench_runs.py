"""Decides which runs a `bench` still lacks, and in what order they are made."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from cheriscope.building.program import Build
from cheriscope.measuring import jobs
from cheriscope.measuring.runner import Runner
from cheriscope.messages import note
from cheriscope.model.experiment import (
    ALLOCATOR,
    CAPABILITIES,
    COUNTS,
    TIMING,
    BenchPlan,
    Record,
    Task,
)
from cheriscope.model.status import FAILED, NOT_RUN, OK, TIMED_OUT, TOO_LONG
from cheriscope.model.workload import Workload
from cheriscope.targets.interface import Target

ACTIVITIES = {
    TIMING: "Timing",
    COUNTS: "Counting events",
    ALLOCATOR: "Counting allocations",
    CAPABILITIES: "Counting capability operations",
}


class BenchRuns:
    def __init__(
        self,
        target: Target,
        plan: BenchPlan,
        builds: Mapping[str, Build],
        workloads: Sequence[Workload],
    ) -> None:
        """Makes the instruments' builds too, so that nothing is compiled between runs."""
        self._plan = plan
        self._workloads = {each.name: each for each in workloads}
        self._warm: set[tuple[str, str]] = set()
        self._builds: dict[tuple[str, str], list[Build]] = {}
        """By configuration and kind, with one for each run."""
        for kind in ACTIVITIES:
            own = {
                name: jobs.instrumented(target, build, instrument) if instrument else build
                for name, build in builds.items()
                if plan.runs_of(kind, name)
                for instrument in [build.program.instruments.get(kind)]
            }
            placed = jobs.placed(target, [*own.values()], plan.runs_of(kind), plan.settings.seed)
            self._builds |= {(name, kind): each for name, each in zip(own, placed, strict=True)}

    def finish(self, runner: Runner) -> None:
        for kind, activity in ACTIVITIES.items():
            tasks = [task for task in self._interleaved(kind) if _is_wanted(runner, task)]
            if kind != TIMING and self._plan.exact_counts:
                # The longest first, so that none is left running alone at the end.
                tasks.sort(key=partial(_native_seconds, runner), reverse=True)
            runner.each(activity, partial(self._make, runner), tasks, timed=kind == TIMING)

    def _interleaved(self, kind: str) -> Iterator[Task]:
        """Round by round, with each workload's configurations side by side so that drift hits all.

        Each round has its own seed, so that more rounds can be added without moving the first.
        """
        plan = self._plan
        for run in range(plan.runs_of(kind)):
            generator = random.Random(f"{plan.settings.seed} {kind} {run}")
            for workload in generator.sample(sorted(plan.workloads), len(plan.workloads)):
                for configuration in generator.sample(sorted(plan.builds), len(plan.builds)):
                    if plan.runs_of(kind, configuration):
                        yield Task(workload, configuration, kind, run)

    def _make(self, runner: Runner, task: Task) -> None:
        if _is_wanted(runner, task):
            status = runner.store(self._result(runner, task)).status
            if status in (FAILED, TIMED_OUT):
                note(f"{task}: {status}")

    def _result(self, runner: Runner, task: Task) -> Record:
        settings, build = self._plan.settings, self._builds[task.configuration, task.kind][task.run]
        if lacked := build.configuration.lacks(self._workloads[task.workload]):
            return Record(task, NOT_RUN, f"it needs {lacked}")
        is_slowed = task.kind in (COUNTS, CAPABILITIES) and self._plan.exact_counts
        if is_slowed and _native_seconds(runner, task) > (limit := settings.simulation_limit):
            return Record(task, TOO_LONG, f"over {limit:g} s natively, so only timed")

        job, read = jobs.job_for(build, self._workloads[task.workload], settings), None
        if instrument := build.program.instruments.get(task.kind):
            job = jobs.with_instrument(job, instrument)
            read = partial(instrument.read, self._plan.builds[task.configuration].tunables)
        if task.kind == TIMING and (task.workload, task.configuration) not in self._warm:
            self._warm.add((task.workload, task.configuration))
            for _ in range(settings.warmups):
                if (warm_up := runner.attempt(task, job, read)).status != OK:
                    return warm_up
        return runner.attempt(task, job, read)


def _is_wanted(runner: Runner, task: Task) -> bool:
    """A failure ends its own series, and a timed run's ends the workload's other series too."""
    failed = runner.has_failed(task) or runner.has_failed(replace(task, kind=TIMING))
    return task not in runner.records and not failed


def _native_seconds(runner: Runner, task: Task) -> float:
    timed = runner.series(replace(task, kind=TIMING))
    return min((record.measurement.cpu_seconds or 0 for record in timed), default=0)
