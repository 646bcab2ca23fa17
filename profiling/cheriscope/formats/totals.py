"""Reads the totals of a whole run: from pmcstat, libstatcounters and FreeBSD's `time -l`."""

import csv
import re
from dataclasses import dataclass, field
from pathlib import Path

from cheriscope.errors import InputError
from cheriscope.formats.shortfalls import StrayLines
from cheriscope.formats.source import InputFile, decode, line_blocks, open_source

_COLUMN = re.compile(rb"(?:p|s/\d+)/(\S+)")
_SECONDS = rb"(\d{1,12}[.,]\d{1,12})"
_TIMES = re.compile(rb"(?<!\d)%b\s+real\s+%b\s+user\s+%b\s+sys\s*$" % ((_SECONDS,) * 3))
_RESOURCE = re.compile(rb"\s*+(\d{1,20})\s++([a-z][a-z ]*+)\s*")
_PEAK_MEMORY = "maximum resident set size"
_STATCOUNTERS = {"instructions": "INST_RETIRED", "cycles": "CPU_CYCLES"}


@dataclass
class EventCounts:
    totals: dict[str, int]
    """Counts by event, as spelled for pmcstat. System-wide ones are summed over processors."""
    warnings: list[str] = field(default_factory=list)


@dataclass
class ResourceUsage:
    real_seconds: float
    user_seconds: float
    system_seconds: float
    resources: dict[str, int]
    """The other figures, by their labels in the report, such as "page faults"."""

    @property
    def peak_memory_bytes(self) -> int:
        return self.resources[_PEAK_MEMORY] * 1024


def _lines(source: InputFile) -> list[bytes]:
    return b"".join(line_blocks(source)).split(b"\n")


def _totals(name: str, columns: list[bytes], values: list[int]) -> dict[str, int]:
    by_column: dict[bytes, int] = {}
    for column, value in zip(columns, values, strict=True):
        if column in by_column:
            raise InputError(f"{name}: the column {decode(column)} appears twice")
        by_column[column] = value
    scopes: dict[str, bytes] = {}
    totals: dict[str, int] = {}
    for column, value in by_column.items():
        event = decode(column.split(b"/", 1 if column.startswith(b"p") else 2)[-1])
        if scopes.setdefault(event, column[:1]) != column[:1]:
            raise InputError(f"{name}: {event} is counted both for a process and system-wide")
        totals[event] = totals.get(event, 0) + value
    return totals


def read_counts(path: Path | str, *, cumulative: bool) -> EventCounts:
    """Read the output of `pmcstat -p` or `-s`. `cumulative` says whether it was run with -C."""
    with open_source(path) as source:
        name, lines = source.name, _lines(source)
    columns: list[bytes] = []
    totals: list[int] = []
    strays, heading_width = StrayLines(), 0
    for number, line in enumerate(lines, 1):
        words = line.strip().removeprefix(b"#").split()
        if line.lstrip().startswith(b"#"):
            if words and all(map(_COLUMN.fullmatch, words)):
                if columns and words != columns:
                    raise InputError(f"{name}: line {number}: the columns change")
                columns, heading_width = words, len(line.rstrip())
        elif columns and words and all(word.isdigit() and len(word) <= 20 for word in words):
            # The last line never has a newline, so only its width shows that it was cut off.
            short = number == len(lines) and line.startswith(b"  ") and line[-1:].isdigit()
            if len(words) != len(columns) or (short and len(line) < heading_width):
                raise InputError(f"{name}: line {number}: the row is cut off or damaged")
            row = [int(word) for word in words]
            pairs = list(zip(totals or [0] * len(row), row, strict=True))
            if cumulative and any(new < old for old, new in pairs):
                raise InputError(f"{name}: line {number}: a count falls, so it was made without -C")
            totals = row if cumulative else [old + new for old, new in pairs]
        elif words:
            strays.add(number, line)
    if not totals:
        cause = "no row of counts" if columns else "no heading such as `# p/INST_RETIRED`"
        raise InputError(f"{name}: not pmcstat's counts, as it has {cause}")
    return EventCounts(_totals(name, columns, totals), source.warnings + strays.warnings(name))


def read_statcounters(path: Path) -> dict[str, int]:
    """Read libstatcounters' CSV. Forked children add rows before their parent's, which is last."""
    with open_source(path) as source:
        rows = list(csv.DictReader(map(decode, _lines(source))))
    try:
        return {event: int(rows[-1][column]) for column, event in _STATCOUNTERS.items()}
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path}: has no whole row of libstatcounters' counts") from error


def read_resource_usage(path: Path | str) -> ResourceUsage:
    """Read the last `time -l` report in a file, which may hold the program's messages too."""
    with open_source(path) as source:
        name, lines = source.name, _lines(source)
    reports = [(n, found) for n, line in enumerate(lines) if (found := _TIMES.search(line[-200:]))]
    if not reports:
        raise InputError(f"{name}: not the output of `time -l`: no line of real, user and sys")
    index, times = reports[-1]
    rows = filter(None, map(_RESOURCE.fullmatch, lines[index + 1 :]))
    resources = {" ".join(decode(row[2]).split()): int(row[1]) for row in rows}
    if _PEAK_MEMORY not in resources:
        raise InputError(f"{name}: line {index + 2}: expected the {_PEAK_MEMORY}, as from time -l")
    real, user, system = (float(seconds.replace(b",", b".")) for seconds in times.groups())
    return ResourceUsage(real, user, system, resources)
