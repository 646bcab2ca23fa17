"""Reads a callgrind recording, which has one dump for each phase of the process."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from cheriscope.diagnosis.index_shifts import index_shifts
from cheriscope.errors import InputError
from cheriscope.formats.callgrind import Part, read_function_costs, read_parts
from cheriscope.model.crossings import Site, calls_in
from cheriscope.model.events import EVENTS, INSTRUCTIONS, simulated_counts
from cheriscope.model.measurement import KERNEL, WHOLE_PROCESS, Measurement, Recording
from cheriscope.model.phases import COMPILATION, OUTSIDE_KERNEL, START_UP, phase_names
from cheriscope.model.profile import SEPARATOR, TRUNCATED_ROOT, Count, Profile
from cheriscope.symbols.elf import load_elf

RECORDING = "callgrind.out.gz"
MARKER = "cheriscope_phase_mark"
# The loader's entry point has no symbol. callgrind takes its jump to _start for a call.
_LOADER_ENTRY = re.compile(r"\Ald-linux[^;]*;(?=_start(?:;|\Z))")
_OTHER_EVENTS = [event for event in EVENTS.values() if "Ir" not in event.callgrind_columns]
_ADAPTER_PREFIX = "__purecap_"
_ADAPTER_FRAME = re.compile(rf"(?<![^{SEPARATOR}]){_ADAPTER_PREFIX}[^{SEPARATOR}]*{SEPARATOR}")


def read_totals(folder: Path, executable: Path | None) -> Measurement | None:
    """The measured region's events, from a recording without stacks. None if it has none.

    Given the executable, the shifts that scale an index are counted too.
    """
    dumps = read_function_costs(folder / RECORDING)
    names = phase_names(len(dumps))
    measured = [dump for phase, dump in zip(names, dumps, strict=True) if phase == KERNEL]
    if not measured:
        return None
    columns: Counter[str] = Counter()
    instructions, adapters = Profile({}), 0
    for dump in measured:
        for function, costs in dump.costs.items():
            if _is_adapter(function):
                adapters += costs["Ir"]
            else:
                columns.update(costs)
        instructions.add(Profile({}, addresses=dump.addresses))
    return Measurement(
        counts=simulated_counts(columns),
        scope=_scope(len(dumps)),
        crossings=sum(dump.crossings for dump in measured),
        adapters=adapters,
        index_shifts=(
            index_shifts(load_elf(executable), _without_adapters(instructions))
            if executable
            else None
        ),
    )


def _phases(path: Path, addresses: bool) -> list[tuple[str, Part]]:
    parts = read_parts(path, addresses=addresses)
    names = phase_names(len(parts))
    damaged = any(part.profiles["Ir"].accounting.cut_off for part in parts)
    if damaged or MARKER in parts[-1].trigger or KERNEL not in names:
        raise InputError(f"{path}: does not hold a whole run of the program; profile it again")
    return list(zip(names, parts, strict=True))


def read(folder: Path, addresses: bool) -> Recording:
    profile = Profile({}, event=INSTRUCTIONS.model_name, exact=True)
    phases = Counter(dict.fromkeys((START_UP, COMPILATION, KERNEL, OUTSIDE_KERNEL), 0))
    columns: Counter[str] = Counter()
    jumps: defaultdict[str, Counter[tuple[int, int]]] = defaultdict(Counter)
    sites: list[Site] = []
    others: dict[str, Profile] = {}
    parts = _phases(folder / RECORDING, addresses)
    for phase, part in parts:
        phases[phase] += int(part.profiles["Ir"].total)
        if phase == KERNEL:
            own = {column: _without_adapters(each) for column, each in part.profiles.items()}
            profile.add(_without_loader(own["Ir"]))
            columns.update({column: int(each.total) for column, each in own.items()})
            for event in _OTHER_EVENTS:
                for column in filter(own.__contains__, event.callgrind_columns):
                    empty = Profile({}, event=event.model_name, exact=True)
                    stacks = _without_loader(own[column]).stacks
                    others.setdefault(event.model_name, empty).add(Profile(stacks))
            sites += part.crossings
            for function, taken in part.jumps.items():
                jumps[function].update(taken)
    profile.warnings = _warnings(profile, len(parts))
    counts = simulated_counts(columns)
    adapters = phases[KERNEL] - columns["Ir"]
    measurement = Measurement(
        counts=counts, scope=_scope(len(parts)), crossings=calls_in(sites), adapters=adapters
    )
    shown_phases = dict(phases) if measurement.scope == KERNEL else {}
    return Recording(profile, measurement, shown_phases, dict(jumps), sites, other_events=others)


def _scope(dumps: int) -> str:
    return KERNEL if dumps > 1 else WHOLE_PROCESS


def _is_adapter(function: str) -> bool:
    return function.startswith(_ADAPTER_PREFIX)


def _without_adapters(profile: Profile) -> Profile:
    """Drop the adapters' own cost, and put what they call under their callers."""
    stacks: defaultdict[str, Count] = defaultdict(int)
    for stack, cost in profile.stacks.items():
        if _ADAPTER_PREFIX not in stack:
            stacks[stack] += cost
        elif not _is_adapter(stack.rpartition(SEPARATOR)[2]):
            stacks[_ADAPTER_FRAME.sub("", stack)] += cost
    addresses = {name: own for name, own in profile.addresses.items() if not _is_adapter(name)}
    return replace(profile, stacks=stacks, addresses=addresses)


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
    if dumps % 2 and dumps > 1:
        warnings.append("the calls of _profiling.mark() do not pair up, so all execution is shown")
    return warnings
