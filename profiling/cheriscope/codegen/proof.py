"""The side conditions that every rewrite must meet, whatever its idiom."""

from dataclasses import dataclass

from cheriscope.codegen.flow import ControlFlow
from cheriscope.codegen.isa import decode
from cheriscope.codegen.isa.instruction import Flow
from cheriscope.codegen.isa.machine import ORDER_FLAGS, WORD_BYTES, ZERO_FLAG, registers_in
from cheriscope.codegen.liveness import Liveness

DIFFERENT = -1
"""In `Replacement.gives`: a value that the old code never had."""


class Declined(Exception):
    """A side condition is not proven. The message says which."""


@dataclass(frozen=True)
class Replacement:
    """A new word. Unless stated, it takes and gives the same values as the one it replaces."""

    word: int
    takes: tuple[tuple[int, int], ...] = ()
    """Registers, each with the old instruction whose input it must be."""
    gives: tuple[tuple[int, int], ...] = ()
    """Registers, each with the old instruction whose result it is."""


Rewrite = dict[int, Replacement]


def _name(register: int) -> str:
    return "a flag" if register in (ZERO_FLAG, ORDER_FLAGS) else f"c{register}"


def check_span(flow: ControlFlow, first: int, last: int) -> None:
    """Raise Declined unless the instructions in the span are known and run only as a whole."""
    frame = flow.routine_at(first).frame
    if frame and frame.has_landing_pads:
        raise Declined("its function has exception handlers, whose paths are not followed")
    for address in range(first, last + WORD_BYTES, WORD_BYTES):
        if flow.code[address].flow is Flow.UNKNOWN:
            raise Declined(f"the instruction at {address:#x} is unknown")
        if flow.is_fixed(address):
            raise Declined(f"the word at {address:#x} is relocated, or may be data")
    if way := flow.first_way_into(first, last):
        raise Declined(way)


def check_values(flow: ControlFlow, liveness: Liveness, rewrite: Rewrite) -> None:
    """Raise Declined unless every instruction, here and later, gets the values it got before.

    A value is named by the old instruction that produced it; None names one from before the span.
    """
    last = max(rewrite)
    span = range(min(rewrite), last + WORD_BYTES, WORD_BYTES)
    old: dict[int, int] = {}
    old_before = {}
    for address in span:
        old_before[address] = dict(old)
        old |= dict.fromkeys(registers_in(flow.code[address].writes), address)
    new: dict[int, int] = {}
    for address in span:
        step = rewrite.get(address) or Replacement(flow.code[address].word)
        instruction = decode(step.word)
        unstated = set(registers_in(instruction.reads)) - {register for register, _ in step.takes}
        for register, reader in (*step.takes, *((register, address) for register in unstated)):
            if new.get(register) != old_before[reader].get(register):
                raise Declined(f"{_name(register)} would hold another value at {address:#x}")
        new |= dict.fromkeys(registers_in(instruction.writes), address) | dict(step.gives)
    for register in sorted(old.keys() | new.keys()):
        if old.get(register) == new.get(register):
            continue
        if (later := liveness.reader_after(last, register)) is not None:
            raise Declined(f"{_name(register)} may still be needed at {later:#x}")
