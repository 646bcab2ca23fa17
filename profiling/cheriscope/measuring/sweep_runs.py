"""Decides which runs a sweep still lacks, and in what order they are made."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from cheriscope.analysis import heap_search
from cheriscope.analysis.sweep_figures import WorkloadRecords
from cheriscope.building.program import Build
from cheriscope.measuring.jobs import job_for, placed
from cheriscope.measuring.runner import Runner
from cheriscope.model.experiment import CHECK, PROBE, TIMING, Record, Task
from cheriscope.model.status import OK
from cheriscope.model.sweep import SMALLEST_HEAP, Point, SweepRun
from cheriscope.model.workload import Workload
from cheriscope.targets.interface import Target


@dataclass(frozen=True)
class _Case:
    workload: str
    point: Point
    run: int = 0

    def __str__(self) -> str:
        return f"{self.workload} at {self.point.name}"


class SweepRuns:
    def __init__(
        self,
        target: Target,
        runner: Runner,
        run: SweepRun,
        builds: Mapping[str, Build],
        workloads: Sequence[Workload],
    ) -> None:
        """`builds` are by the digest of their binary."""
        self._runner, self._plan = runner, run.plan
        timed_runs = run.plan.cost_runs if run.plan.rule.metric.kind == TIMING else 1
        placements = placed(target, [*builds.values()], timed_runs, run.plan.settings.seed)
        self._placed = dict(zip(builds, placements, strict=True))
        self._run = replace(run, records=runner.records)  # So that it sees each new record.
        self._workloads = {each.name: each for each in workloads}

    def finish(self) -> None:
        plan = self._plan
        points = {point.configuration: point for point in plan.points if point.status == OK}
        cases = [_Case(workload, point) for workload in plan.workloads for point in points.values()]
        self._check(cases)
        judges = {workload: WorkloadRecords(self._run, workload) for workload in plan.workloads}
        cases = [case for case in cases if judges[case.workload].check(case.point).status == OK]
        if plan.rule.memory == SMALLEST_HEAP:
            self._search_heaps(cases, judges)
        self._measure([c for c in cases if not judges[c.workload].too_long(c.point)], judges)

    def _check(self, cases: list[_Case]) -> None:
        # A second run shows whether a script's own output varies.
        unknown = (name for name, each in self._workloads.items() if each.expected is None)
        wanted = [*cases, *(_Case(name, self._plan.points[0], run=1) for name in unknown)]
        missing = [case for case in wanted if self._task(case, CHECK) not in self._runner.records]
        self._runner.each("Checking answers", lambda case: self._result(case, CHECK), missing)

    def _search_heaps(self, cases: list[_Case], judges: Mapping[str, WorkloadRecords]) -> None:
        def search(case: _Case) -> None:
            def runs_in(heap_bytes: int) -> bool:
                probe = replace(case, point=replace(case.point, heap_bytes=heap_bytes))
                return judges[case.workload].verdict(self._result(probe, PROBE)).status == OK

            heap_search.smallest(runs_in)

        by_binary = {(case.workload, case.point.binary): case for case in cases}.values()
        missing = [c for c in by_binary if not judges[c.workload].figure(c.point).memory_bytes]
        self._runner.each("Finding the smallest heaps", search, missing)

    def _measure(self, cases: list[_Case], judges: Mapping[str, WorkloadRecords]) -> None:
        plan, kind = self._plan, self._plan.rule.metric.kind

        def measure(case: _Case) -> None:
            if not self._runner.has_failed(self._task(case, kind)):
                self._result(case, kind)

        missing = [
            c for c in self._rounds(cases) if self._task(c, kind) not in self._runner.records
        ]
        if plan.simulated:
            # The longest first, so that none is left running alone at the end.
            missing.sort(key=lambda c: -(judges[c.workload].check(c.point).native_seconds or 0))
        description = f"Measuring {plan.rule.metric.heading}"
        self._runner.each(description, measure, missing, timed=not plan.simulated)

    def _rounds(self, cases: list[_Case]) -> Iterator[_Case]:
        """Each workload's points side by side in a shuffled order, so that drift hits them all."""
        for run in range(self._plan.cost_runs):
            generator = random.Random(f"{self._plan.settings.seed} {run}")
            for case in sorted(generator.sample(cases, len(cases)), key=lambda c: c.workload):
                yield replace(case, run=run)

    def _task(self, case: _Case, kind: str) -> Task:
        return self._plan.task(case.workload, case.point.configuration, kind, case.run)

    def _result(self, case: _Case, kind: str) -> Record:
        """The stored record of this run, which is made first if there is none."""
        task, point = self._task(case, kind), case.point
        if task not in self._runner.records:
            build = self._placed[point.binary][case.run if kind == TIMING else 0]
            workload = self._workloads[case.workload]
            job = job_for(build, workload, self._plan.settings, point.heap_bytes)
            self._runner.store(self._runner.attempt(task, job))
        return self._runner.records[task]
