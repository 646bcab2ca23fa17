"""Reads the report of collections that micropython-cheri/variant/pauses.c describes."""

import re
from pathlib import Path

from cheriscope.diagnosis import RECORD_MARK
from cheriscope.files import marked_lines
from cheriscope.model.collector import CollectorWork

_NANOSECONDS = 1_000_000_000
# The script may have left a line unfinished, so a record need not start one.
_RECORD = re.compile(rb"cheriscope-(?:pause (\d{1,20})|collector ([a-z_]+)) (\d{1,20})\r?\n")
_LAST = "nanoseconds"


def without_report(stderr: bytes) -> bytes:
    """Remove the report, leaving what the script itself wrote."""
    return _RECORD.sub(b"", stderr)


def read_collector(stderr: Path) -> CollectorWork | None:
    """Read the report. None if part of it is missing, as when a script closes standard error."""
    pauses: list[tuple[float, int]] = []
    totals: dict[str, int] = {}
    lines = marked_lines(stderr, RECORD_MARK)
    for duration, name, value in (found for _, line in lines for found in _RECORD.findall(line)):
        if _LAST in totals:  # That was another interpreter's. Ours is the last to exit.
            pauses, totals = [], {}
        if name:
            totals[name.decode()] = int(value)
        else:
            pauses.append((int(duration) / _NANOSECONDS, int(value)))
    try:
        work = CollectorWork(
            seconds=totals.pop(_LAST) / _NANOSECONDS,
            paused_seconds=totals.pop("paused_nanoseconds") / _NANOSECONDS,
            longest_seconds=totals.pop("longest_nanoseconds") / _NANOSECONDS,
            pauses=tuple(pauses),
            **totals,
        )
    except (KeyError, TypeError):
        return None
    return work if sum(count for _, count in pauses) == work.collections else None
