"""Prepares the standard streams, so that a closed or full one gives a plain error."""

import io
import os
import sys
from typing import Any

from cheriscope.files import writing


class _StandardOutput(io.FileIO):
    def write(self, data: Any) -> int:
        with writing("standard output"):
            try:
                return super().write(data)
            except OSError:
                # Python flushes again at exit, which would complain a second time.
                os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
                raise


def prepare_streams() -> None:
    # A closed stream's number is taken, or the next file opened would get it. The first two are
    # opened the wrong way round, so that using them still fails.
    if sys.stdin is None:
        sys.stdin = os.fdopen(os.open(os.devnull, os.O_WRONLY))
    output = os.open(os.devnull, os.O_RDONLY) if sys.stdout is None else sys.stdout.fileno()
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    buffered = io.BufferedWriter(_StandardOutput(output, "w", closefd=False))
    # Symbol names need not be UTF-8, and must come out as they went in.
    sys.stdout = io.TextIOWrapper(
        buffered, "utf-8", "surrogateescape", line_buffering=os.isatty(output)
    )
