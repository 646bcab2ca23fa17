"""Exact counts and simulated caches, from valgrind's callgrind."""

import mmap
from contextlib import suppress
from pathlib import Path

from cheriscope.errors import InputError
from cheriscope.model.measurement import KERNEL, Measurement, Sampling
from cheriscope.runs.callgrind import MARKER, RECORDING, read_totals
from cheriscope.runs.samplers import compress
from cheriscope.targets.interface import TooManyStacks, failure
from cheriscope.targets.launch import Launch, find_tool

FLAGS = (
    "--tool=callgrind",
    "--command-line-only=yes",  # A .valgrindrc would change what is measured.
    "--vgdb=no",
    "--fair-sched=try",
    "--show-below-main=yes",
    f"--dump-before={MARKER}",
    "--combine-dumps=yes",
    "--separate-recs=1",
    "--cache-sim=yes",
    # Morello's sizes, with the Neoverse N1's ways and lines.
    "--I1=65536,4,64",
    "--D1=65536,4,64",
    "--LL=1048576,8,64",
)
_STACK_FLAGS = ("--dump-instr=yes", "--dump-line=no", "--collect-jumps=yes")
_TOTALS_FLAGS = ("--dump-instr=yes", "--dump-line=no")

# Recursion through two C paths makes stacks multiply: a Fibonacci of 20 wrote 650 MB. Each depth
# is tried in turn, until one stays within both budgets. The last is not limited.
_DEPTHS = (1000, 128, 48, 8)
_MEMORY_BUDGET = 400 << 20
_FILE_BUDGET = 96 << 20


def check(sampling: Sampling) -> None:
    if sampling.event is not None or sampling.period is not None:
        raise InputError("callgrind counts every instruction: --event and --period are for samples")
    if (sampling.depth or 0) > _DEPTHS[0]:
        raise InputError(f"--depth is at most {_DEPTHS[0]} with callgrind")


def record(launch: Launch, sampling: Sampling) -> None:
    depth = sampling.depth or _DEPTHS[0]
    shallower = [each for each in _DEPTHS if each < depth]
    caches = () if sampling.caches else ("--cache-sim=no",)
    flags = (*_STACK_FLAGS, *caches, f"--separate-callers={depth}")
    if not _simulate(launch, flags, limited=bool(shallower)):
        raise TooManyStacks(launch.job, shallower[0])


def count(launch: Launch) -> Measurement:
    _simulate(launch, _TOTALS_FLAGS, limited=False)
    is_ours = launch.job.marker is None
    measurement = read_totals(launch.folder, launch.job.build.path if is_ours else None)
    if measurement is None or not (is_ours or measurement.scope == KERNEL):
        raise failure(launch.job, launch.folder, "callgrind's recording holds no measured region")
    return measurement


def _simulate(launch: Launch, flags: tuple[str, ...], *, limited: bool) -> bool:
    """Leave RECORDING in the job's folder, or return False if it went over a budget."""

    def output(pid: int) -> Path:
        return launch.scratch / f"callgrind.{pid}"

    def over_budget(pid: int) -> bool:
        with suppress(OSError):
            resident = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * mmap.PAGESIZE
            if resident > _MEMORY_BUDGET + (launch.job.heap_bytes or 0):
                return True
            return output(pid).stat().st_size > _FILE_BUDGET
        return False

    # valgrind expands % in these paths. A child process writes under its own id.
    scratch, folder = (str(path).replace("%", "%%") for path in (launch.scratch, launch.folder))
    files = (f"--callgrind-out-file={scratch}/callgrind.%p", f"--log-file={folder}/valgrind.log")
    common = (flag.replace(MARKER, launch.job.marker or MARKER) for flag in FLAGS)
    tool = [find_tool("valgrind"), *common, *flags, *files]
    ending = launch.start(tool, over_budget if limited else None)
    recording = output(ending.pid)
    if limited and not ending.timed_out:
        too_long = recording.exists() and recording.stat().st_size > _FILE_BUDGET
        if ending.over_limit or too_long:
            recording.unlink(missing_ok=True)
            return False
    launch.require_success(ending)
    if not recording.exists():
        raise failure(launch.job, launch.folder, "callgrind wrote no recording")
    compress(recording, launch.folder / RECORDING)
    return True
