"""What a hwpmc log holds, whether it was read from the binary file or from pmcstat's dump."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count

import numpy as np
from numpy.typing import NDArray

from cheriscope.errors import InputError

KERNEL_PID = 0xFFFFFFFF
VERSIONS = (9, 10)
SAMPLE = np.dtype(
    [("time", "<u8"), ("leaf", "<u8"), ("callers", "<u4"), ("pid", "<u4"), ("counter", "<u4")]
)
"""One sample. `callers` is a number from HwpmcLog.callers, and `counter` is a pmcid."""


@dataclass(frozen=True)
class Exec:
    path: str
    addresses: tuple[int, ...]
    """The entry point in version 9; the linker's and the program's load bases in version 10."""


@dataclass(frozen=True)
class Attach:
    path: str


@dataclass(frozen=True)
class Fork:
    parent: int


@dataclass(frozen=True)
class Named:
    name: str


@dataclass(frozen=True)
class MapIn:
    path: str
    start: int
    page_bytes: int = 4096


@dataclass(frozen=True)
class MapOut:
    start: int
    end: int


Action = Exec | Attach | Fork | Named | MapIn | MapOut


@dataclass(frozen=True)
class ProcessChange:
    """A logged change to a process's name or address space."""

    time: int
    samples_before: int
    """How many samples precede it in the file. This settles the order of equal or absent times."""
    pid: int
    action: Action


@dataclass(frozen=True)
class Allocation:
    event: str
    named: bool
    """Whether `event` is a real name, rather than one made from the event's number."""
    period: int | None


def _numbered_chains() -> defaultdict[bytes, int]:
    return defaultdict(count(1).__next__, {b"": 0})


@dataclass
class HwpmcLog:
    name: str
    machine: str | None = None
    counters: dict[int, Allocation] = field(default_factory=dict)
    changes: list[ProcessChange] = field(default_factory=list)
    samples: list[NDArray[np.void]] = field(default_factory=list)
    """Arrays of SAMPLE, in the file's order."""
    callers: defaultdict[bytes, int] = field(default_factory=_numbered_chains)
    """A number for each distinct array of 64-bit return addresses, given on first look-up."""
    drop_notices: int = 0
    cut_off: int = 0

    def allocate(self, place: str, pmcid: int, allocation: Allocation) -> None:
        if self.counters.setdefault(pmcid, allocation) != allocation:
            raise InputError(
                f"{self.name}: {place}: counter {pmcid:#x} is given a second event, as if two "
                "logs were joined; read them apart"
            )

    def check_version(self, word: int) -> int:
        if word >> 24 not in VERSIONS:
            raise InputError(
                f"{self.name}: hwpmc log version {word >> 24} ({word:#010x}) is not supported, "
                "only 9 and 10 are; give the graph from its own machine's `pmcstat -R LOG -G GRAPH`"
            )
        return word >> 24
