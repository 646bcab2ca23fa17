"""A user's own changes to a program's source: what was asked for, and what was built."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class SourceRequest:
    tree: Path | None = None
    """None stands for our own patched release."""
    patches: tuple[Path, ...] = ()
    modules: Path | None = None
    revision: str | None = None
    """A git revision of the tree, or else of the modules, in place of the files as they stand."""


@dataclass(frozen=True)
class Source:
    """A source tree in the cache. A manifest keeps this, so it names no folder in full."""

    entry: str
    version: str
    """MicroPython's. Empty for a C program."""
    tree: str | None
    commit: str | None
    uncommitted: bool
    patches: tuple[str, ...]
    modules: tuple[str, ...]
    left_out: tuple[str, ...]
    """Those of our optimisations that the tree does not have, and that could not be merged."""
    diff: str
    """The SHA-256 of the difference from our own patched release."""
    changed_files: int

    def __str__(self) -> str:
        version = f" ({self.version})" if self.version else ""
        base = self.tree + version if self.tree else f"our series on {self.version}"
        parts = [base + (f" at commit {self.commit[:12]}" if self.commit else "")]
        parts += ["uncommitted edits"] * self.uncommitted + list(self.patches)
        parts += [f"C module {name}" for name in self.modules]
        files = f"{self.changed_files:,} file{'s' * (self.changed_files != 1)}"
        without = f"; without {', '.join(self.left_out)}" if self.left_out else ""
        return f"{' + '.join(parts)}; diff {self.diff[:12]} in {files}{without}"
