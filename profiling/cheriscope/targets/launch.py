"""Starts a job on the host in surroundings that are the same for every run.

The environment, the working folder's name and the executable's path all move the counts: setting
MICROPYPATH alone changed pystone's instructions by 2.5%.
"""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cheriscope.building.program import Job
from cheriscope.diagnosis.faults import read_fault
from cheriscope.errors import RunError
from cheriscope.files import write_tree
from cheriscope.runs.allocations import ALLOCATIONS_FILE
from cheriscope.runs.callgrind import MARKER
from cheriscope.runs.capability_counts import COUNTS_FILE
from cheriscope.runs.layout import STDERR
from cheriscope.runs.printed import last_line
from cheriscope.runs.samplers import compress
from cheriscope.system import packages
from cheriscope.targets.interface import JobTimedOut, failure
from cheriscope.targets.processes import Ending, Limit, Processes, describe_status

_COUNTS = "counts"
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


def find_tool(name: str) -> str:
    path = packages.which(name)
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
        in_place = self.job.arguments_in_place
        executable = self.scratch / self.job.build.program.name
        return self.processes.run(
            [*tool, str(executable), *(self.job.arguments if in_place is None else in_place)],
            self.folder,
            cwd=self.scratch / "work" if in_place is None else None,
            environment={**ENVIRONMENT, **self._counting_environment(), **self.job.environment},
            timeout=self.job.timeout,
            limit=limit,
        )

    def _counting_environment(self) -> dict[str, str]:
        wanted = {"PURECAP_COUNTS": str(self.scratch / _COUNTS), "PURECAP_COUNTS_SPLIT": MARKER}
        return wanted if self.job.build.configuration.counting else {}

    def keep_counts(self) -> None:
        """Store the capability operations or the allocations that the job counted, if any."""
        allocations = f"{self.job.build.program.name}.allocations"
        for written, stored in ((_COUNTS, COUNTS_FILE), (allocations, ALLOCATIONS_FILE)):
            if (self.scratch / written).exists():
                compress(self.scratch / written, self.folder / stored)

    def require_success(self, ending: Ending) -> None:
        if ending.timed_out:
            cause = f"timed out after {self.job.timeout:g} s"
            raise failure(self.job, self.folder, cause, JobTimedOut)
        if ending.status != 0:
            cause = describe_status(ending.status) + last_line(self.folder / STDERR)
            fault = read_fault(self.folder / STDERR, self.job.build.configuration)
            raise failure(self.job, self.folder, str(fault or cause))


@contextmanager
def launching(processes: Processes, job: Job, folder: Path) -> Iterator[Launch]:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="cheriscope-") as name:
        scratch = Path(name)
        (scratch / job.build.program.name).symlink_to(job.build.path)
        (scratch / "work").mkdir()
        write_tree(scratch / "work", job.workload.files)
        yield Launch(processes, job, folder.absolute(), scratch)


@contextmanager
def pinned(core: int | None) -> Iterator[None]:
    """Pin this thread, and so the processes that it starts, without another program in between."""
    allowed = os.sched_getaffinity(0)
    # The first core takes most interrupts.
    chosen = max(allowed) if core is None else core
    os.sched_setaffinity(0, {chosen})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
