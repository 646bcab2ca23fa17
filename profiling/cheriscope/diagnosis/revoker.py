"""Reads what toolchain/runtime/checked/epochs.c and a server's client say on standard error."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from cheriscope.diagnosis import RECORD_MARK
from cheriscope.files import marked_lines
from cheriscope.model.revocation import Epoch, RevokerWork, Sweeping

_NANOSECONDS = 1_000_000_000
_FIELDS = {b"epoch": 9, b"revoker": 7, b"request": 2}
# The program may have left a line unfinished, so a record need not start one.
RECORD = re.compile(rb"cheriscope-(epoch|revoker|request)((?: \d{1,20})+)\r?\n")


def _records(stderr: Path) -> Iterator[tuple[bytes, list[int]]]:
    for _, line in marked_lines(stderr, RECORD_MARK):
        for kind, numbers in RECORD.findall(line):
            if len(numbers.split()) == _FIELDS[kind]:
                yield kind, list(map(int, numbers.split()))


def read_latencies(stderr: Path) -> tuple[float, ...]:
    """Seconds for each request that a C program reported."""
    return tuple(each[0] / _NANOSECONDS for kind, each in _records(stderr) if kind == b"request")


def read_revoker(stderr: Path) -> RevokerWork | None:
    """The report of the last process to exit. None if part of it is missing."""
    epochs: dict[int, list[Epoch]] = defaultdict(list)
    waits: Counter[int] = Counter()
    totals = None
    for kind, (first, *rest) in _records(stderr):
        if kind == b"request":
            waits[rest[0]] += 1
        elif kind == b"revoker":
            totals = [first, *rest]
        else:
            phases = zip(rest[::2], rest[1::2], strict=True)
            epochs[first].append(Epoch(*(Sweeping(n, time / _NANOSECONDS) for n, time in phases)))
    if totals is None:
        return None
    process, count, live, quarantine, heap, freed, revoked = totals
    if len(epochs[process]) != count:
        return None
    own, waited = tuple(epochs[process]), tuple(sorted(waits.items()))
    return RevokerWork(own, live, quarantine, heap, freed, revoked, waited)
