"""What a sweep's records say of each workload at each point. Its runner goes by the same rules."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cheriscope.analysis import heap_search
from cheriscope.analysis.comparison import listed
from cheriscope.model.experiment import CHECK, PROBE, Record, Task
from cheriscope.model.metrics import METRICS
from cheriscope.model.status import FAILED, NOT_RUN, OK, TIMED_OUT, TOO_LONG, WRONG_ANSWER
from cheriscope.model.sweep import HEAP_SIZE, PEAK_MEMORY, Point, SweepRun

FAR_SLOWER = 3
"""The least factor in single native runs that is believed without a count."""
_NOT_MEASURED = "not measured"


@dataclass(frozen=True)
class Figure:
    """One workload at one point."""

    status: str = OK
    reason: str = ""
    costs: tuple[float, ...] = ()
    """One for each process."""
    memory_bytes: float | None = None
    native_seconds: float | None = None
    """The CPU time of its first run, or the time-out that stopped it."""


class _NotProbed(Exception):
    pass


def held_out_warning(names: Sequence[str]) -> str | None:
    if not names:
        return None
    return (
        f"held out from tuning: {listed(names)}; values that are chosen with these leave nothing"
        " to show that a gain carries over"
    )


def varying_warning(names: Sequence[str]) -> str | None:
    if not names:
        return None
    return f"the output of {listed(names)} varies from run to run, so it was not checked"


def figures_of(run: SweepRun) -> dict[tuple[str, str], Figure]:
    """By the point's name and the workload's."""
    figures: dict[tuple[str, str], Figure] = {}
    for workload in run.plan.workloads:
        reader = WorkloadRecords(run, workload)
        figures |= {(point.name, workload): reader.figure(point) for point in run.plan.points}
    return figures


class WorkloadRecords:
    """Judges one workload's records. The CHECK runs must be in; others may arrive later."""

    def __init__(self, run: SweepRun, workload: str) -> None:
        self._plan, self._records, self._workload = run.plan, run.records, workload
        own = self._answers(self._plan.points[0])
        self.output_varies = len(own) > 1
        # Where the defaults fail, as in too small a heap, the points have to outvote each other.
        votes = Counter(own or [a for point in self._plan.grid for a in self._answers(point)])
        checked = self._plan.settings.check_output and not self.output_varies
        self._right_answer = votes.most_common(1)[0][0] if votes and checked else None
        seconds = (self.check(point) for point in self._plan.grid)
        self._fastest = min((c.native_seconds or 0 for c in seconds if c.status == OK), default=0)

    def task(self, point: Point, kind: str, run: int = 0) -> Task:
        return self._plan.task(self._workload, point.configuration, kind, run)

    def verdict(self, record: Record | None) -> Figure:
        if record is None:
            return Figure(NOT_RUN)
        answer = record.outcome.answer if record.outcome else None
        if record.status == OK and self._right_answer not in (None, answer):
            return Figure(WRONG_ANSWER, "its output is not the usual one (--any-output allows it)")
        return Figure(record.status, record.reason)

    def check(self, point: Point) -> Figure:
        """The status and time of the point's first native run."""
        if point.status != OK:
            return Figure(point.status, point.reason)
        record = self._records.get(self.task(point, CHECK))
        verdict = self.verdict(record)
        if record and verdict.status == OK:
            return Figure(native_seconds=METRICS["cpu_time"].read(record))
        stopped = self._plan.settings.timeout if verdict.status == TIMED_OUT else None
        return replace(verdict, native_seconds=stopped)

    def too_long(self, point: Point) -> bool:
        """Whether the point is too slow to simulate. Close rivals get the same answer."""
        limit, own = self._plan.settings.simulation_limit, self.check(point).native_seconds or 0
        slow = self._fastest > limit or own > max(limit, FAR_SLOWER * self._fastest)
        return self._plan.simulated and slow

    def figure(self, point: Point) -> Figure:
        figure = self.check(point)
        if figure.status != OK:
            return figure
        try:
            figure = replace(figure, memory_bytes=self._memory(point))
        except _NotProbed:
            return replace(figure, status=NOT_RUN)
        if not figure.memory_bytes:
            return replace(figure, status=FAILED, reason="its memory could not be measured")
        if self.too_long(point):
            reason = f"{figure.native_seconds:.2g} s natively"
            return replace(figure, status=TOO_LONG, reason=reason)
        metric, costs = self._plan.rule.metric, []
        for run in range(self._plan.cost_runs):
            record = self._records.get(self.task(point, metric.kind, run))
            verdict = self.verdict(record)
            if record is None or verdict.status != OK:
                return replace(figure, status=verdict.status, reason=verdict.reason)
            costs.append(metric.read(record) or 0)
        if not all(costs):
            reason = f"the figure for {metric.heading} is absent or 0"
            return replace(figure, status=_NOT_MEASURED, reason=reason)
        return replace(figure, costs=tuple(costs))

    def _answers(self, point: Point) -> list[str]:
        records = (self._records.get(self.task(point, CHECK, run)) for run in range(2))
        return list(dict.fromkeys(each.outcome.answer for each in records if each and each.outcome))

    def _memory(self, point: Point) -> float | None:
        def runs_in(heap_bytes: int) -> bool:
            record = self._records.get(self.task(replace(point, heap_bytes=heap_bytes), PROBE))
            if record is None:
                raise _NotProbed
            return self.verdict(record).status == OK

        if self._plan.rule.memory == HEAP_SIZE:
            return point.heap_bytes
        if self._plan.rule.memory == PEAK_MEMORY:
            return self._records[self.task(point, CHECK)].measurement.peak_memory_bytes
        return heap_search.smallest(runs_in)
