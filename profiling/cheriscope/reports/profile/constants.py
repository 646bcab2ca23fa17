"""The part of a C program's report that traces its overhead to a constant."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cheriscope.analysis.callers import main_callers
from cheriscope.analysis.diff import compare_profiles
from cheriscope.diagnosis.constants import Macros, Suspect
from cheriscope.diagnosis.source_lines import (
    SourceLine,
    archive_reader,
    archived_files,
    path_in_tree,
    source_texts,
)
from cheriscope.model.profile import SEPARATOR, Count
from cheriscope.model.profile_run import ModeRun, ProfileRun
from cheriscope.model.project import SOURCE_ROOT
from cheriscope.render.sections import Section
from cheriscope.reports.profile.layout import Growth, size_text
from cheriscope.runs.layout import RAW, SOURCES, executable_in
from cheriscope.symbols.elf import ElfFile, load_elf
from cheriscope.symbols.tools import source_frames

KEY = "constants"

_LEAST_OF_BASELINE, _LEAST_OF_OVERHEAD = 0.03, 0.1
_MORE_THAN_WIDENING = 2.2
"""Data that is twice as wide can double a function's cost, and no more."""
_CALLERS_READ = 2
_LINES_BEFORE = 3


def constants(run: ProfileRun, growth: Growth) -> Section | None:
    """Each suspect constant in or above a function that accounts for much of the overhead."""
    comparison = compare_profiles(*(mode.recording.profile for mode in growth.modes))
    total = comparison.total
    if total.difference <= 0 or not total.significant:
        return None
    stacks = [side.stacks for side in comparison.as_profiles()]
    elves = [load_elf(executable_in(mode.folder)) for mode in growth.modes]
    own = {each.name for elf in elves for each in elf.functions if each.name.isidentifier()}
    before, after = (_with_library_calls(side, own) for side in stacks)
    least = max(_LEAST_OF_BASELINE * total.before, _LEAST_OF_OVERHEAD * total.difference)
    dearer = [name for name, added in (after - before).most_common() if added >= least]
    if not dearer:
        return None
    archive = run.folder / RAW / SOURCES
    macros, callers = Macros(archived_files(archive)), main_callers(dearer, *stacks)
    blamed: dict[str, tuple[Suspect, list[str]]] = {}
    for name in dearer:
        is_cliff = after[name] > _MORE_THAN_WIDENING * before[name]
        suspects = (
            suspect
            for function in [name, *callers[name][:_CALLERS_READ]]
            for suspect in macros.suspects(_lines_of(elves[1], growth.modes[1], function))
            if suspect.with_sizeof or is_cliff
        )
        if best := min(suspects, key=lambda each: not each.with_sizeof, default=None):
            blamed.setdefault(best.macro, (best, []))[1].append(name)
    data = []
    for suspect, functions in blamed.values():
        share = sum(after[name] - before[name] for name in functions) / total.difference
        used = SourceLine(f"{SOURCE_ROOT}/{suspect.used.path}", suspect.used.number)
        text = source_texts({used}, archive_reader(archive)).get(used, "")
        data.append(_record(growth, suspect, functions, share, text))
    paragraphs = [each["text"] for each in data]
    return Section(KEY, "Constants to suspect", paragraphs, paragraphs, data) if data else None


def _with_library_calls(stacks: Mapping[str, Count], own: set[str]) -> Counter[str]:
    """Each of the program's own functions' cost, with that of the library calls that it makes."""
    costs: Counter[str] = Counter()
    for stack, cost in stacks.items():
        frames = (frame for frame in reversed(stack.split(SEPARATOR)) if frame in own)
        costs[next(frames, "")] += round(cost)
    del costs[""]
    return costs


def _lines_of(elf: ElfFile, mode: ModeRun, name: str) -> Iterator[SourceLine]:
    """The source of a function and of those inlined there, from first line to last.

    A test that the compiler decided has no code of its own, but lies between lines that have.
    """
    starts = [function.start for function in elf.functions if function.name == name]
    addresses = [*starts, *mode.recording.profile.addresses.get(name, ())]
    numbers: dict[tuple[str, str], list[int]] = defaultdict(list)
    for frames in source_frames(elf.path, addresses).values():
        for frame in (frame for frame in frames if frame.line):
            numbers[frame.function, path_in_tree(frame.path)].append(frame.line)
    for (_, path), found in numbers.items():
        first = max(min(found) - _LINES_BEFORE, 1)
        yield from (SourceLine(path, number) for number in range(first, max(found) + 1))


def _record(
    growth: Growth, suspect: Suspect, functions: Sequence[str], share: float, source: str
) -> dict[str, Any]:
    narrow, wide = growth.names
    named = " and ".join(f"`{name}`" for name in functions)
    summary = (
        f"{min(share, 1):.0%} of {wide}'s overhead is in {named}, with library calls. Suspect"
        f" {suspect.macro}, which is {suspect.value:,} whatever a pointer's size, at"
        f" {suspect.used}: `{source}`."
    )
    evidence = (
        f" {site} calls malloc {new.total():,} times for {size_text(new)} bytes, against"
        f" {old.total():,} times in {narrow}."
        for site, (old, new) in growth.sites.items()
        if new.total() > old.total() and set(site.functions) & set(functions)
    )
    return {
        "mode": wide,
        "macro": suspect.macro,
        "value": suspect.value,
        "defined": f"{suspect.defined.path}:{suspect.defined.number}",
        "used": f"{suspect.used.path}:{suspect.used.number}",
        "functions": functions,
        "share": share,
        "summary": summary,
        "text": f"{summary}{next(evidence, '')} It is defined at {suspect.defined}.",
    }
