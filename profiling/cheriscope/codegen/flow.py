"""A program's whole control flow: every way into an instruction, and every way on from it."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import groupby, takewhile

from cheriscope.codegen.code import Binary, Code, Routine
from cheriscope.codegen.graph import Graph, may_change
from cheriscope.codegen.isa.instruction import CALLS, UNCONDITIONAL, ArmInstruction, Flow, Op
from cheriscope.codegen.isa.machine import (
    CAPABILITY_BYTES,
    LINK_REGISTER,
    STACK_POINTER,
    WORD_BYTES,
)
from cheriscope.codegen.jumps import Jump, resolve_jumps
from cheriscope.codegen.unwind import UnreadableFrames

# Masks and bits.
_INDIRECT_JUMPS = ((0xFFFFFC1F, 0xD61F0000), (0xFFFFFC1F, 0xC2C21000))
_LITERAL_LOADS = ((0x3B000000, 0x18000000), (0xFFC00000, 0x82000000))


class ControlFlow(Graph):
    def __init__(self, program: Binary, code: Code) -> None:
        super().__init__(program, code)
        self.jumps: dict[int, Jump] = {}
        addresses = sorted(a for form in _INDIRECT_JUMPS for a in code.matching(*form))
        for routine, own in groupby(addresses, program.routine_at):
            assert routine is not None
            self.jumps |= resolve_jumps(self, routine, list(own))
        self._table_bases = set(self.table_sums.values())
        self._data = self._possible_data()
        self._tail_calls: dict[int, set[int]] = {}
        self._rule_changes: dict[int, set[int] | range] = {}

    def routine_at(self, address: int) -> Routine:
        routine = self.program.routine_at(address)
        assert routine is not None
        return routine

    def way_into(self, address: int) -> str | None:
        """How `address` may be reached other than from the instruction before it, in words."""
        for source in self.sources.get(address, ()):
            jump = self.jumps.get(source)
            if jump and address in jump.anywhere_in and address not in jump.cases:
                return f"the jump at {source:#x} has unknown targets"
            if not jump or address in jump.cases:
                return f"the {'switch' if jump else 'branch'} at {source:#x} leads to {address:#x}"
        if address in self.labels or address in self._table_bases:
            return f"a pointer leads to {address:#x}"
        if address in self.program.entries or address == self.routine_at(address).start:
            return f"a symbol or function starts at {address:#x}"
        return None

    def first_way_into(self, after: int, last: int) -> str | None:
        ways = map(self.way_into, range(after + WORD_BYTES, last + WORD_BYTES, WORD_BYTES))
        return next(filter(None, ways), None)

    def is_fixed(self, address: int) -> bool:
        """Whether something other than execution may depend on the word at `address`."""
        return address in self._data or address in self.program.relocated

    def changes_unwinding(self, address: int) -> bool:
        routine = self.routine_at(address)
        if routine.start not in self._rule_changes:
            changes: set[int] | range = range(routine.start, routine.end)
            # Of overlapping frames only one is kept, so any instruction may be a change.
            if routine.frame is None or routine.is_exact:
                with suppress(UnreadableFrames):
                    changes = set(routine.frame.rule_changes() if routine.frame else ())
            self._rule_changes[routine.start] = changes
        return address in self._rule_changes[routine.start]

    def successors(self, address: int, *, through_pointers: bool = True) -> list[int]:
        """The addresses that can run next. For a call, that is the instruction after it."""
        instruction = self.code[address]
        found = [] if instruction.flow in UNCONDITIONAL else [address + WORD_BYTES]
        if instruction.flow in (Flow.JUMP, Flow.CONDITIONAL):
            found.append(instruction.target(address))
        elif jump := self.jumps.get(address):
            found += jump.cases
            if through_pointers:
                found += jump.anywhere_in
            if through_pointers and jump.follows_pointer:
                found += self.labels_in(self.routine_at(address))
        return found

    def may_be_tail_call(self, address: int) -> bool:
        """Whether a jump may be a tail call, with no frame left and the return address intact."""
        if not self.jumps[address].follows_pointer:
            return False
        routine = self.routine_at(address)
        if not self.labels_in(routine):
            return True
        if routine.start not in self._tail_calls:
            unframed = self._reached_without(routine, STACK_POINTER, _lowers_stack)
            returnable = self._reached_without(routine, LINK_REGISTER, lambda i: i.flow in CALLS)
            self._tail_calls[routine.start] = unframed & returnable
        return address in self._tail_calls[routine.start]

    def _reached_without(
        self, routine: Routine, register: int, is_wanted: Callable[[ArmInstruction], bool]
    ) -> set[int]:
        """The addresses at which the last change to `register` may not satisfy `is_wanted`."""
        pending = list(self.outside_entries(routine))
        for address in range(routine.start, routine.end, WORD_BYTES):
            instruction = self.code[address]
            if may_change(instruction, register) and not is_wanted(instruction):
                pending += self.successors(address)
        reached = set()
        while pending:
            address = pending.pop()
            if address not in reached and routine.holds(address):
                reached.add(address)
                if not may_change(self.code[address], register):
                    pending += self.successors(address)
        return reached

    def _possible_data(self) -> set[int]:
        """Find words of code that may be data, by their uses: a stripped file has no marks."""
        data: set[int] = set()
        for address in (a for form in _LITERAL_LOADS for a in self.code.matching(*form)):
            if self.code[address].op is Op.LOAD_LITERAL:
                start = self.code[address].target(address)
                data.update(range(start, start + CAPABILITY_BYTES, WORD_BYTES))
        for label in self.labels | self._table_bases:
            data.update(self._unreached_from(label))
        return data

    def _unreached_from(self, label: int) -> Iterable[int]:
        routine = self.routine_at(label)
        is_fallen_into = self.code[label - WORD_BYTES].flow not in (*UNCONDITIONAL, Flow.TRAP)
        if label == routine.start and (routine.is_exact or label in self.sources):
            return ()
        if is_fallen_into if routine.is_exact else label in self.program.stored_targets:
            return ()
        rest = range(label, routine.end, WORD_BYTES)
        return takewhile(lambda address: address not in self.sources, rest)


def _lowers_stack(instruction: ArmInstruction) -> bool:
    if instruction.op in (Op.CAP_ADD_IMMEDIATE, Op.ADD_IMMEDIATE):
        return instruction.n == STACK_POINTER and instruction.immediate < 0
    return bool(instruction.access and (instruction.access.write_back or 0) < 0)
