"""Child processes that end on a time-out, on a limit, or when their target is closed."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cheriscope.errors import RunError
from cheriscope.runs.layout import STDERR, STDOUT

_POLL_SECONDS = 0.1
# Reads lists of our live process groups. If we are killed outright, its input ends, and so do they.
_GUARDIAN = 'while read -r line; do live=$line; done; [ -z "$live" ] || kill -s KILL -- $live'

Limit = Callable[[int], bool]
"""Given a process id, whether that process has gone too far."""


@dataclass(frozen=True)
class Ending:
    pid: int
    status: int
    """Negative for a signal."""
    wall_seconds: float
    cpu_seconds: float
    timed_out: bool
    over_limit: bool


class Processes:
    """Starts child processes, and ends them when closed. Several threads may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._groups: set[int] = set()
        self._closed = False
        self._guardian: subprocess.Popen[bytes] | None = None

    def run(
        self,
        command: Sequence[str],
        folder: Path,
        *,
        cwd: Path | None = None,
        environment: Mapping[str, str] | None = None,
        timeout: float | None = None,
        limit: Limit | None = None,
    ) -> Ending:
        """Run `command` with its output in `folder`. Nothing that it starts outlives it."""
        with self._lock, (folder / STDOUT).open("wb") as out, (folder / STDERR).open("wb") as err:
            self._refuse_if_closed()
            self._guardian = self._guardian or _start_guardian()
            started = time.perf_counter()
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                cwd=cwd,
                env=environment,
                start_new_session=True,
            )
            self._groups.add(child.pid)
            self._tell_guardian()
        watchdog = _Watchdog(child.pid, timeout, limit)
        try:
            watchdog.start()
            # Left unreaped, so that its id cannot pass to a stranger before the group is killed.
            os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
            wall_seconds = time.perf_counter() - started
        finally:
            watchdog.dismiss()
            with self._lock:
                _kill_group(child.pid)
                self._groups.remove(child.pid)
                self._tell_guardian()
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        self._refuse_if_closed()
        cpu_seconds = usage.ru_utime + usage.ru_stime
        verdicts = (watchdog.timed_out, watchdog.over_limit)
        return Ending(child.pid, child.returncode, wall_seconds, cpu_seconds, *verdicts)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for group in self._groups:
                _kill_group(group)
            if self._guardian:
                self._guardian.communicate(b"\n")
                self._guardian = None

    def _tell_guardian(self) -> None:
        if self._guardian and self._guardian.stdin:
            with suppress(BrokenPipeError):
                self._guardian.stdin.write(b" ".join(b"-%d" % g for g in self._groups) + b"\n")

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise RunError("the run was stopped")


class _Watchdog(threading.Thread):
    def __init__(self, pid: int, timeout: float | None, limit: Limit | None) -> None:
        super().__init__(daemon=True)
        self._pid = pid
        self._limit = limit
        self._deadline = time.monotonic() + min(timeout or float("inf"), threading.TIMEOUT_MAX / 2)
        self._dismissed = threading.Event()
        self.timed_out = self.over_limit = False

    def run(self) -> None:
        # Without a limit it sleeps throughout, and so cannot disturb a timing.
        pause = _POLL_SECONDS if self._limit else self._deadline - time.monotonic()
        while not self._dismissed.wait(pause):
            self.over_limit = self._limit is not None and self._limit(self._pid)
            self.timed_out = time.monotonic() >= self._deadline
            if self.over_limit or self.timed_out:
                _kill_group(self._pid)
                return

    def dismiss(self) -> None:
        self._dismissed.set()
        if self.is_alive():
            self.join()


def _start_guardian() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["/bin/sh", "-c", _GUARDIAN],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _kill_group(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def describe_status(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    name = signal.strsignal(-status) if -status in signal.valid_signals() else None
    return f"was killed by signal {-status}" + (f" ({name})" if name else "")
