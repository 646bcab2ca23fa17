"""A sweep's run folder: its plan, and a record for each process.

Records are filed under digests of the program and of the interpreter, not under a point's name.
So equal binaries are measured once, a grid can grow, and a changed build never meets old results.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from cheriscope.errors import InputError, known
from cheriscope.model.experiment import COUNTS, PlannedWorkload, Record, Settings, Task
from cheriscope.model.grid import Axis, Setting, combinations
from cheriscope.model.manifest import Manifest
from cheriscope.model.metrics import METRICS, Metric
from cheriscope.model.status import OK

DEFAULTS = "defaults"
"""The point that keeps the stage's own values. It is there to compare with, and never chosen."""

COSTS = ["time", "cpu_time", *(name for name, metric in METRICS.items() if metric.event)]
SMALLEST_HEAP, HEAP_SIZE, PEAK_MEMORY = "smallest_heap", "heap", "peak_memory"
MEMORIES = {SMALLEST_HEAP: "smallest heap", HEAP_SIZE: "heap", PEAK_MEMORY: "peak memory"}

_DIGEST_DIGITS = 8


@dataclass(frozen=True)
class Rule:
    """How a sweep weighs cost against memory to choose a point."""

    cost: str = "instructions"
    memory: str = SMALLEST_HEAP
    tolerance: int | float = 2
    """In percent: how far above the lowest cost a point may be, to save memory."""
    cliff: int | float = 1.5
    """The factor in one workload's cost that makes a cliff."""

    def __post_init__(self) -> None:
        known("cost", self.cost, COSTS)
        known("measure of memory", self.memory, MEMORIES)
        if not 0 <= self.tolerance <= 1000:
            raise InputError(f"a tolerance of {self.tolerance} is not a percentage from 0 to 1000")
        if not 1 < self.cliff <= 1000:
            raise InputError(f"a cliff of {self.cliff} is not a factor above 1, and up to 1000")

    @property
    def metric(self) -> Metric:
        return METRICS[self.cost]


@dataclass(frozen=True)
class Point:
    name: str
    values: dict[str, Setting]
    """The value of each tunable that is varied. Empty for DEFAULTS."""
    binary: str = ""
    """A digest of the interpreter and its mode."""
    heap_bytes: int = 0
    build_key: str = ""
    status: str = OK
    """Anything but OK means that the point has no interpreter, and `reason` says why."""
    reason: str = ""

    @property
    def configuration(self) -> str:
        return f"{self.binary}+{self.heap_bytes}"

    def beside(self, axis: Axis) -> tuple[Setting, ...]:
        """Its values on every axis but this one."""
        return tuple(value for name, value in self.values.items() if name != axis.name)


@dataclass(frozen=True)
class SweepPlan:
    KIND: ClassVar[str] = "sweep"

    mode: str
    stage: str
    axes: list[Axis]
    """An axis with one value is held fixed, for DEFAULTS too."""
    points: list[Point]
    """DEFAULTS first."""
    workloads: dict[str, PlannedWorkload]
    rule: Rule
    settings: Settings
    exact_counts: bool
    compiler: str
    tunables: dict[str, int]
    """The settings that the interpreter of DEFAULTS reported."""

    def __post_init__(self) -> None:
        if [point.values for point in self.grid] != combinations(self.varied):
            raise ValueError("its points are not those of its axes")

    @property
    def varied(self) -> list[Axis]:
        return [axis for axis in self.axes if len(axis.values) > 1]

    @property
    def grid(self) -> list[Point]:
        return self.points[1:]

    @property
    def simulated(self) -> bool:
        return self.rule.metric.kind == COUNTS and self.exact_counts

    @property
    def cost_runs(self) -> int:
        return 1 if self.simulated else self.settings.runs

    def held_text(self, point: Point, axis: Axis) -> str:
        """The point's values of the other tunables that are varied."""
        others = (each for each in self.varied if each != axis)
        return " and ".join(f"{a.name}={a.text(point.values[a.name])}" for a in others)

    def task(self, workload: str, configuration: str, kind: str, run: int = 0) -> Task:
        digest = self.workloads[workload].digest[:_DIGEST_DIGITS]
        return Task(f"{workload}-{digest}", configuration, kind, run)


@dataclass(frozen=True)
class SweepRun:
    manifest: Manifest[SweepPlan]
    records: Mapping[Task, Record]
    """Every stored record, including those of points that earlier plans had."""

    @property
    def plan(self) -> SweepPlan:
        return self.manifest.details
