"""Whether anything can still read a register's value, by following every path from a point.

Code that is in the file is read rather than trusted to follow the calling convention. A call is
never taken to destroy a register: only an instruction that overwrites it ends a path.
"""

from typing import NamedTuple

from cheriscope.codegen.flow import ControlFlow
from cheriscope.codegen.isa.instruction import CALLS, UNCONDITIONAL, Flow
from cheriscope.codegen.isa.machine import LINK_REGISTER, WORD_BYTES

# AAPCS64-cap. c8 points to a large result, c9 to variadic arguments; c18 is the platform's.
_ARGUMENTS = {*range(10), 18}
_RESULTS = {*range(8), 18}
_PRESERVED = set(range(19, 32))
_STRAIGHT_ON = (Flow.NEXT, Flow.UNKNOWN, *CALLS)
# How many calls deep to read before the convention is trusted. Reading pays for arguments, which
# the convention calls live; for the rest it only guards against a helper with its own rules.
_ARGUMENT_DEPTH, _OTHER_DEPTH, _MAX_DEPTH = 3, 1, 8


class _Fate(NamedTuple):
    reader: int | None
    """The address of an instruction that may read the value."""
    survives: bool
    """Whether the value may still be there when the function returns."""


class Liveness:
    def __init__(self, flow: ControlFlow) -> None:
        self._flow, self._code = flow, flow.code
        self._callees: dict[tuple[int, int, int], _Fate] = {}

    def reader_after(self, address: int, register: int) -> int | None:
        """Where the value that `register` has after `address` may be needed; None if dead."""
        return self._follow(self._flow.successors(address), register, depth=0).reader

    def _follow(self, pending: list[int], register: int, depth: int) -> _Fate:
        seen, survives = set(), False
        while pending:
            address = pending.pop()
            if address in seen:
                continue
            seen.add(address)
            instruction = self._code[address]
            if instruction.reads >> register & 1 or address in self._flow.program.relocated:
                return _Fate(address, True)
            if instruction.flow is Flow.RETURN and instruction.n != LINK_REGISTER:
                return _Fate(address, True)  # It may be a jump in disguise.
            if instruction.writes >> register & 1:
                continue
            if instruction.flow in CALLS:
                fate = self._through_call(address, register, depth)
                if fate.reader is not None:
                    return _Fate(address, True)
                if not fate.survives:
                    continue
            elif self._may_leave(address):
                survives = True
                needed = _RESULTS if instruction.flow is Flow.RETURN else _ARGUMENTS
                is_passed_on = depth == 0 or instruction.flow is not Flow.RETURN
                if (is_passed_on and register in needed) or (depth == 0 and register in _PRESERVED):
                    return _Fate(address, True)
                if depth == 0:
                    pending += self._returns_of_fragment(address)
            pending += self._flow.successors(address)
        return _Fate(None, survives)

    def _may_leave(self, address: int) -> bool:
        flow = self._code[address].flow
        if flow is Flow.INDIRECT_JUMP:
            return self._flow.may_be_tail_call(address)
        return flow is Flow.RETURN

    def _through_call(self, address: int, register: int, depth: int) -> _Fate:
        by_convention = _Fate(address if register in _ARGUMENTS else None, True)
        instruction = self._code[address]
        if instruction.flow is Flow.INDIRECT_CALL:
            return by_convention
        callee = instruction.target(address)
        limit = _ARGUMENT_DEPTH if register in _ARGUMENTS else _OTHER_DEPTH
        if depth >= limit and self._fragment_end(callee) is None:
            return by_convention
        if depth >= _MAX_DEPTH:
            return _Fate(address, True)
        key = (callee, register, depth)
        if key not in self._callees:
            self._callees[key] = self._follow([callee], register, depth + 1)
        return self._callees[key]

    def _fragment_end(self, start: int) -> int | None:
        """The end of a function that runs in one straight line, else None.

        Such a function may be a fragment that the compiler outlined from its callers, and any
        register may then carry a value in or out.
        """
        address = start
        while address in self._code and self._code[address].flow in _STRAIGHT_ON:
            address += WORD_BYTES
        return address if self._code[address].flow in UNCONDITIONAL else None

    def _returns_of_fragment(self, address: int) -> list[int]:
        """Where a return may go, if it ends an outlined fragment or a chain of them."""
        returns, seen = [], {address}
        ends = [address] if self._code[address].flow is Flow.RETURN else []
        while ends:
            end = ends.pop()
            start = self._flow.routine_at(end).start
            for source in (
                self._flow.sources.get(start, ()) if self._fragment_end(start) == end else ()
            ):
                if self._code[source].flow is Flow.CALL:
                    returns.append(source + WORD_BYTES)
                elif source not in seen:
                    seen.add(source)
                    ends.append(source)
        return returns
