"""A function's or a handler's C64 instructions beside its A64 ones."""

from collections import defaultdict
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

from cheriscope.codegen.code import Binary, unnamed
from cheriscope.codegen.flow import ControlFlow
from cheriscope.codegen.isa.machine import WORD_BYTES
from cheriscope.codegen.ownership import handlers_by_address, owner_name

# Above this, matching skips the commonest mnemonics: it takes quadratic time in those.
_EXACT_MATCH_LIMIT = 1500

Row = tuple[int | None, int | None]
"""The address of an A64 instruction, and that of the C64 one beside it."""


@dataclass(frozen=True)
class Parts:
    """A program's functions and opcode handlers, by name."""

    program: Binary
    functions: dict[str, list[range]]
    handlers: dict[str, list[int]]

    def addresses(self, name: str) -> list[int]:
        """The instruction addresses of the handler, or of all functions, with this name."""
        spans = self.functions.get(name, ())
        return self.handlers.get(name) or [
            a for span in spans for a in span if a in self.program.code
        ]


def parts_of(program: Binary, owners: dict[int, list[str]]) -> Parts:
    functions, handlers = defaultdict(list), defaultdict(list)
    for routine in program.routines:
        functions[routine.name].append(range(routine.start, routine.end, WORD_BYTES))
    for address in sorted(owners):
        handlers[str(owner_name(owners[address]))].append(address)
    return Parts(program, dict(functions), dict(handlers))


def baseline_parts(program: Binary) -> Parts:
    """The baseline's parts, less unnamed functions, which cannot be matched in another file."""
    owners = handlers_by_address(ControlFlow(program, program.code)) if program.handlers else {}
    parts = parts_of(program, owners)
    named = {name: own for name, own in parts.functions.items() if name != unnamed(own[0].start)}
    return Parts(program, named, parts.handlers)


def align(name: str, baseline: Parts | None, purecap: Parts) -> list[Row]:
    """Pair up the two listings by mnemonic. The alignment is only a guide for the reader."""
    right = purecap.addresses(name)
    if baseline is None or not (left := baseline.addresses(name)):
        return [(None, address) for address in right]

    def mnemonics(parts: Parts, addresses: list[int]) -> list[str]:
        # LDUR is LDR with another kind of offset, and wider pointers often change the kind.
        return [parts.program.code[address].mnemonic.replace("ur", "r") for address in addresses]

    is_long = max(len(left), len(right)) > _EXACT_MATCH_LIMIT
    matcher = SequenceMatcher(None, mnemonics(baseline, left), mnemonics(purecap, right), is_long)
    return [
        row
        for _, left_start, left_end, right_start, right_end in matcher.get_opcodes()
        for row in zip_longest(left[left_start:left_end], right[right_start:right_end])
    ]
