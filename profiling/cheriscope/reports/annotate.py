"""`annotate`: finds a function, or an opcode handler, in a run folder or a recording."""

import difflib
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from cheriscope.diagnosis.annotation import Annotation, annotations
from cheriscope.diagnosis.listing import Listing
from cheriscope.diagnosis.machine_code import MachineCode, machine_code
from cheriscope.diagnosis.source_lines import Reader, SourceLine, archive_reader, folder_reader
from cheriscope.errors import InputError, unknown_name
from cheriscope.messages import warn
from cheriscope.model.capability_counts import CapabilityCounts, Place
from cheriscope.model.profile import Profile
from cheriscope.reports.profile.estimate import counts_in
from cheriscope.runs.layout import MANIFEST, RAW, SOURCES, executable_in
from cheriscope.runs.profiles import read_profile_run
from cheriscope.symbols.elf import load_elf
from cheriscope.symbols.handlers import INTERPRETER_FUNCTION

_SUGGESTIONS = 3


@dataclass(frozen=True)
class Subject:
    name: str
    mode: str | None
    profile: Profile
    code: MachineCode
    read_source: Reader
    capabilities: CapabilityCounts | None = None


def latest_run(parent: Path) -> Path:
    runs = [
        path for path in parent.glob(f"[!.]*/{MANIFEST}") if (path.parent / RAW / SOURCES).exists()
    ]
    if not runs:
        raise InputError(f"{parent}: holds no profile; name a run folder or a recording")
    return max(runs, key=lambda path: path.stat().st_mtime).parent


def in_run(folder: Path, mode_name: str | None, source: Path | None) -> Subject:
    modes = {mode.name: mode for mode in read_profile_run(folder, addresses=True).modes}
    if mode_name is not None and mode_name not in modes:
        raise unknown_name(f"mode in {folder}:", mode_name, modes)
    mode = modes[mode_name or list(modes)[:2][-1]]
    read_source = folder_reader(source) if source else archive_reader(folder / RAW / SOURCES)
    code = machine_code(load_elf(executable_in(mode.folder)))
    try:
        counts = counts_in(mode)
    except InputError as error:
        warn(f"no marks of capability instructions: {error}")
        counts = None
    return Subject(str(folder), mode.name, mode.recording.profile, code, read_source, counts)


def in_recording(name: str, profile: Profile, executable: Path, source: Path | None) -> Subject:
    code = machine_code(load_elf(executable))
    return Subject(name, None, profile, code, folder_reader(source or executable.parent))


def annotate(subject: Subject, name: str, *, whole: bool) -> tuple[Listing, set[int]]:
    """The listing of a function or an opcode handler, and the addresses to show of it."""
    if not subject.profile.addresses:
        raise InputError(
            f"{subject.name}: has no instruction addresses; use a hwpmc log, perf script text, or"
            " callgrind with --dump-instr=yes"
        )
    place = f" in {subject.mode}" if subject.mode else ""
    found = annotations(subject.code, subject.profile, name)
    if found:
        annotation, title = found[0], name
        addresses = {each.address for each in annotation.instructions}
    else:
        annotation, addresses = _handler(subject, name)
        title = f"The code that {name} shares with no other handler"
    if not annotation.total:
        raise InputError(f"{subject.name}: {name} has no cost of its own{place}{_dearest(subject)}")
    if len(found) > 1 and found[1].total:
        warn(f"{len(found)} functions are named {name}; this is the dearest")
    if not annotation.costs.keys() <= addresses:
        raise InputError(
            f"{subject.name}: some of {name}'s addresses fall between the instructions of"
            f" {subject.code.elf.path}, so that is not the file that was recorded"
        )
    handler = None if found else name
    marks = _capability_marks(subject.capabilities, annotation.function.name, handler)
    listing = Listing(annotation, title + place, subject.read_source, marks)
    # Exact counts leave out only what never ran. Samples miss much that did.
    is_dense = annotation.profile.exact or annotation.function.name == INTERPRETER_FUNCTION
    if whole or not is_dense:
        return listing, addresses
    return listing, listing.bridged({*annotation.costs, *listing.in_loop})


def _capability_marks(
    counts: CapabilityCounts | None, function: str, handler: str | None
) -> dict[SourceLine, Counter[str]]:
    def line_of(place: Place) -> SourceLine | None:
        in_handler = handler is None or handler in (
            place.handler,
            *re.split(r"\||\+\d+", place.handler or ""),
        )
        is_own = place.function == function and in_handler
        return SourceLine(place.file, place.line) if is_own else None

    return counts.instructions_by(line_of) if counts else {}


def _handler(subject: Subject, name: str) -> tuple[Annotation, set[int]]:
    handlers: dict[str, set[str]] = {}
    for each in subject.code.handlers:
        for part in (each.name, *each.name.split("|"), *each.family.split("|")):
            handlers.setdefault(part, set()).add(each.name)
    interpreter = annotations(subject.code, subject.profile, INTERPRETER_FUNCTION)
    if name in handlers and interpreter:
        whole = interpreter[0]
        reaching = subject.code.reaching_handlers(whole.function)
        addresses = {
            address for address, names in reaching.items() if names and handlers[name] >= set(names)
        }
        costs = {address: cost for address, cost in whole.costs.items() if address in addresses}
        return replace(whole, costs=costs), addresses
    if name in subject.profile.addresses:
        raise InputError(f"{subject.code.elf.path}: has no {name}, which is a library's function")
    known = [*handlers, *(function.name for function in subject.code.elf.functions)]
    near = difflib.get_close_matches(name, known, _SUGGESTIONS)
    hint = f"; did you mean {' or '.join(near)}?" if near else _dearest(subject)
    raise InputError(f"{subject.code.elf.path}: has no function {name!r}{hint}")


def _dearest(subject: Subject) -> str:
    costs = subject.profile.addresses
    own = [name for name in costs if subject.code.elf.functions_named(name)]
    own.sort(key=lambda name: -sum(costs[name].values()))
    return f"; the dearest are {', '.join(own[:_SUGGESTIONS])}" if own else ""
