"""What a bundle's manifest remembers, so that its jobs can be made again when it comes back."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from msgspec import Meta

from cheriscope.model.measurement import Sampling


@dataclass(frozen=True)
class BundledWorkload:
    name: str
    script: str
    files: list[str]
    """The names alone: the contents are in the bundle's `workload_folder`."""
    arguments: tuple[str, ...]
    size: str | None
    expected: str | None
    held_out: bool
    every_core: bool
    origin: None = None
    passed_on: tuple[str, ...] | None = None
    needs_micropython: bool = False
    needs_tuned: bool = False
    needs_lwip: bool = False


@dataclass(frozen=True)
class BundledRequest:
    workload: BundledWorkload
    workload_folder: str
    modes: Annotated[list[str], Meta(min_length=1)]
    stage: str
    sampling: Sampling
    defines: dict[str, int | str]
    heap_bytes: int | None
    environment: dict[str, str]
    timeout: float | None
    counters: bool
    stock: bool
    patch_codegen: bool = False
    """Always false: a bundle's interpreters are patched before they are packed."""


@dataclass(frozen=True)
class BundledBuild:
    key: str
    compiler: str | None
    """None where the board's own compiler makes it."""
    flags: tuple[str, ...]


@dataclass(frozen=True)
class BundlePlan:
    KIND: ClassVar[str] = "bundle"

    request: BundledRequest
    identity: str
    """Random, so that one bundle's results are never taken for another's."""
    builds: dict[str, BundledBuild]
