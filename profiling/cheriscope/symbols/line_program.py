"""Runs a DWARF line program. pyelftools can too, but takes ten seconds for one interpreter."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

_EXTENDED, _COPY, _ADVANCE_PC, _ADVANCE_LINE, _SET_FILE = range(5)
_CONST_ADD_PC, _FIXED_ADVANCE_PC = 8, 9
_END_SEQUENCE, _SET_ADDRESS = 1, 2
_LAST_OPCODE = 255


class Row(NamedTuple):
    address: int
    file: int
    line: int
    """0 where there is none, as at the end of a sequence."""


def rows_of(program: bytes, header: Mapping[str, Any]) -> Iterator[Row]:
    """Raises an error of one kind or another if the program is damaged."""
    code = iter(program)

    def number(*, signed: bool = False) -> int:
        value = shift = 0
        for byte in code:
            value, shift = value | (byte & 0x7F) << shift, shift + 7
            if byte < 0x80:
                return value - (1 << shift) if signed and byte & 0x40 else value
        raise ValueError

    first_special, line_range = header["opcode_base"], header["line_range"]
    line_base, step = header["line_base"], header["minimum_instruction_length"]
    address, file, line = 0, 1, 1
    for opcode in code:
        if opcode >= first_special:
            instructions, lines = divmod(opcode - first_special, line_range)
            address, line = address + step * instructions, line + line_base + lines
            yield Row(address, file, line)
        elif opcode == _COPY:
            yield Row(address, file, line)
        elif opcode == _ADVANCE_PC:
            address += step * number()
        elif opcode == _ADVANCE_LINE:
            line += number(signed=True)
        elif opcode == _SET_FILE:
            file = number()
        elif opcode == _CONST_ADD_PC:
            address += step * ((_LAST_OPCODE - first_special) // line_range)
        elif opcode == _FIXED_ADVANCE_PC:
            address += next(code) | next(code) << 8
        elif opcode == _EXTENDED:
            operation, *operand = [next(code) for _ in range(number())]
            if operation == _SET_ADDRESS:
                address = int.from_bytes(operand, "little")
            elif operation == _END_SEQUENCE:
                yield Row(address, file, 0)
                address, file, line = 0, 1, 1
        else:
            for _ in range(header["standard_opcode_lengths"][opcode - 1]):
                number()
