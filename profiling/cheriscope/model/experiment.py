"""A `bench` run: its plan, which the manifest holds, and one record for each process."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from cheriscope.model.collector import CollectorWork
from cheriscope.model.measurement import Measurement
from cheriscope.model.workload import Outcome, Workload

TIMING, COUNTS, ALLOCATOR = "time", "counts", "allocator"
KINDS = (TIMING, COUNTS, ALLOCATOR)
"""The ways in which a workload is run: natively, under counters, and in an instrumented build."""

OK, FAILED, TIMED_OUT, TOO_LONG = "ok", "failed", "timed out", "too long to simulate"

_BYTE_SUFFIXES = {"G": 1 << 30, "M": 1 << 20, "K": 1 << 10, "": 1}


def short_bytes(size: int) -> str:
    return next(f"{size // n}{suffix}" for suffix, n in _BYTE_SUFFIXES.items() if size % n == 0)


@dataclass(frozen=True)
class Configuration:
    """An interpreter and its heap, named `MODE@STAGE` or `MODE@STAGE+HEAP`."""

    mode: str
    stage: str
    heap_bytes: int | None = None
    """None leaves the build's default."""

    @property
    def name(self) -> str:
        heap = f"+{short_bytes(self.heap_bytes)}" if self.heap_bytes else ""
        return f"{self.mode}@{self.stage}{heap}"


@dataclass(frozen=True)
class Settings:
    runs: int = 10
    warmups: int = 1
    seed: int = 0
    timeout: float = 300
    """Seconds for one process."""
    simulation_limit: float = 1
    """The most native CPU seconds of a run that is still simulated."""
    kinds: list[str] = field(default_factory=lambda: list(KINDS))
    check_output: bool = True
    """Whether a script with no known answer must give the same one in every configuration."""
    core: int | None = None
    defines: dict[str, str] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class PlannedWorkload:
    digest: str
    size: str | None
    arguments: list[str]
    held_out: bool
    every_core: bool = False

    @classmethod
    def of(cls, workload: Workload) -> Self:
        arguments = list(workload.arguments)
        return cls(
            workload.digest, workload.size, arguments, workload.held_out, workload.every_core
        )


@dataclass(frozen=True)
class PlannedBuild:
    key: str
    compiler: str
    flags: list[str]
    heap_bytes: int
    """As the interpreter reported it."""
    tunables: dict[str, int]


@dataclass(frozen=True)
class Plan:
    workloads: dict[str, PlannedWorkload]
    builds: dict[str, PlannedBuild]
    """By the configuration's name."""
    comparisons: list[tuple[str, str]]
    """A baseline and a candidate in each."""
    settings: Settings
    exact_counts: bool
    stock: str | None = None
    """The configuration that is a second baseline, where the first is optimised too."""
    stock_added: bool = False
    """Whether it is there for that alone, and so goes without an instrumented build."""

    def runs_of(self, kind: str, configuration: str | None = None) -> int:
        spared = kind == ALLOCATOR and self.stock_added and configuration == self.stock
        if spared or kind not in self.settings.kinds:
            return 0
        repeats = kind == TIMING or (kind == COUNTS and not self.exact_counts)
        return self.settings.runs if repeats else 1

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> Self:
        plan = cls(
            {name: PlannedWorkload(**each) for name, each in document["workloads"].items()},
            {name: PlannedBuild(**each) for name, each in document["builds"].items()},
            [(baseline, candidate) for baseline, candidate in document["comparisons"]],
            Settings(**document["settings"]),
            document["exact_counts"],
            document.get("stock"),
            bool(document.get("stock_added")),
        )
        if not {name for pair in plan.comparisons for name in pair} <= plan.builds.keys():
            raise ValueError("a comparison names a build that is not there")
        return plan


@dataclass(frozen=True)
class Task:
    workload: str
    configuration: str
    kind: str
    run: int = 0


@dataclass(frozen=True)
class Record:
    task: Task
    status: str
    reason: str = ""
    """Why the status is not OK."""
    measurement: Measurement = field(default_factory=Measurement)
    outcome: Outcome | None = None
    allocator: dict[str, int] = field(default_factory=dict)
    collector: CollectorWork | None = None
    """Of a timed run."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> Self:
        outcome, collector = document["outcome"], document.get("collector")
        return cls(
            Task(**document["task"]),
            document["status"],
            document["reason"],
            Measurement(**document["measurement"]),
            outcome and Outcome.from_json(outcome),
            dict(document["allocator"]),
            collector and CollectorWork.from_json(collector),
        )
