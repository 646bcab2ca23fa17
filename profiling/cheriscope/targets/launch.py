"""Starts the interpreter on the host in surroundings that are the same for every run.

The environment, the working folder's name and the interpreter's path all move the counts: setting
MICROPYPATH alone changed pystone's instructions by 2.5%.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cheriscope.diagnosis.pauses import without_report
from cheriscope.errors import InputError, RunError
from cheriscope.targets.interface import STDERR, Job, JobTimedOut, failure
from cheriscope.targets.processes import Ending, Limit, Processes, describe_status

_NEVER = "0x7fffffffffff"
ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "HOME": "/nonexistent",
    "MICROPYPATH": ".frozen",
    # callgrind counts each byte of `rep stosb` as an instruction, and Arm has no such thing.
    "GLIBC_TUNABLES": (
        f"glibc.cpu.x86_rep_stosb_threshold={_NEVER}:glibc.cpu.x86_rep_movsb_threshold={_NEVER}"
    ),
}
_QUOTED_BYTES = 160


def find_tool(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise RunError(f"{name} is not installed; `cheriscope doctor` says what is missing")
    return str(Path(path).absolute())


@dataclass(frozen=True)
class Launch:
    processes: Processes
    job: Job
    folder: Path
    """Where the raw files go."""
    scratch: Path

    def start(self, tool: Sequence[str], limit: Limit | None = None) -> Ending:
        """Run the job under `tool`, a command prefix."""
        origin = self.job.workload.origin
        script = str(origin) if origin else None
        return self.processes.run(
            [*tool, str(self.scratch / "micropython"), *self.job.arguments(script)],
            self.folder,
            cwd=None if origin else self.scratch / "work",
            environment={**ENVIRONMENT, **self.job.environment},
            timeout=self.job.timeout,
            limit=limit,
        )

    def require_success(self, ending: Ending) -> None:
        if ending.timed_out:
            cause = f"timed out after {self.job.timeout:g} s"
            raise failure(self.job, self.folder, cause, JobTimedOut)
        if ending.status != 0:
            raise failure(self.job, self.folder, describe_status(ending.status) + self._complaint())

    def _complaint(self) -> str:
        stderr = without_report((self.folder / STDERR).read_bytes())
        last_line = stderr.strip().rpartition(b"\n")[2]
        return f": {last_line[:_QUOTED_BYTES].decode(errors='replace')}" if last_line else ""


@contextmanager
def launching(processes: Processes, job: Job, folder: Path) -> Iterator[Launch]:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="cheriscope-") as name:
        scratch = Path(name)
        (scratch / "micropython").symlink_to(job.build.path)
        job.workload.write_to(scratch / "work")
        yield Launch(processes, job, folder.absolute(), scratch)


@contextmanager
def pinned(core: int | None) -> Iterator[None]:
    """Pin this thread, and so the processes that it starts, without another program in between."""
    allowed = os.sched_getaffinity(0)
    # The first core takes most interrupts.
    chosen = max(allowed) if core is None else core
    if chosen not in allowed:
        cores = ", ".join(map(str, sorted(allowed)))
        raise InputError(f"cannot pin to core {chosen}; this process may use {cores}")
    os.sched_setaffinity(0, {chosen})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
