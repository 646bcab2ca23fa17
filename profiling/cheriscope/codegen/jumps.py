"""Where the indirect jumps of one function can lead: switches, computed gotos and tail calls.

Every doubt widens the answer, in the end to the whole function.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from cheriscope.codegen.code import Routine
from cheriscope.codegen.graph import OUTSIDE, REGISTER_ADDITIONS, Graph
from cheriscope.codegen.isa.capability import extension_of
from cheriscope.codegen.isa.instruction import CALLS, ArmInstruction, Flow, Op
from cheriscope.codegen.isa.machine import ALL_64_BITS, FLAGS, WORD_BYTES, signed

_MAX_TABLE_ENTRIES = 1 << 16
_POINTER_BYTES = 8


@dataclass
class Jump:
    cases: set[int] = field(default_factory=set)
    """Targets read from a switch's table."""
    follows_pointer: bool = False
    """Whether it may go to any label whose address is taken, or be a tail call."""
    anywhere_in: range = range(0)
    """Further addresses that it may lead to, when it is not fully understood."""


def resolve_jumps(graph: Graph, routine: Routine, addresses: list[int]) -> dict[int, Jump]:
    """Find the jumps' targets and add them to `graph`, repeating until no new edge appears."""
    jumps = {address: Jump() for address in addresses}
    edges: dict[int, set[int]] = {address: set() for address in addresses}
    solver = _Solver(graph, routine)
    while True:
        grew = solver.is_waiting = False
        for address, jump in jumps.items():
            solver.widen(jump, address)
            labels = graph.labels_in(routine) if jump.follows_pointer else ()
            for target in {*jump.cases, *labels, *jump.anywhere_in} - edges[address]:
                edges[address].add(target)
                graph.sources[target].append(address)
                grew = True
        is_settled = not solver.is_waiting and not solver.sums
        if not grew and (solver.is_final or is_settled):
            return jumps
        solver.is_final |= not grew


def _copied_from(instruction: ArmInstruction) -> tuple[int, ...]:
    """The registers whose address an instruction may pass on, give or take the C64 bit."""
    op, immediate = instruction.op, instruction.immediate
    if op in (Op.CAP_MOVE, Op.CAP_GET_VALUE, Op.CAP_SAME_ADDRESS):
        return (instruction.n,)
    if op is Op.CAP_SELECT:
        return tuple(number for number in (instruction.n, instruction.m) if number != 31)
    if op is Op.CAP_SET_VALUE or (op is Op.MOVE and instruction.is_wide):
        return (instruction.m,)
    changes_state = (op, immediate) in ((Op.AND_IMMEDIATE, ALL_64_BITS - 1), (Op.ORR_IMMEDIATE, 1))
    return (instruction.n,) if changes_state and instruction.is_wide else ()


