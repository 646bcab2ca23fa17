"""The plan of `reproduce`: its parts, each a run folder of its own, and what they measure."""

from dataclasses import dataclass
from typing import ClassVar

from cheriscope.model.configuration import Configuration

STAGES_PART, HEAPS_PART, SMALL_PART, OTHERS_PART = "stages", "heaps", "small", "others"

BASELINE = Configuration.named("hybrid", "ported")
"""With 8-byte pointers the stages up to `scaled` change nothing, so one baseline serves all."""
PURECAP = {
    stage: Configuration.named("purecap", stage) for stage in ("ported", "block", "frame", "scaled")
}
DOUBLED_HEAP = Configuration.named("purecap", "frame", 4 << 20)
"""`scaled`'s heap without its other changes."""
SMALLER_HEAPS = {
    size: (
        Configuration.named("hybrid", "ported", size),
        Configuration.named("purecap", "ported", size),
    )
    for size in (1 << 20, 512 << 10, 256 << 10)
}
SLOWEST = ("fannkuch", "nqueens", "pidigits", "pystone")
"""The paper's four worst benchmarks at `ported`, for which it prints figures."""


@dataclass(frozen=True)
class StudyPlan:
    KIND: ClassVar[str] = "reproduce"

    size: str
    parts: list[str]


@dataclass(frozen=True)
class Profiled:
    """A part of the study that is a profile."""

    benchmark: str
    stage: str
    modes: tuple[str, ...]
    sampled: bool = False
    """Whether it is sampled at native speed, because simulating it would take most of an hour."""

    @property
    def part(self) -> str:
        return f"{self.benchmark}-{self.stage}"


SEARCH_PROFILE = Profiled("fannkuch", "ported", ("purecap",), sampled=True)
SPILL_PROFILE = Profiled("pystone", "block", ("hybrid", "purecap"))
FINAL_PROFILE = Profiled("pystone", "frame", ("hybrid", "purecap"))
PROFILES = (SEARCH_PROFILE, SPILL_PROFILE, FINAL_PROFILE)
