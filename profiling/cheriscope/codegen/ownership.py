"""Which of MicroPython's opcode handlers can reach each instruction before the next dispatch."""

from functools import cache

from cheriscope.codegen.flow import ControlFlow
from cheriscope.codegen.isa.instruction import CALLS, Flow
from cheriscope.codegen.isa.machine import WORD_BYTES

SHARED = "(shared)"


def handlers_by_address(flow: ControlFlow) -> dict[int, list[str]]:
    """Map each address to the handlers that reach it. The function's entry code is left out."""
    program, code = flow.program, flow.code
    starts = {handler.address for handler in program.handlers}

    @cache
    def returns(callee: int) -> bool:
        routine = program.routine_at(callee)
        if routine is None:
            return True
        for address in range(routine.start, routine.end, WORD_BYTES):
            kind = code[address].flow
            is_tail_call = kind is Flow.JUMP and not routine.holds(code[address].target(address))
            if is_tail_call or kind in (Flow.RETURN, Flow.INDIRECT_JUMP):
                return True
        return False

    @cache
    def successors(address: int) -> list[int]:
        """The addresses that can run next. A trap or a call that never returns has none."""
        instruction = code[address]
        if instruction.flow is Flow.TRAP or (
            instruction.flow in CALLS and address + WORD_BYTES in starts
        ):
            return []
        if instruction.flow is Flow.CALL and not returns(instruction.target(address)):
            return []
        return flow.successors(address, through_pointers=False)

    owners: dict[int, list[str]] = {}
    for handler in program.handlers:
        routine = program.routine_at(handler.address)
        pending, seen = [handler.address], set()
        while routine and pending:
            address = pending.pop()
            if address not in seen and routine.holds(address):
                seen.add(address)
                owners.setdefault(address, []).append(handler.name)
                pending += successors(address)
    return owners


def owner_name(handlers: list[str]) -> str | None:
    return SHARED if len(handlers) > 1 else next(iter(handlers), None)
