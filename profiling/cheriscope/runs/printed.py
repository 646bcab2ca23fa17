"""Quotes and stores what a workload printed, however much that was."""

import filecmp
import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from cheriscope.diagnosis import RECORD_MARK, revoker
from cheriscope.diagnosis.pauses import without_report
from cheriscope.files import marked_lines, tail, write_atomically
from cheriscope.model.workload import Outcome
from cheriscope.runs.layout import STDERR, STDOUT

_QUOTED_BYTES = 160
_LONG_BYTES = 1 << 20
_END_BYTES = 1 << 16


def excerpt(path: Path) -> bytes:
    """The whole of a short file, or the two ends of a long one."""
    size = path.stat().st_size
    with path.open("rb") as file:
        if size <= _LONG_BYTES:
            return file.read(size)
        gap = f"\n[cheriscope left out {size - 2 * _END_BYTES:,} bytes here]\n"
        return file.read(_END_BYTES) + gap.encode() + tail(path, _END_BYTES)


def last_line(path: Path) -> str:
    """A colon and the last line of a file, to end an error's message with. Empty if it has none."""
    line = revoker.RECORD.sub(b"", without_report(tail(path))).strip().rpartition(b"\n")[2]
    return f": {line[:_QUOTED_BYTES].decode(errors='replace')}" if line else ""


def limit_output(folder: Path, kept: set[Path], *, whole: bool) -> None:
    """Shorten the long outputs in one process's folder, unless they are to be kept `whole`.

    A whole one joins `kept`, and becomes a link to any equal file that is there already.
    """
    for path in [*folder.rglob(STDOUT), *folder.rglob(STDERR)]:
        if not path.is_file() or path.stat().st_size <= _LONG_BYTES:
            continue
        if not (whole and path.parent == folder):
            write_atomically(path, _shortened(path))
        elif twin := next((other for other in kept - {path} if _equal(other, path)), None):
            with suppress(OSError):  # Some file systems have no links.
                os.link(twin, path.with_suffix(".link"))
                path.with_suffix(".link").replace(path)
        else:
            kept.add(path)


def _equal(first: Path, second: Path) -> bool:
    return first.is_file() and filecmp.cmp(first, second, shallow=False)


def _shortened(path: Path) -> bytes:
    """An excerpt. Standard error keeps all the interpreter's own records, after it."""
    if path.name != STDERR:
        return excerpt(path)
    records = (line for _, line in marked_lines(path, RECORD_MARK))
    return re.sub(RECORD_MARK + b".*", b"", excerpt(path)) + b"".join(records)


def printed_outcome(stdout: Path) -> Outcome:
    """The outcome of a program that reports nothing of itself: its answer is what it printed."""
    with stdout.open("rb") as printed:
        return Outcome(answer=f"sha256:{hashlib.file_digest(printed, 'sha256').hexdigest()}")
