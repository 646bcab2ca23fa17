"""One side of a comparison: a program, how it is built, and its heap."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from cheriscope.errors import known
from cheriscope.model.modes import (
    BASELINE_MODE,
    NO_STAGE,
    STAGES,
    Mode,
    Stage,
    configuration_name,
    find_mode,
    find_stage,
)
from cheriscope.model.project import Project
from cheriscope.model.source import Source
from cheriscope.model.workload import Workload

PATCH_CODEGEN = "--patch-codegen"
"""The flag that patches a Morello build. A manifest lists it among such a build's flags."""
STOCK = "stock"
"""The name of the second baseline: hybrid, with none of our optimisations."""
LWIP = "LWIP"
"""Given like a macro, it puts the interpreter's sockets on lwIP, in one of STACKS."""
OWN_STACK, SHARED_STACK = STACKS = ("own", "shared")
"""Part of each application, or a library, which c18n makes a compartment of its own."""
STACK_LIBRARY = "liblwip.so"
"""On a board, the shared stack. It lies beside the executable."""

_BYTE_SUFFIXES = {"G": 1 << 30, "M": 1 << 20, "K": 1 << 10, "": 1}


def short_bytes(size: int) -> str:
    return next(f"{size // n}{suffix}" for suffix, n in _BYTE_SUFFIXES.items() if size % n == 0)


@dataclass(frozen=True)
class Configuration:
    mode: Mode
    stage: Stage
    heap_bytes: int | None = None
    """None leaves the build's default."""
    defines: Mapping[str, int | str] = field(default_factory=dict, hash=False)
    """Macros that override the program's own settings."""
    patch_codegen: bool = False
    project: Project | None = None
    """None stands for MicroPython."""
    source: Source | None = None
    """None stands for the program as we ship it."""
    counting: bool = False
    """Whether the build counts its capability operations, and so is of no use for other figures."""
    placement: int = 0
    """The seed of the order in which code is linked, and of the heap's offset. 0 moves neither."""
    executable: Path | None = None
    """An interpreter that is not ours, and is not built."""
    is_micropython: bool = True
    """False only for such an interpreter."""

    @classmethod
    def named(
        cls, mode: str, stage: str, heap_bytes: int | None = None, project: Project | None = None
    ) -> Self:
        level = NO_STAGE if project else find_stage(stage)
        return cls(find_mode(mode), level, heap_bytes, project=project)

    @property
    def name(self) -> str:
        """`MODE@STAGE`, then any `+HEAP` and `+STACK`. A C program's is just `MODE`."""
        heap = f"+{short_bytes(self.heap_bytes)}" if self.heap_bytes else ""
        stack = f"+{self.stack}" if self.stack else ""
        return configuration_name(self.mode.name, self.stage.name) + heap + stack

    @property
    def stack(self) -> str | None:
        """One of STACKS, or None for the kernel's sockets."""
        if self.project or LWIP not in self.defines:
            return None
        return known(f"value of {LWIP},", str(self.defines[LWIP]), STACKS)

    def with_stack(self, stack: str) -> Self:
        return replace(self, defines={**self.defines, LWIP: stack})

    @property
    def in_words(self) -> str:
        return self.mode.name + f" at {self.stage.name}" * (self.project is None)

    @property
    def is_tuned_hybrid(self) -> bool:
        """The stages up to `scaled` only follow the pointer's size, so they leave hybrid stock."""
        return self.mode == BASELINE_MODE and self.stage.level > STAGES["scaled"].level

    def lacks(self, workload: Workload) -> str | None:
        """What the workload needs that this is not."""
        if workload.needs_lwip and not self.stack:
            return f"lwIP (-D {LWIP}={OWN_STACK})"
        if self.executable is None:
            is_early = self.stage.level < STAGES["tuned"].level
            return "the stage tuned" if workload.needs_tuned and is_early else None
        return "MicroPython" if workload.needs_micropython and not self.is_micropython else None

    def stock(self) -> Self:
        """Stock hybrid, with the same heap, source and network stack."""
        plain = self.without_macros()
        return replace(plain, mode=BASELINE_MODE, stage=STAGES["ported"], patch_codegen=False)

    def without_macros(self) -> Self:
        """The network stack stays, since it is what is measured and no tunable."""
        return replace(self, defines={LWIP: self.stack} if self.stack else {})
