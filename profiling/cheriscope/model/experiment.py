"""A `bench` run: its plan, which the manifest holds, and one record for each process."""

from dataclasses import dataclass, field
from typing import ClassVar, Self

from cheriscope.model.collector import CollectorWork
from cheriscope.model.manifest import Manifest
from cheriscope.model.measurement import Measurement
from cheriscope.model.modes import is_hybrid, is_measurable, is_other
from cheriscope.model.revocation import RevokerWork
from cheriscope.model.workload import Outcome, Workload

TIMING, COUNTS, ALLOCATOR, CAPABILITIES = "time", "counts", "allocator", "capabilities"
KINDS = (TIMING, COUNTS, ALLOCATOR, CAPABILITIES)
"""The ways in which a workload is run: natively, under counters, and in two instrumented builds."""
CHECK, PROBE = "check", "probe"
"""A sweep's native runs that are not timings: the first at each point, and the heap search's."""


@dataclass(frozen=True)
class Settings:
    runs: int = 10
    warmups: int = 1
    seed: int = 0
    timeout: float = 300
    """The most seconds that one process may take."""
    simulation_limit: float = 1
    """A workload that takes more CPU seconds than this natively is only timed, not simulated."""
    kinds: list[str] = field(default_factory=lambda: list(KINDS))
    check_output: bool = True
    """Whether a script with no known answer must give the same one in every configuration."""
    core: int | None = None
    defines: dict[str, str] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    placements: int = 1
    """Over how many placements of code and heap the caches are simulated."""


@dataclass(frozen=True)
class PlannedWorkload:
    digest: str
    size: str | None
    arguments: list[str]
    held_out: bool
    every_core: bool = False
    has_peers: bool = False
    """Whether it waits for other processes, which are not measured."""

    @classmethod
    def of(cls, workload: Workload) -> Self:
        return cls(
            workload.digest,
            workload.size,
            list(workload.arguments),
            workload.held_out,
            workload.every_core,
            has_peers=workload.needs_lwip,
        )


@dataclass(frozen=True)
class PlannedBuild:
    key: str
    compiler: str
    flags: list[str]
    heap_bytes: int
    tunables: dict[str, int]
    """The heap and these settings are as the program itself reported them."""


@dataclass(frozen=True)
class BenchPlan:
    KIND: ClassVar[str] = "bench"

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
    """Whether stock was added only to be that baseline. Its allocations are then not counted."""
    placed: bool = False
    """Whether each timed run has its own placement of code and heap."""
    emulated: bool = False
    """Whether times mean nothing, so that one native run of each is enough to check answers."""

    def __post_init__(self) -> None:
        if not {name for pair in self.comparisons for name in pair} <= self.builds.keys():
            raise ValueError("a comparison names a build that is not there")

    def runs_of(self, kind: str, configuration: str | None = None) -> int:
        """How many processes of this kind each workload gets."""
        spared = kind == ALLOCATOR and self.stock_added and configuration == self.stock
        only_tested = kind != TIMING and configuration and not is_measurable(configuration)
        unseen = kind in (ALLOCATOR, CAPABILITIES) and configuration and is_other(configuration)
        if spared or only_tested or unseen or kind not in self.settings.kinds:
            return 0
        if kind == CAPABILITIES:
            # A board's own counters see these instructions, and hybrid has none.
            return int(self.exact_counts and not (configuration and is_hybrid(configuration)))
        if kind == COUNTS and self.exact_counts:
            return self.settings.placements
        if kind == TIMING and self.emulated:
            return 1
        return self.settings.runs if kind in (TIMING, COUNTS) else 1


@dataclass(frozen=True)
class Task:
    """Names one process of a run."""

    workload: str
    configuration: str
    kind: str
    run: int = 0

    def __str__(self) -> str:
        return f"{self.workload} in {self.configuration}"


@dataclass(frozen=True)
class Record:
    """The result of one task."""

    task: Task
    status: str
    reason: str = ""
    """Why the status is not OK."""
    measurement: Measurement = field(default_factory=Measurement)
    outcome: Outcome | None = None
    allocator: dict[str, int] = field(default_factory=dict)
    collector: CollectorWork | None = None
    """What the collector did, if the run was timed."""
    capabilities: dict[str, int] = field(default_factory=dict)
    """How often each kind of capability operation ran."""
    revoker: RevokerWork | None = None
    """What was done for malloc's heap, in a checked mode that revokes."""


@dataclass(frozen=True)
class BenchRun:
    manifest: Manifest[BenchPlan]
    records: list[Record]
    """In the order of their arrival."""

    @property
    def plan(self) -> BenchPlan:
        return self.manifest.details
