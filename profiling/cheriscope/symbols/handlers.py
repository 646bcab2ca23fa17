"""Where each opcode's handler starts in MicroPython's `mp_execute_bytecode`.

The computed-goto table says so, for x86-64, A64 and C64 alike, and with pointers of 8 or 16 bytes.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cheriscope.model.opcodes import FAMILIES, OPCODE_COUNT, OPCODE_NAMES
from cheriscope.symbols.elf import ElfFile
from cheriscope.symbols.pointers import Pointers, stored_pointers

INTERPRETER_FUNCTION = "mp_execute_bytecode"
INVALID_OPCODE = "INVALID"
_TABLE_SYMBOL = "entry_table"
_POINTER_SIZES = (8, 16)


class Handler(NamedTuple):
    address: int
    """The address in the ELF file, without the low bit that marks C64 code."""
    name: str
    """A unique name, such as LOAD_ATTR.

    Opcodes that share their code are joined by "|". Where a family has several handlers, the lowest
    operand follows: BINARY_OP_MULTI+27.
    """
    opcodes: tuple[int, ...]

    @property
    def family(self) -> str:
        """The name without any operand, which a family's handlers share."""
        return re.sub(r"\+\d+", "", self.name)


def opcode_handlers(elf: ElfFile, pointers: Pointers | None = None) -> list[Handler]:
    """List the opcode handlers in order of address. Empty if the file has no dispatch table."""
    pointers = pointers or stored_pointers(elf)
    code = elf.code_segments
    targets = {
        place: target
        for place, target in (pointers.literal | pointers.relocated).items()
        if any(segment.start <= target < segment.end for segment in code) and target
    }
    for start, stride in (*_named_tables(elf), *_tables_by_shape(targets)):
        places = range(start, start + OPCODE_COUNT * stride, stride)
        if all(place in targets for place in places):
            return _handlers([targets[place] for place in places])
    return []


def _named_tables(elf: ElfFile) -> Iterator[tuple[int, int]]:
    for symbol in elf.symbols:
        # clang calls it mp_execute_bytecode.entry_table, and GCC entry_table.0.
        if (
            _TABLE_SYMBOL in symbol.name.split(".")
            and symbol.size // OPCODE_COUNT in _POINTER_SIZES
        ):
            yield symbol.address, symbol.size // OPCODE_COUNT


def _tables_by_shape(targets: dict[int, int]) -> Iterator[tuple[int, int]]:
    """Find tables in a stripped file by the run of equal entries that the small integers make."""
    small_ints = FAMILIES["LOAD_CONST_SMALL_INT_MULTI"]
    for stride in _POINTER_SIZES:
        for place, target in targets.items():
            if targets.get(place + stride) == target != targets.get(place - stride, target):
                start = place - small_ints.start * stride
                entries = [targets.get(start + opcode * stride) for opcode in range(OPCODE_COUNT)]
                same = [opcode for opcode, entry in enumerate(entries) if entry == target]
                # The first opcode and the last are both invalid.
                if same == [*small_ints] and entries[0] == entries[-1]:
                    yield start, stride


def _handlers(table: list[int]) -> list[Handler]:
    opcodes: dict[int, list[int]] = {}
    for opcode, address in enumerate(table):
        opcodes.setdefault(address, []).append(opcode)
    return sorted(
        Handler(address, handler_name(own), tuple(own)) for address, own in opcodes.items()
    )


def handler_name(opcodes: list[int]) -> str:
    """The name of the handler that these opcodes share."""
    if 0 in opcodes:
        return INVALID_OPCODE
    names: dict[str, str] = {}
    for opcode in opcodes:
        name = OPCODE_NAMES.get(opcode, f"{opcode:#04x}")
        family = FAMILIES.get(name)
        is_part = family is not None and not set(family) <= set(opcodes)
        names.setdefault(name, f"{name}+{opcode - family.start}" if family and is_part else name)
    return "|".join(names.values())
