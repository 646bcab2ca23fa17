"""Finds the machine code of the lines that a diff adds and removes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from cheriscope.diagnosis.machine_code import machine_code
from cheriscope.diagnosis.source_lines import path_in_tree
from cheriscope.model.review import AFTER, BEFORE, ChangedLine, CodeChange, LineCode
from cheriscope.symbols.elf import ElfFile, load_elf
from cheriscope.symbols.tools import SourceFrame, source_frames

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_SIDES = {"-": [BEFORE], "+": [AFTER], " ": [BEFORE, AFTER]}


def changed_lines(diff: bytes) -> Iterator[ChangedLine]:
    """The lines that a unified diff removes and adds, in its order."""
    files: dict[str, str] = {}
    numbers, left = {BEFORE: 0, AFTER: 0}, {BEFORE: 0, AFTER: 0}
    for row in diff.decode(errors="replace").split("\n"):
        sides = _SIDES.get(row[:1], [])
        if any(left.values()):
            if len(sides) == 1:
                side = sides[0]
                yield ChangedLine(side, files[side], numbers[side], " ".join(row[1:].split()))
            for side in sides:
                numbers[side] += 1
                left[side] -= 1
        elif hunk := _HUNK.match(row):
            numbers = {BEFORE: int(hunk[1]), AFTER: int(hunk[3])}
            left = {BEFORE: int(hunk[2] or 1), AFTER: int(hunk[4] or 1)}
        elif sides:
            files[sides[0]] = row.partition("/")[2]


def code_change(before: Path, after: Path, lines: Sequence[ChangedLine]) -> CodeChange:
    """Compare two executables, and find the code of each changed line in the one that has it."""
    old, new = load_elf(before), load_elf(after)
    if _loaded(old) == _loaded(new):
        return CodeChange(True, [], {})
    starts = _starts(new)
    code = _code_of([line for line in lines if line.side == AFTER], new, starts)
    if removed := [line for line in lines if line.side == BEFORE]:
        code += _code_of(removed, old, _starts(old))
    places = {
        function.name: f"{path_in_tree(start.path)}:{start.line}"
        for function in new.functions
        if (start := starts.get(function.start)) and start.line
    }
    return CodeChange(False, code, places)


def _loaded(elf: ElfFile) -> list[tuple[str, int, bytes]]:
    """All that is loaded, but for notes: the build's id follows the debugging information."""
    loaded = (each for each in elf.sections if each.start and each.kind != "SHT_NOTE")
    return [(section.name, section.size, elf.contents(section)) for section in loaded]


def _starts(elf: ElfFile) -> dict[int, SourceFrame]:
    found = source_frames(elf.path, (function.start for function in elf.functions))
    return {address: frames[0] for address, frames in found.items() if frames}


def _code_of(
    lines: Sequence[ChangedLine], elf: ElfFile, starts: dict[int, SourceFrame]
) -> list[LineCode]:
    by_place = {(line.file, line.number): line for line in lines}
    files = {line.file for line in lines if line.file.endswith((".c", ".h"))}
    homes = {address: path_in_tree(start.path) for address, start in starts.items()}
    # What is in a header may have been inlined anywhere.
    anywhere = any(file.endswith(".h") or file not in homes.values() for file in files)
    code = machine_code(elf, own_decoder=True)
    owners = {
        instruction.address: function.name
        for function in elf.functions
        if anywhere or homes.get(function.start) in files
        for instruction in code.instructions(function)
    }
    addresses: dict[tuple[ChangedLine, str], list[int]] = defaultdict(list)
    for address, frames in source_frames(elf.path, owners).items() if owners else ():
        # An instruction counts once: for the innermost changed line that led to it.
        found = (by_place.get((path_in_tree(each.path), each.line)) for each in reversed(frames))
        if line := next(filter(None, found), None):
            addresses[line, owners[address]].append(address)
    return [LineCode(line, function, own) for (line, function), own in addresses.items()]
