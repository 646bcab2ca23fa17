"""Makes the runs that a sweep lacks, and stores each result as it arrives."""

import random
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from threading import Lock

from cheriscope.analysis import heap_search
from cheriscope.analysis.sweep_figures import WorkloadRecords
from cheriscope.measuring.attempts import Attempts
from cheriscope.model.experiment import OK, Record, Task
from cheriscope.model.sweep import CHECK, PROBE, SMALLEST_HEAP, Point, SweepRun
from cheriscope.model.workload import Workload
from cheriscope.programs.micropython.interpreter import Build
from cheriscope.runs import records as results
from cheriscope.targets.interface import Job

_Case = tuple[str, Point]
"""A workload's name, and where it runs."""


class Runner:
    def __init__(
        self,
        attempts: Attempts,
        run: SweepRun,
        builds: Mapping[str, Build],
        workloads: Mapping[str, Workload],
        folder: Path,
    ) -> None:
        """`builds` are by the digest of their binary."""
        self._attempts, self._builds, self._workloads = attempts, builds, workloads
        self._plan, self._folder = run.plan, folder
        self._records = dict(run.records)
        self._run = replace(run, records=self._records)
        self._storing = Lock()

    def finish(self) -> None:
        plan = self._plan
        points = {point.configuration: point for point in plan.points if point.status == OK}
        cases = [(workload, point) for workload in plan.workloads for point in points.values()]
        self._check(cases)
        readers = {workload: WorkloadRecords(self._run, workload) for workload in plan.workloads}
        cases = [(name, point) for name, point in cases if readers[name].check(point).status == OK]
        if plan.rule.memory == SMALLEST_HEAP:
            self._search_heaps(cases, readers)
        self._measure([case for case in cases if not readers[case[0]].too_long(case[1])], readers)

    def _check(self, cases: list[_Case]) -> None:
        wanted = [(case, 0) for case in cases]
        # A second run shows whether a script's own output varies.
        unknown = (name for name, each in self._workloads.items() if each.expected is None)
        wanted += [((name, self._plan.points[0]), 1) for name in unknown]
        tasks = [(self._task(case, CHECK, run), case) for case, run in wanted]
        missing = [(task, case) for task, case in tasks if task not in self._records]
        self._attempts.each("Checking answers", lambda each: self._record(*each), missing)

    def _search_heaps(self, cases: list[_Case], readers: Mapping[str, WorkloadRecords]) -> None:
        def search(case: _Case) -> None:
            workload, point = case

            def runs_in(heap_bytes: int) -> bool:
                task = readers[workload].probe_task(point, heap_bytes)
                record = self._record(task, (workload, replace(point, heap_bytes=heap_bytes)))
                return readers[workload].verdict(record).status == OK

            heap_search.smallest(runs_in)

        by_binary = {(workload, point.binary): (workload, point) for workload, point in cases}
        missing = [c for c in by_binary.values() if not readers[c[0]].figure(c[1]).memory_bytes]
        self._attempts.each("Finding the smallest heaps", search, missing)

    def _measure(self, cases: list[_Case], readers: Mapping[str, WorkloadRecords]) -> None:
        plan, kind = self._plan, self._plan.rule.metric.kind

        def measure(wanted: tuple[_Case, int]) -> None:
            case, run = wanted
            earlier = (self._records[self._task(case, kind, each)] for each in range(run))
            if all(record.status == OK for record in earlier):
                self._record(self._task(case, kind, run), case)

        missing = [
            w for w in self._rounds(cases) if self._task(w[0], kind, w[1]) not in self._records
        ]
        if plan.simulated:
            # The longest first, so that none is left running alone at the end.
            missing.sort(key=lambda w: -(readers[w[0][0]].check(w[0][1]).native_seconds or 0))
        description = f"Measuring {plan.rule.metric.heading}"
        self._attempts.each(description, measure, missing, timed=not plan.simulated)

    def _rounds(self, cases: list[_Case]) -> Iterator[tuple[_Case, int]]:
        """Each workload's points side by side in a shuffled order, so that drift hits them all."""
        for run in range(self._plan.cost_runs):
            generator = random.Random(f"{self._plan.settings.seed} {run}")
            for case in sorted(generator.sample(cases, len(cases)), key=lambda case: case[0]):
                yield case, run

    def _task(self, case: _Case, kind: str, run: int) -> Task:
        return self._plan.task(case[0], case[1].configuration, kind, run)

    def _record(self, task: Task, case: _Case) -> Record:
        """The stored one, or else a new one."""
        if task not in self._records:
            (workload, point), settings = case, self._plan.settings
            job = Job(
                self._builds[point.binary],
                self._workloads[workload],
                point.heap_bytes,
                settings.timeout,
                settings.core,
                environment=settings.environment,
            )
            record = self._attempts.attempt(task, job, None if task.kind == PROBE else self._folder)
            with self._storing:
                results.append_record(self._folder, record)
                self._records[task] = record
        return self._records[task]
