"""A program's instruction words by address, and what its file says about them."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheriscope.codegen.isa import decode
from cheriscope.codegen.isa.instruction import ArmInstruction, Flow, Op
from cheriscope.codegen.isa.machine import WORD_BYTES
from cheriscope.codegen.unwind import UnwindEntry
from cheriscope.symbols.elf import ElfFile
from cheriscope.symbols.handlers import Handler

Words = NDArray[np.uint32]
Addresses = NDArray[np.uint64]
Placed = tuple[int, ArmInstruction]

LOOK_AHEAD = 24
"""How many instructions apart the parts of an idiom may stand."""
_CALL_OPCODE = 0b100101
# Mask, bits, and the lowest bit and width of the displacement, which counts words.
_DIRECT_BRANCHES = (
    (0x7C000000, 0x14000000, 0, 26),
    (0xFF000000, 0x54000000, 5, 19),
    (0x7E000000, 0x34000000, 5, 19),
    (0x7E000000, 0x36000000, 5, 14),
)


class CodeRun(NamedTuple):
    """Instructions at consecutive addresses."""

    start: int
    words: Words

    @property
    def end(self) -> int:
        return self.start + WORD_BYTES * len(self.words)

    def addresses(self, chosen: NDArray[np.bool_]) -> list[int]:
        return [self.start + WORD_BYTES * index for index in np.flatnonzero(chosen).tolist()]


class Code:
    """Instructions by address. An address outside the code gives an unknown instruction."""

    def __init__(self, runs: list[CodeRun], *, c64: bool) -> None:
        self.runs = sorted((run for run in runs if len(run.words)), key=lambda run: run.start)
        self.c64 = c64
        self._starts = [run.start for run in self.runs]
        self._ends = [run.end for run in self.runs]

    def copy(self) -> "Code":
        return Code([CodeRun(run.start, run.words.copy()) for run in self.runs], c64=self.c64)

    def __len__(self) -> int:
        return sum(len(run.words) for run in self.runs)

    def __contains__(self, address: int) -> bool:
        index = bisect_right(self._starts, address) - 1
        return index >= 0 and address < self._ends[index] and not address % WORD_BYTES

    def __getitem__(self, address: int) -> ArmInstruction:
        index = bisect_right(self._starts, address) - 1
        if index < 0 or address >= self._ends[index]:
            return decode(0)
        word = self.runs[index].words.item((address - self._starts[index]) // WORD_BYTES)
        return decode(word, self.c64)

    def __setitem__(self, address: int, word: int) -> None:
        assert address in self
        run = self.runs[bisect_right(self._starts, address) - 1]
        run.words[(address - run.start) // WORD_BYTES] = word

    def matching(self, mask: int, bits: int) -> list[int]:
        """The addresses of the words that have these bits."""
        return [a for run in self.runs for a in run.addresses(run.words & mask == bits)]

    def direct_branches(self) -> tuple[Addresses, Addresses, NDArray[np.bool_]]:
        """Each branch with a displacement: its address, its target, and whether it is a call."""
        sources, targets, are_calls = [], [], []
        for run, (mask, bits, lowest, width) in product(self.runs, _DIRECT_BRANCHES):
            indices = np.flatnonzero(run.words & mask == bits)
            fields = (run.words[indices] >> lowest).astype(np.int64) & ((1 << width) - 1)
            steps = fields - (fields >> (width - 1) << width)
            sources.append(np.uint64(run.start) + WORD_BYTES * indices.astype(np.uint64))
            targets.append(sources[-1] + WORD_BYTES * steps.astype(np.uint64))
            are_calls.append(run.words[indices] >> 26 == _CALL_OPCODE)
        return np.concatenate(sources), np.concatenate(targets), np.concatenate(are_calls)

    def after(self, address: int) -> Iterator[Placed]:
        """Yield the instructions after `address`, up to and including a branch."""
        return self._line(address, WORD_BYTES)

    def before(self, address: int) -> Iterator[Placed]:
        """Yield the instructions before `address`, nearest first, up to and including a branch."""
        return self._line(address, -WORD_BYTES)

    def last_write(self, address: int, register: int) -> Placed | None:
        return next(((a, i) for a, i in self.before(address) if i.writes >> register & 1), None)

    def _line(self, address: int, step: int) -> Iterator[Placed]:
        # NOPs do not count, so that closing a gap brings nothing new into reach.
        remaining = LOOK_AHEAD
        while remaining and (address := address + step) in self:
            instruction = self[address]
            if instruction.op is not Op.NOP:
                yield address, instruction
                remaining -= 1
            if instruction.flow not in (Flow.NEXT, Flow.UNKNOWN):
                return

    def between(self, first: int, last: int) -> list[Placed]:
        """The instructions strictly between two addresses."""
        return [(a, self[a]) for a in range(first + WORD_BYTES, last, WORD_BYTES)]


class Routine(NamedTuple):
    start: int
    end: int
    name: str
    is_exact: bool
    """Whether this is exactly one function. A stretch between known ones may be more or less."""
    frame: UnwindEntry | None = None

    def holds(self, address: int) -> bool:
        return self.start <= address < self.end


@dataclass
class Binary:
    name: str
    abi: str
    code: Code
    routines: list[Routine]
    """The functions in order of address. They do not overlap, and cover all of the code."""
    elf: ElfFile | None = None
    """The ELF file, or None if the program was read from a listing."""
    entries: set[int] = field(default_factory=set)
    """Places in the code that a symbol or the file's header names."""
    stored_targets: set[int] = field(default_factory=set)
    """Places in the code that data points to."""
    relocated: set[int] = field(default_factory=set)
    """Words of code that the loader changes."""
    a64_ranges: list[range] = field(default_factory=list)
    """Code of a purecap file that mapping symbols mark as A64."""
    handlers: list[Handler] = field(default_factory=list)
    unpatchable: str | None = None
    """Why the file cannot be patched safely, or None if it can."""
    wording: Callable[[int], str | None] = lambda address: None
    """A Morello disassembler's text for the instruction at an address."""

    def routine_at(self, address: int) -> Routine | None:
        index = bisect_right(self.routines, (address + 1,)) - 1
        return self.routines[index] if index >= 0 and self.routines[index].holds(address) else None

    def read(self, address: int, size: int) -> bytes:
        return self.elf.read(address, size) if self.elf else b""

    def text(self, address: int) -> str:
        return self.wording(address) or self.code[address].text(address)


