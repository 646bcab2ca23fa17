"""Runs one step of a build, with its output in a log."""

import contextlib
import os
import shlex
import signal
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from cheriscope.building.machine_lock import HOST, machine
from cheriscope.errors import RunError
from cheriscope.files import writing

# Anything else in the user's environment (CFLAGS, MAKEFLAGS, DEBUG, ...) could change a build
# without changing its key in the cache.
_INHERITED = ("HOME", "LD_LIBRARY_PATH", "PATH", "TMPDIR", "ZIG_GLOBAL_CACHE_DIR")


def job_count() -> int:
    """The processors that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_logged(
    what: str,
    command: Sequence[str | Path],
    log: Path,
    *,
    cwd: Path,
    status: Callable[[str], None] | None = None,
) -> None:
    """Run `command`, appending to `log`. An interruption ends its whole process tree."""
    words = [str(word) for word in command]
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    first_error = None
    with (
        machine(HOST, shared=True),
        writing(log),
        log.open("a", encoding="utf-8", buffering=1) as output,
    ):
        output.write(f"$ {shlex.join(words)}\n")
        try:
            process = subprocess.Popen(
                words,
                cwd=cwd,
                env={**inherited, "LC_ALL": "C"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                process_group=0,
            )
        except OSError as error:
            raise RunError(f"{what} cannot run {words[0]}; see `cheriscope doctor`") from error
        with process:
            try:
                for line in process.stdout or ():
                    output.write(line)
                    if first_error is None and "error:" in line:
                        first_error = line.strip()
                    if status:
                        status(line.strip()[:60])
            except BaseException:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise
    if process.returncode:
        cause = f" ({first_error})" if first_error else ""
        raise RunError(f"{what} failed{cause}; its log is {log}")
