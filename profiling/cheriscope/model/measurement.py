"""What one process cost."""

from dataclasses import dataclass, field

from cheriscope.model.crossings import LinkerStatistics, Site
from cheriscope.model.events import MODEL_PREFIX
from cheriscope.model.profile import Profile

KERNEL = "kernel"
"""The stored name of the measured region: the part of a workload between its two marks."""
WHOLE_PROCESS = "whole process"


@dataclass(frozen=True)
class Measurement:
    """A figure that was not measured is None, or missing from `counts`: never an estimate."""

    wall_seconds: float | None = None
    cpu_seconds: float | None = None
    peak_memory_bytes: int | None = None
    """These three always cover the whole process."""
    kernel_seconds: float | None = None
    """Seconds in the measured region, by the benchmark's own clock."""
    counts: dict[str, int] = field(default_factory=dict)
    """By event name, with the `model.` prefix where simulated."""
    scope: str = WHOLE_PROCESS
    """What `counts` covers: KERNEL or WHOLE_PROCESS."""
    crossings: int | None = None
    """Calls into another compartment, over the same scope. Without c18n there are 0."""
    adapters: int | None = None
    """Instructions in purecap-cc's adapters. No board runs them, so `counts` leaves them out."""
    index_shifts: int | None = None
    """Instructions in `counts` that scale an index, as only x86-64 has to."""
    wrapped_pointers: bool = False
    """Whether the program's calls through its own function pointers met c18n's trampolines too."""

    def count(self, event: str) -> int | None:
        """The count of an event given by Arm's name, whether counted or simulated."""
        return self.counts.get(event, self.counts.get(MODEL_PREFIX + event))


@dataclass(frozen=True)
class Sampling:
    """How a profile is recorded."""

    sampler: str
    event: str | None = None
    period: int | None = None
    """Events between samples. None, here and for the event, leaves the sampler's default."""
    depth: int | None = None
    """The most callers to keep for a stack."""
    caches: bool = True
    """Whether a simulation includes the caches, which makes it slower."""


@dataclass(frozen=True)
class Recording:
    """One profiled process, as read back from its raw files."""

    profile: Profile
    measurement: Measurement
    """The process's totals, over the same scope as the profile."""
    phases: dict[str, int] = field(default_factory=dict)
    """Instructions by phase of the process, in order, where the sampler can tell them apart."""
    jumps: dict[str, dict[tuple[int, int], int]] = field(default_factory=dict)
    """How often each jump was taken, by function, then by source and target. Exact counts only."""
    sites: list[Site] = field(default_factory=list)
    """Where the crossings were made, where counts are exact."""
    linker: LinkerStatistics | None = None
    other_events: dict[str, Profile] = field(default_factory=dict)
    """Cost by stack for the other events that were recorded with it, by their names."""