class _Solver:
    def __init__(self, graph: Graph, routine: Routine) -> None:
        self.graph, self.code, self.routine = graph, graph.code, routine
        self.whole = range(routine.start, routine.end, WORD_BYTES)
        self.sums = {address for address in graph.table_sums if routine.holds(address)}
        self.is_final = False
        """Whether edges have stopped appearing. Until then, a missing value may still arrive."""
        self.is_waiting = False

    def widen(self, jump: Jump, address: int) -> None:
        for origin, register in self._origins(self.code[address].n, address):
            if self.code[origin].op in REGISTER_ADDITIONS:
                self.sums.discard(origin)
                self._widen_by_table(jump, origin)
            elif self._is_pointer(origin, register):
                jump.follows_pointer = True
            else:
                self._give_up(jump, self.whole)
        if self._lacks(jump.cases or jump.anywhere_in or jump.follows_pointer):
            jump.follows_pointer = True
        if self.is_final and self.sums and jump.follows_pointer:
            # A switch's target that no jump was seen to use may have been saved and reloaded.
            self._give_up(jump, self.whole)

    def _lacks(self, found: object) -> bool:
        self.is_waiting |= not found
        return self.is_final and not found

    def _give_up(self, jump: Jump, within: range) -> None:
        if jump.anywhere_in and jump.anywhere_in != within:
            within = self.whole
        jump.anywhere_in = within
        jump.follows_pointer |= within == self.whole

    def _origins(self, register: int, address: int) -> set[tuple[int, int]]:
        """The instructions that made a value before it was copied about, each with its register."""
        origins, seen, pending = set(), set(), [(register, address)]
        while pending:
            register, address = pending.pop()
            for source in self.graph.definitions(register, address, self.routine):
                if not (copied := _copied_from(self.code[source])):
                    origins.add((source, register))
                elif source not in seen:
                    seen.add(source)
                    pending += [(earlier, source) for earlier in copied]
        return origins

    def _is_pointer(self, origin: int, register: int) -> bool:
        instruction = self.code[origin]
        if origin == OUTSIDE or instruction.flow in CALLS:
            return True
        if access := instruction.access:
            is_base = access.write_back is not None and register == instruction.n
            return not is_base and access.size >> access.is_pair >= _POINTER_BYTES
        if instruction.op in (Op.CAP_ADD_IMMEDIATE, Op.ADD_IMMEDIATE):
            pages = self.graph.definitions(instruction.n, origin, self.routine)
            return all(self.code[page].op is Op.PAGE for page in pages)
        is_null = instruction.op is Op.CONSTANT and not instruction.immediate
        return is_null or instruction.op in (Op.ADDRESS, Op.LOAD_LITERAL)

    def _widen_by_table(self, jump: Jump, sum_address: int) -> None:
        """Add the targets of a switch, which computes base + (table[index] << shift)."""
        addition = self.code[sum_address]
        bases = self.graph.constants(addition.n, sum_address, self.routine)
        loads = self.graph.definitions(addition.m, sum_address, self.routine)
        if bases is None or self._lacks(bases and loads):
            self._give_up(jump, self.whole)
            return
        for base in bases:
            for load in loads:
                self._widen_by_entries(jump, addition, base & ~1, load)

    def _widen_by_entries(
        self, jump: Jump, addition: ArmInstruction, base: int, address: int
    ) -> None:
        load = self.code[address]
        access = load.access
        if not access or access.offset is not None or load.immediate != access.size:
            self._give_up(jump, self.whole)
            return
        bits, is_signed = extension_of(addition) if addition.op is Op.CAP_ADD_REGISTER else (64, 0)

        def target_of(entry: bytes) -> int:
            value = int.from_bytes(entry, "little", signed=access.is_signed)
            value %= 1 << (64 if load.operands[0].startswith("x") else 32)
            value = signed(value, bits) if is_signed else value % (1 << bits)
            return (base + (value << addition.immediate)) & ALL_64_BITS & ~1

        tables = self.graph.constants(load.n, address, self.routine)
        cases = [self._cases(table, address, access.size, target_of) for table in tables or ()]
        if tables is not None and None not in cases and not self._lacks(tables):
            jump.cases.update(*filter(None, cases))
        elif access.is_signed or is_signed or not self.routine.holds(base):
            self._give_up(jump, self.whole)
        else:
            end = min(target_of(b"\xff" * access.size) + WORD_BYTES, self.routine.end)
            self._give_up(jump, range(base, end, WORD_BYTES) if base < end else self.whole)

    def _cases(
        self, table: int, load: int, size: int, target_of: Callable[[bytes], int]
    ) -> set[int] | None:
        """Read a switch's targets. Without a bound, stop at the next table or a stray target."""
        count = self._entry_count(load)
        room = (self.graph.next_table(table) or ALL_64_BITS) - table
        length = size * count if count else min(room, size * _MAX_TABLE_ENTRIES)
        data = self.graph.program.read(table, length)
        targets = (target_of(data[i : i + size]) for i in range(0, len(data) - size + 1, size))
        if count is not None:
            return set(targets) if len(data) == size * count else None
        cases: set[int] = set()
        for target in targets:
            # A case that cannot happen may be given the function's end.
            if not self.routine.start <= target <= self.routine.end or target % WORD_BYTES:
                return cases or None
            cases.add(target)
        return cases if 0 < len(data) < size * _MAX_TABLE_ENTRIES else None

    def _entry_count(self, load: int) -> int | None:
        """The size of a switch's table, from the CMP and B.HI, or the mask, before the load."""
        index, is_guarded = self.code[load].m, False
        for address in range(load, self.routine.start, -WORD_BYTES):
            earlier = self.code[address - WORD_BYTES]
            is_joined = address in self.graph.sources or address in self.graph.labels
            if is_joined or earlier.flow not in (Flow.NEXT, Flow.CONDITIONAL):
                return None
            if earlier.mnemonic == "b.hi":
                is_guarded = True
            elif earlier.writes >> index & 1:
                if earlier.op not in (Op.MOVE, Op.AND_IMMEDIATE) or earlier.writes & FLAGS:
                    return None
                if earlier.op is Op.AND_IMMEDIATE and earlier.immediate < _MAX_TABLE_ENTRIES:
                    return earlier.immediate + 1
                index = earlier.m if earlier.op is Op.MOVE else earlier.n  # A mask only lowers it.
            elif earlier.writes & FLAGS and is_guarded:
                is_bound = earlier.mnemonic in ("cmp", "subs") and earlier.n == index
                fits = earlier.operands[-1].startswith("#") and earlier.immediate >= 0
                return earlier.immediate + 1 if is_bound and fits else None
        return None
