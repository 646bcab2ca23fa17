"""Tells the user how far a batch of runs has come."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cheriscope.messages import note

_LINES_IN_A_LOG = 10
_MANY_RUNS = 50
_PATIENCE_SECONDS = 30


class Progress:
    def __init__(self, description: str, total: int, show: Callable[[str], None]) -> None:
        self._description, self._total, self._show = description, total, show
        self._running: list[str] = []
        self._done = 0
        self._lock = threading.Lock()

    @contextmanager
    def running(self, name: str) -> Iterator[None]:
        """Show `name` as running, and count it as done afterwards."""
        with self._lock:
            self._running.append(name)
            self._show(f"{self._done} of {self._total} done ({', '.join(self._running)})")
        yield
        with self._lock:
            self._running.remove(name)
            self._done += 1
            is_long_log = self._total > _MANY_RUNS and not sys.stderr.isatty()
            if is_long_log and self._done % (self._total // _LINES_IN_A_LOG) == 0:
                note(f"{self._description}: {self._done} of {self._total}")

    @contextmanager
    def reminding(self, hint: str) -> Iterator[None]:
        """Say at doubling intervals what is still running. It sleeps, so timings are left alone."""
        started, finished = time.monotonic(), threading.Event()

        def remind() -> None:
            while not finished.wait(max(_PATIENCE_SECONDS, time.monotonic() - started)):
                elapsed = time.monotonic() - started
                note(f"Waiting for {', '.join(self._running)} after {elapsed:.0f} s{hint}")

        threading.Thread(target=remind, daemon=True).start()
        try:
            yield
        finally:
            finished.set()
