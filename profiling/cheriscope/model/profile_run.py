"""A profile's run folder, loaded: one workload, recorded in each mode."""

from dataclasses import dataclass
from pathlib import Path

from cheriscope.model.measurement import KERNEL, Recording
from cheriscope.runs.folder import Manifest

INTERPRETER = "micropython"

_MIB = 1 << 20


@dataclass(frozen=True)
class ModeRun:
    name: str
    folder: Path
    """Its raw files, and a copy of the INTERPRETER that was measured."""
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
    manifest: Manifest
    workload: str
    size: str | None
    arguments: tuple[str, ...]
    in_catalogue: bool
    stage: str
    sampler: str
    modes: tuple[ModeRun, ...]
    """The baseline first."""
    warnings: tuple[str, ...]
    stock: ModeRun | None = None
    """Stock hybrid, where the baseline is tuned. Only its totals are of use."""

    @property
    def baseline(self) -> ModeRun:
        return self.modes[0]

    @property
    def scope_text(self) -> str:
        scope = self.baseline.recording.measurement.scope
        return f"{scope} only" if scope == KERNEL else scope

    @property
    def title(self) -> str:
        size = f" ({self.size} size)" if self.size else ""
        return f"{' '.join([self.workload, *self.arguments])}{size} at stage {self.stage}"
