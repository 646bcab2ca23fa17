"""Exact counts and simulated caches, from valgrind's callgrind."""

import gzip
import mmap
import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from cheriscope.errors import InputError
from cheriscope.formats.callgrind import Part, count_crossings, read_parts
from cheriscope.model.crossings import Site, calls_in
from cheriscope.model.events import INSTRUCTIONS, simulated_counts
from cheriscope.model.measurement import KERNEL, Measurement, Recording
from cheriscope.model.profile import HOST_MODEL, TRUNCATED_ROOT, Count, Profile
from cheriscope.runs.samplers import compress
from cheriscope.targets.interface import Sampling, TooManyStacks, failure
from cheriscope.targets.launch import Launch, find_tool

RECORDING = "callgrind.out.gz"
MARKER = "cheriscope_phase_mark"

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
_TOTALS_FLAGS = ("--dump-line=no",)

# Recursion through two C paths makes stacks multiply: a Fibonacci of 20 wrote 650 MB. Each depth
# is tried in turn, until one stays within both budgets. The last is not limited.
_DEPTHS = (1000, 128, 48, 8)
_MEMORY_BUDGET = 400 << 20
_FILE_BUDGET = 96 << 20

# The loader's entry point has no symbol. callgrind takes its jump to _start for a call.
_LOADER_ENTRY = re.compile(r"\Ald-linux[^;]*;(?=_start(?:;|\Z))")
_DUMP_TOTALS = re.compile(rb"\nevents: ([^\n]*).*?\ntotals: ([^\n]*)", re.DOTALL)

START_UP, COMPILATION, OUTSIDE_KERNEL = "start-up", "compilation", "rest"


def check(sampling: Sampling) -> None:
    if sampling.event is not None or sampling.period is not None:
        raise InputError("callgrind counts every instruction: --event and --period are for samples")
    if (sampling.depth or 0) > _DEPTHS[0]:
        raise InputError(f"--depth is at most {_DEPTHS[0]} with callgrind")


def record(launch: Launch, sampling: Sampling) -> None:
    depth = sampling.depth or _DEPTHS[0]
    shallower = [each for each in _DEPTHS if each < depth]
    flags = (*_STACK_FLAGS, f"--separate-callers={depth}")
    if not _simulate(launch, flags, limited=bool(shallower)):
        raise TooManyStacks(launch.job, shallower[0])


def count(launch: Launch) -> Measurement:
    _simulate(launch, _TOTALS_FLAGS, limited=False)
    # Only callgrind's own sums: building stacks to add them up would take a second a run.
    text = gzip.decompress((launch.folder / RECORDING).read_bytes())
    dumps = _DUMP_TOTALS.findall(text)
    columns: Counter[str] = Counter()
    for phase, (names, totals) in zip(phase_names(len(dumps)), dumps, strict=True):
        if phase == KERNEL:
            # Zeros at the end of the line are left out.
            pairs = zip_longest(names.decode().split(), map(int, totals.split()), fillvalue=0)
            columns.update({str(name): total for name, total in pairs})
    if not columns:
        raise failure(launch.job, launch.folder, "callgrind's recording holds no kernel")
    crossings = _kernel_crossings(launch.folder) if launch.job.build.mode.c18n else 0
    return Measurement(counts=simulated_counts(columns), scope=KERNEL, crossings=crossings)


def _kernel_crossings(folder: Path) -> int:
    calls = count_crossings(folder / RECORDING)
    phases = phase_names(len(calls))
    return sum(count for phase, count in zip(phases, calls, strict=True) if phase == KERNEL)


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
    tool = [find_tool("valgrind"), *FLAGS, *flags, *files]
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


def phase_names(dumps: int) -> list[str]:
    """The phase of each of a run's dumps.

    The interpreter marks the start of compilation, and both ends of execution. Marks in between
    are the script's own: each pair brackets a kernel. Without pairs, all execution is the kernel.
    """
    executing = max(dumps - 3, 0)
    if executing % 2 == 1 and executing > 1:
        execution = [KERNEL if index % 2 else OUTSIDE_KERNEL for index in range(executing)]
    else:
        execution = [KERNEL] * executing
    return [START_UP, COMPILATION, *execution, OUTSIDE_KERNEL][:dumps]


def kernel_parts(folder: Path, *, addresses: bool = False) -> list[Part]:
    """The dumps that make up the kernel, with every simulated event, jumps and call sites."""
    return [part for phase, part in _phases(folder / RECORDING, addresses) if phase == KERNEL]


def _phases(path: Path, addresses: bool) -> list[tuple[str, Part]]:
    parts = read_parts(path, addresses=addresses)
    names = phase_names(len(parts))
    damaged = any(part.profiles["Ir"].accounting.cut_off for part in parts)
    if damaged or MARKER in parts[-1].trigger or KERNEL not in names:
        raise InputError(f"{path}: does not hold a whole run of the interpreter; profile it again")
    return list(zip(names, parts, strict=True))


def read(folder: Path, addresses: bool) -> Recording:
    profile = Profile({}, event=INSTRUCTIONS.model_name, exact=True, label=HOST_MODEL)
    phases = Counter(dict.fromkeys((START_UP, COMPILATION, KERNEL, OUTSIDE_KERNEL), 0))
    columns: Counter[str] = Counter()
    jumps: defaultdict[str, Counter[tuple[int, int]]] = defaultdict(Counter)
    sites: list[Site] = []
    parts = _phases(folder / RECORDING, addresses)
    for phase, part in parts:
        phases[phase] += int(part.profiles["Ir"].total)
        if phase == KERNEL:
            profile.add(_without_loader(part.profiles["Ir"]))
            columns.update({column: int(total) for column, total in part.totals.items()})
            sites += part.crossings
            for function, taken in part.jumps.items():
                jumps[function].update(taken)
    profile.warnings = _warnings(profile, len(parts))
    counts = simulated_counts(columns)
    measurement = Measurement(counts=counts, scope=KERNEL, crossings=calls_in(sites))
    return Recording(profile, measurement, dict(phases), dict(jumps), sites)


def _without_loader(profile: Profile) -> Profile:
    stacks: defaultdict[str, Count] = defaultdict(int)
    for stack, cost in profile.stacks.items():
        stacks[_LOADER_ENTRY.sub("", stack)] += cost
    return replace(profile, stacks=stacks)


def _warnings(profile: Profile, dumps: int) -> list[str]:
    warnings = []
    cut = sum(cost for stack, cost in profile.stacks.items() if stack.startswith(TRUNCATED_ROOT))
    if cut:
        warnings.append(
            f"{cut:,} instructions ({cut / profile.total:.1%}) are in stacks too deep to keep"
            f" whole, and are counted under {TRUNCATED_ROOT}"
        )
    if dumps % 2:
        warnings.append("the calls of _profiling.mark() do not pair up, so all execution is shown")
    return warnings
