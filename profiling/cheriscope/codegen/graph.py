"""Which branches and pointers lead where, and which instructions a register's value comes from."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from cheriscope.codegen.code import Binary, Code, Routine
from cheriscope.codegen.isa import decode
from cheriscope.codegen.isa.instruction import CALLS, UNCONDITIONAL, ArmInstruction, Flow, Op
from cheriscope.codegen.isa.machine import ALL_64_BITS, LINK_REGISTER, PAGE_BYTES, WORD_BYTES

OUTSIDE = -1
"""A stand-in address for whatever ran before the function was entered."""

_FIRST_CALLEE_SAVED = 19
_MAX_STEPS = 32  # In tracing a constant: an addition in a loop would never end.
_ADDITIONS = (Op.CAP_ADD_IMMEDIATE, Op.ADD_IMMEDIATE)
REGISTER_ADDITIONS = (Op.CAP_ADD_REGISTER, Op.ADD_REGISTER)


class Graph:
    def __init__(self, program: Binary, code: Code) -> None:
        self.program, self.code = program, code
        self.sources: dict[int, list[int]] = defaultdict(list)
        """By target, the branches and calls that lead there. Indirect ones are added as found."""
        sources, targets, are_calls = code.direct_branches()
        for source, target in zip(sources.tolist(), targets.tolist(), strict=True):
            self.sources[target].append(source)
        starts = np.array([routine.start for routine in program.routines], np.uint64)
        homes = (np.searchsorted(starts, places, "right") for places in (sources, targets))
        entered = targets[are_calls | np.not_equal(*homes)]
        self._entries = sorted({*entered.tolist(), *program.entries})
        self.table_sums: dict[int, int] = {}
        """The base address of each switch, by the address of the ADD that offsets it."""
        self.labels = set(program.stored_targets)
        """Other places in the code whose address is taken: a computed goto may lead to any."""
        for address in _near_code(code):
            self._note_address(address)
        self._sorted_labels = sorted(self.labels)
        self._table_starts = sorted(filter(None, map(self._nearby_table, self.table_sums)))

    def next_table(self, table: int) -> int | None:
        """Where the next switch's table starts, so that the one at `table` must have ended."""
        index = bisect_right(self._table_starts, table)
        return self._table_starts[index] if index < len(self._table_starts) else None

    def labels_in(self, routine: Routine) -> list[int]:
        """The labels inside `routine`, not counting its start."""
        first, end = (bisect_left(self._sorted_labels, a) for a in (routine.start + 1, routine.end))
        return self._sorted_labels[first:end]

    def outside_entries(self, routine: Routine) -> set[int]:
        """Where the function may be entered with registers that its own code did not set."""
        first, end = (bisect_left(self._entries, a) for a in (routine.start, routine.end))
        # Unless its extent is known, any label may be another function's start.
        labels = () if routine.is_exact else self.labels_in(routine)
        return {routine.start, *self._entries[first:end], *labels}

    def definitions(self, register: int, address: int, routine: Routine) -> set[int]:
        """The instructions that may last have changed `register` before `address`, or OUTSIDE."""
        code, found, seen, pending = self.code, set(), {address}, [address]
        entries = self.outside_entries(routine)
        while pending:
            here = pending.pop()
            if here in entries:
                found.add(OUTSIDE)
            earlier = self.sources.get(here, [])
            if here > routine.start and code[here - WORD_BYTES].flow not in UNCONDITIONAL:
                earlier = [here - WORD_BYTES, *earlier]
            for source in earlier:
                if (source in seen and source != address) or not routine.holds(source):
                    continue
                if may_change(code[source], register):
                    found.add(source)
                elif source not in seen:
                    seen.add(source)
                    pending.append(source)
        return found

    def constants(self, register: int, address: int, routine: Routine) -> set[int] | None:
        """Every address that `register` can hold before `address`, or None if that is not known."""
        seen: set[tuple[int, int]] = set()
        values, pending = set(), [(register, address, 0)]
        while pending:
            register, address, offset = pending.pop()
            for source in self.definitions(register, address, routine):
                instruction = self.code[source]
                if instruction.op in (Op.ADDRESS, Op.PAGE):
                    values.add((instruction.target(source) + offset) & ALL_64_BITS)
                elif instruction.op not in (*_ADDITIONS, Op.CAP_MOVE) or len(seen) > _MAX_STEPS:
                    return None
                elif (source, offset) not in seen:
                    seen.add((source, offset))
                    pending.append((instruction.n, source, offset + instruction.immediate))
        return values

    def _note_address(self, address: int) -> None:
        instruction = self.code[address]
        if instruction.flow is Flow.UNKNOWN:  # C64's ADRDP is ADRP if it runs as A64.
            instruction = decode(instruction.word, False)
        target = instruction.target(address)
        if instruction.op is Op.PAGE:
            self._add_labels(target + offset for offset in self._page_offsets(address))
            return
        use = self._first_use(address)
        if target & -WORD_BYTES not in self.code:
            return
        if use is not None and self.code[use].op in REGISTER_ADDITIONS:
            self.table_sums[use] = target & -WORD_BYTES
        elif use is not None and self.code[use].op in _ADDITIONS:
            self._add_labels([target, target + self.code[use].immediate])
        else:
            self._add_labels([target])

    def _nearby_table(self, table_sum: int) -> int | None:
        """The table's address, where an ADRP and an ADD make it just before its entry is loaded."""
        load = self.code.last_write(table_sum, self.code[table_sum].m)
        addition = self.code.last_write(load[0], load[1].n) if load and load[1].access else None
        if not addition or addition[1].op not in _ADDITIONS:
            return None
        page = self.code.last_write(addition[0], addition[1].n)
        if not page or page[1].op is not Op.PAGE:
            return None
        is_joined = any(a in self.sources for a in range(page[0] + 1, table_sum + 1))
        return None if is_joined else page[1].target(page[0]) + addition[1].immediate

    def _add_labels(self, addresses: Iterable[int]) -> None:
        self.labels.update(a & -WORD_BYTES for a in addresses if a & -WORD_BYTES in self.code)

    def _first_use(self, address: int) -> int | None:
        """The first instruction in a straight line to read or change what `address` produced."""
        mask = self.code[address].writes
        return next((a for a, i in self.code.after(address) if (i.reads | i.writes) & mask), None)

    def _page_offsets(self, address: int) -> list[int]:
        """The offsets that may be added to an ADRP's page: usually just the next ADD's operand."""
        page, use = self.code[address], self._first_use(address)
        if use is not None:
            addition = self.code[use]
            if addition.op in _ADDITIONS and addition.d == addition.n == page.d:
                return [addition.immediate]
        routine = self.program.routine_at(address)
        assert routine is not None
        others = (self.code[a] for a in range(routine.start, routine.end, WORD_BYTES))
        return [0, *(other.immediate for other in others if other.op in _ADDITIONS)]


def _near_code(code: Code) -> Iterator[int]:
    """Each ADR, and each ADRP whose page may hold code."""
    lowest, highest = code.runs[0].start // PAGE_BYTES, code.runs[-1].end // PAGE_BYTES
    for run in code.runs:
        yield from run.addresses(run.words & 0x9F000000 == 0x10000000)
        indices = np.flatnonzero(run.words & 0x9F000000 == 0x90000000)
        words, width = run.words[indices].astype(np.int64), 20 if code.c64 else 21
        fields = (words >> 3 & ~3 | words >> 29 & 3) & ((1 << width) - 1)
        own_pages = (run.start % PAGE_BYTES + WORD_BYTES * indices) // PAGE_BYTES
        pages = run.start // PAGE_BYTES + own_pages + fields - (fields >> (width - 1) << width)
        for index in indices[(lowest <= pages) & (pages <= highest)].tolist():
            yield run.start + WORD_BYTES * index


def may_change(instruction: ArmInstruction, register: int) -> bool:
    if instruction.flow in CALLS:
        return register < _FIRST_CALLEE_SAVED or register == LINK_REGISTER
    return instruction.flow is Flow.UNKNOWN or bool(instruction.writes >> register & 1)
