"""A `profile` run: one workload, recorded in each mode."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from cheriscope.errors import InputError, known
from cheriscope.model.manifest import Manifest
from cheriscope.model.measurement import KERNEL, Recording, Sampling
from cheriscope.model.modes import find_mode, find_stage
from cheriscope.model.profile import Profile

_MIB = 1 << 20


@dataclass(frozen=True)
class ProfiledWorkload:
    name: str
    size: str | None
    arguments: tuple[str, ...]
    digest: str
    expected: str | None
    """The right answer, which only the catalogue's benchmarks have."""
    script: str | None = None
    """A user's script, by its path from the folder in which it was profiled."""
    passed_on: tuple[str, ...] | None = None
    """Those of the arguments that came after `--`, if the program's description adds others."""

    @property
    def given(self) -> tuple[str, ...]:
        """The arguments that the user gave."""
        return self.arguments if self.passed_on is None else self.passed_on

    def __str__(self) -> str:
        return " ".join([self.name, *self.given]) + (f" ({self.size} size)" if self.size else "")


@dataclass(frozen=True)
class ProfiledBuild:
    key: str
    compiler: str
    flags: list[str]
    tunables: dict[str, int]
    answer: str | None = None


@dataclass(frozen=True)
class ProfilePlan:
    KIND: ClassVar[str] = "profile"

    workload: ProfiledWorkload
    stage: str
    """Empty for a C program."""
    defines: dict[str, int | str]
    environment: dict[str, str]
    modes: dict[str, ProfiledBuild]
    """By the mode's name, with the baseline first."""
    sampling: Sampling
    stock: ProfiledBuild | None = None
    heap_bytes: int | None = None
    """The one heap that all modes were given, if any."""

    def __post_init__(self) -> None:
        if not self.modes:
            raise InputError("it has no modes")
        if self.stage:
            find_stage(self.stage)
        for name in self.modes:
            find_mode(name)  # It is also the name of a folder.


@dataclass(frozen=True)
class ModeRun:
    name: str
    folder: Path
    """Holds its raw files, and a copy of the program that was measured."""
    tunables: dict[str, int]
    """The build's settings by macro name, and "heap_bytes"."""
    recording: Recording

    @property
    def heap_text(self) -> str:
        size = self.tunables.get("heap_bytes")
        return "unknown" if size is None else f"{size / _MIB:.4g} MiB"


@dataclass(frozen=True)
class ProfileRun:
    folder: Path
    manifest: Manifest[ProfilePlan]
    modes: tuple[ModeRun, ...]
    """The baseline first."""
    warnings: tuple[str, ...] = ()
    stock: ModeRun | None = None
    """Stock hybrid, where the baseline is tuned. Only its totals are of use."""

    @property
    def plan(self) -> ProfilePlan:
        return self.manifest.details

    @property
    def baseline(self) -> ModeRun:
        return self.modes[0]

    def profile_in(self, mode: str) -> Profile:
        by_name = {each.name: each for each in self.modes}
        return by_name[known("mode in this profile:", mode, by_name)].recording.profile

    @property
    def scope_text(self) -> str:
        scope = self.baseline.recording.measurement.scope
        return f"{scope} only" if scope == KERNEL else scope

    @property
    def title(self) -> str:
        project, workload = self.manifest.project, self.plan.workload
        if project is None:
            return f"{workload} at stage {self.plan.stage}"
        return f"{project.name}: " * (project.name != workload.name) + str(workload)
