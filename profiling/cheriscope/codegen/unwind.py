"""Functions' extents from .eh_frame, which stripping leaves in place.

pyelftools evaluates every entry as it reads, which takes seconds on a large file.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

_PC_RELATIVE, _APPLICATION_BITS, _FORMAT_BITS = 0x10, 0x70, 0x0F
_OMITTED = 0xFF
_POINTER_FORMATS = {0: 8, 2: 2, 3: 4, 4: 8, 10: -2, 11: -4, 12: -8}  # Bytes; negative if signed.
_FLAG_LETTERS = "SBGC"  # Augmentations without data. C marks the purecap ABI.
_ADVANCE_BYTES = {2: 1, 3: 2, 4: 4}
# The operands of each other call-frame instruction: n is a LEB128 number, b a counted block.
_OPERANDS = {
    **dict.fromkeys((0x00, 0x0A, 0x0B, 0x2D), ""),
    **dict.fromkeys((0x06, 0x07, 0x08, 0x0D, 0x0E, 0x13, 0x2E), "n"),
    **dict.fromkeys((0x05, 0x09, 0x0C, 0x11, 0x12, 0x14, 0x15), "nn"),
    **dict.fromkeys((0x10, 0x16), "nb"),
    0x0F: "b",
}


class UnreadableFrames(Exception):
    pass


@dataclass(frozen=True)
class UnwindEntry:
    start: int
    end: int
    has_landing_pads: bool
    program: bytes
    code_alignment: int

    def rule_changes(self) -> list[int]:
        """The addresses at which the rules for unwinding change."""
        cursor, address, changes = _Cursor(self.program, 0), self.start, []
        while cursor.position < len(self.program):
            opcode = cursor.fixed(1)
            if opcode >> 6 == 1 or opcode in _ADVANCE_BYTES:
                steps = opcode & 0x3F if opcode >> 6 else cursor.fixed(_ADVANCE_BYTES[opcode])
                address += steps * self.code_alignment
                changes.append(address)
                continue
            operands = {2: "n", 3: ""}.get(opcode >> 6, _OPERANDS.get(opcode))
            if operands is None:
                raise UnreadableFrames(f"call-frame instruction {opcode:#x}")
            for operand in operands:
                number = cursor.number()
                cursor.position += number if operand == "b" else 0
        return changes


class _CommonInfo(NamedTuple):
    """What a frame's entry takes from the CIE that it names."""

    code_alignment: int
    has_data: bool
    address_encoding: int
    handler_encoding: int


class _Cursor:
    def __init__(self, data: bytes, address: int, position: int = 0) -> None:
        self.data, self.address, self.position = data, address, position

    def fixed(self, size: int) -> int:
        start, self.position = self.position, self.position + abs(size)
        if self.position > len(self.data):
            raise UnreadableFrames("an entry that is cut off")
        return int.from_bytes(self.data[start : self.position], "little", signed=size < 0)

    def number(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.fixed(1)
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise UnreadableFrames("an endless number")

    def pointer(self, encoding: int) -> int:
        size = _POINTER_FORMATS.get(encoding & _FORMAT_BITS)
        application = encoding & _APPLICATION_BITS
        if size is None or application not in (0, _PC_RELATIVE):
            raise UnreadableFrames(f"pointer encoding {encoding:#x}")
        return (self.address + self.position if application else 0) + self.fixed(size)


def _read_common(cursor: _Cursor) -> _CommonInfo:
    version, letters = cursor.fixed(1), ""
    while letter := cursor.fixed(1):
        letters += chr(letter)
    code_alignment, _data_alignment = cursor.number(), cursor.number()
    _return_register = cursor.fixed(1) if version == 1 else cursor.number()
    encodings = {"R": 0, "L": _OMITTED}
    for name in letters:
        if name == "z":
            cursor.number()
        elif name == "P":
            cursor.pointer(cursor.fixed(1))
        elif name in encodings:
            encodings[name] = cursor.fixed(1)
        elif name not in _FLAG_LETTERS:
            raise UnreadableFrames(f"augmentation {letters!r}")
    return _CommonInfo(code_alignment, "z" in letters, encodings["R"], encodings["L"])


def _read_frame(cursor: _Cursor, common: _CommonInfo, end: int) -> UnwindEntry:
    start = cursor.pointer(common.address_encoding) & ~1
    size = cursor.pointer(common.address_encoding & _FORMAT_BITS)
    extra_bytes = cursor.number() if common.has_data else 0
    program = cursor.position + extra_bytes
    has_pads = common.handler_encoding != _OMITTED and any(cursor.data[cursor.position : program])
    return UnwindEntry(
        start, start + size, has_pads, cursor.data[program:end], common.code_alignment
    )


def read_frames(data: bytes, address: int) -> Iterator[UnwindEntry]:
    """The entries of an .eh_frame section that stands at `address`."""
    commons: dict[int, _CommonInfo] = {}
    position = 0
    while position + 4 <= len(data):
        cursor = _Cursor(data, address, position)
        length = cursor.fixed(4)
        end = cursor.position + length
        if end > len(data):
            raise UnreadableFrames("an entry that is cut off")
        if length and not (distance := cursor.fixed(4)):
            commons[position] = _read_common(cursor)
        elif length:
            if position + 4 - distance not in commons:
                raise UnreadableFrames("an entry without its CIE")
            yield _read_frame(cursor, commons[position + 4 - distance], end)
        position = end
