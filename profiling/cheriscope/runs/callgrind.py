"""Reads a callgrind recording of the interpreter, which has one dump for each phase."""

import gzip
import re
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from cheriscope.errors import InputError
from cheriscope.formats.callgrind import Part, count_crossings, read_parts
from cheriscope.model.crossings import Site, calls_in
from cheriscope.model.events import INSTRUCTIONS, simulated_counts
from cheriscope.model.measurement import KERNEL, Measurement, Recording
from cheriscope.model.phases import COMPILATION, OUTSIDE_KERNEL, START_UP, phase_names
from cheriscope.model.profile import TRUNCATED_ROOT, Count, Profile

RECORDING = "callgrind.out.gz"
MARKER = "cheriscope_phase_mark"
# The loader's entry point has no symbol. callgrind takes its jump to _start for a call.
_LOADER_ENTRY = re.compile(r"\Ald-linux[^;]*;(?=_start(?:;|\Z))")
_DUMP_TOTALS = re.compile(rb"\nevents: ([^\n]*).*?\ntotals: ([^\n]*)", re.DOTALL)


def read_totals(folder: Path, *, with_crossings: bool) -> Measurement | None:
    """The measured region's events, from callgrind's own sums. None if it has no such region.

    Building the stacks to add them up would take a second for each run.
    """
    dumps = _DUMP_TOTALS.findall(gzip.decompress((folder / RECORDING).read_bytes()))
    measured = [n for n, phase in enumerate(phase_names(len(dumps))) if phase == KERNEL]
    if not measured:
        return None
    columns: Counter[str] = Counter()
    for names, totals in (dumps[n] for n in measured):
        # Zeros at the end of the line are left out.
        pairs = zip_longest(names.decode().split(), map(int, totals.split()), fillvalue=0)
        columns.update({str(name): total for name, total in pairs})
    calls = count_crossings(folder / RECORDING) if with_crossings else [0] * len(dumps)
    crossings = sum(calls[n] for n in measured)
    return Measurement(counts=simulated_counts(columns), scope=KERNEL, crossings=crossings)


def _phases(path: Path, addresses: bool) -> list[tuple[str, Part]]:
    parts = read_parts(path, addresses=addresses)
    names = phase_names(len(parts))
    damaged = any(part.profiles["Ir"].accounting.cut_off for part in parts)
    if damaged or MARKER in parts[-1].trigger or KERNEL not in names:
        raise InputError(f"{path}: does not hold a whole run of the interpreter; profile it again")
    return list(zip(names, parts, strict=True))


def read(folder: Path, addresses: bool) -> Recording:
    profile = Profile({}, event=INSTRUCTIONS.model_name, exact=True)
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
