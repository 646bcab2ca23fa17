"""The one type that every reader fills: cost by call stack, for one event."""

from dataclasses import dataclass, field
from typing import TypeVar

Count = int | float
_Key = TypeVar("_Key")

SEPARATOR = ";"
# The folded format has no escape, so a name's own semicolon becomes one that only looks like it.
SEMICOLON_IN_NAME = "\N{FULLWIDTH SEMICOLON}"
TRUNCATED_ROOT = "[truncated]"


def frame_name(raw: str) -> str:
    """`raw` made safe to stand as one frame in a stack."""
    return raw.replace(SEPARATOR, SEMICOLON_IN_NAME).replace("\n", " ").replace("\r", " ")


@dataclass
class Accounting:
    """Counts the samples that did not end up as whole, named stacks."""

    unresolved: Count = 0
    """Samples whose leaf has no name, only an image and an offset. They are in the stacks."""
    cut_off: Count = 0
    """Samples that the file announces but does not hold."""
    drop_notices: int = 0
    """Times that the kernel said it had dropped samples."""


@dataclass
class Profile:
    stacks: dict[str, Count]
    """Self cost by stack. Frames run from the root to the leaf, joined by SEPARATOR in one string,
    which for 200,000 deep stacks is several times faster than tuples. Bytes that are not UTF-8 are
    kept as surrogate escapes."""
    event: str | None = None
    """What was counted, where the recording says."""
    exact: bool | None = None
    """True for exact counts, False for numbers of samples, None where the file does not say."""
    period: Count | None = None
    """The events that one sample stands for, where known."""
    label: str | None = None
    """Where the figures come from: "host model", or "measured on" a board."""
    addresses: dict[str, dict[int, Count]] = field(default_factory=dict)
    """Self cost by function, then by address in its ELF file. Filled only on request."""
    accounting: Accounting = field(default_factory=Accounting)
    warnings: list[str] = field(default_factory=list)
    sample_weight: Count | None = None
    """What one sample adds to a count, where the counts have been scaled."""
    workload: str | None = None
    """What ran, with its arguments and size, where that is known."""

    @property
    def total(self) -> Count:
        return sum(self.stacks.values())

    def add(self, other: "Profile") -> None:
        """Add the costs of another profile of the same event."""
        _add_counts(self.stacks, other.stacks)
        for function, histogram in other.addresses.items():
            _add_counts(self.addresses.setdefault(function, {}), histogram)
        self.accounting.unresolved += other.accounting.unresolved
        self.accounting.cut_off += other.accounting.cut_off
        self.accounting.drop_notices += other.accounting.drop_notices
        self.warnings += [warning for warning in other.warnings if warning not in self.warnings]


def _add_counts(counts: dict[_Key, Count], more: dict[_Key, Count]) -> None:
    for key, count in more.items():
        counts[key] = counts.get(key, 0) + count