def unnamed(address: int) -> str:
    return f"sub_{address:x}"


def cover(code: Code, known: list[Routine], entry: int = 0) -> list[Routine]:
    """Cover the code with routines: `known` merged, and the rest split wherever a call lands."""
    merged: list[Routine] = []
    for routine in sorted(known, key=lambda routine: (routine.start, routine.frame is None)):
        if not merged or routine.start >= merged[-1].end:
            merged.append(routine)
            continue
        earlier = merged[-1]
        name = routine.name if earlier.name == unnamed(routine.start) else earlier.name
        frames = [frame for frame in (earlier.frame, routine.frame) if frame]
        frame = max(frames, key=lambda frame: frame.has_landing_pads, default=None)
        # Symbols' sizes may differ from the frame's by the C64 bit.
        same = routine.start == earlier.start and abs(routine.end - earlier.end) < WORD_BYTES
        end = max(earlier.end, routine.end)
        merged[-1] = Routine(earlier.start, end, name, same and earlier.is_exact, frame)
    _, targets, are_calls = code.direct_branches()
    starts = sorted({entry, *targets[are_calls].tolist()})
    for start, end in list(_gaps(code, merged)):
        inner = starts[bisect_right(starts, start) : bisect_right(starts, end - 1)]
        for first, following in zip([start, *inner], [*inner, end], strict=True):
            merged.append(Routine(first, following, unnamed(first), is_exact=False))
    return sorted(merged, key=lambda routine: routine.start)


def _gaps(code: Code, routines: list[Routine]) -> Iterator[tuple[int, int]]:
    ends = [routine.end for routine in routines]
    for run in code.runs:
        position = run.start
        for index in range(bisect_right(ends, run.start), len(routines)):
            if routines[index].start >= run.end:
                break
            if position < routines[index].start:
                yield position, routines[index].start
            position = routines[index].end
        if position < run.end:
            yield position, run.end
