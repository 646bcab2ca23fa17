"""Encodes the instructions that rewrites produce. None means that the operands do not fit."""

from cheriscope.codegen.isa.machine import ALL_64_BITS, CAPABILITY_BYTES, WORD_BYTES

NOP = 0xD503201F
TRAP = 0xD4200020
"""BRK #1."""


def _signed_field(value: int, scale: int, bits: int) -> int | None:
    units, remainder = divmod(value, scale)
    fits = not remainder and -(1 << bits - 1) <= units < 1 << bits - 1
    return units % (1 << bits) if fits else None


def constant(d: int, value: int) -> int | None:
    """MOV Xd, #value. A negative value needs all 64 bits, so W registers will not do."""
    for opcode, pattern in ((0xD2800000, value & ALL_64_BITS), (0x92800000, ~value & ALL_64_BITS)):
        for halfword in range(4):
            if not pattern & ~(0xFFFF << 16 * halfword):
                return opcode | halfword << 21 | pattern >> 16 * halfword << 5 | d
    return None


def extend(d: int, source: int, bits: int, is_signed: bool, shift: int) -> int:
    """Xd = the low `bits` bits of Xsource, extended and then shifted left."""
    if bits == 64 and not shift:
        return 0xAA0003E0 | source << 16 | d
    opcode = 0x93400000 if is_signed and bits < 64 else 0xD3400000
    return opcode | -shift % 64 << 16 | (min(bits, 64 - shift) - 1) << 10 | source << 5 | d


def compare(n: int, value: int, wide: bool) -> int:
    """CMP Rn, #value, for any value that a capability ADD or SUB can hold: the field is the same.

    For a negative value, CMN of its magnitude sets the same four flags.
    """
    shifted = abs(value) >= 1 << 12
    amount, remainder = divmod(abs(value), 1 << 12 * shifted)
    assert not remainder and amount < 1 << 12
    opcode = 0x7100001F if value >= 0 else 0x3100001F
    return opcode | wide << 31 | shifted << 22 | amount << 10 | n << 5


def branch_on_bit(t: int, bit: int, if_set: bool, displacement: int) -> int | None:
    field = _signed_field(displacement, WORD_BYTES, 14)
    if field is None:
        return None
    return 0x36000000 | bit >> 5 << 31 | if_set << 24 | (bit & 31) << 19 | field << 5 | t


def jump(displacement: int) -> int | None:
    field = _signed_field(displacement, WORD_BYTES, 26)
    return None if field is None else 0x14000000 | field


def capability_pair(is_load: bool, low: int, high: int, base: int, offset: int) -> int | None:
    field = _signed_field(offset, CAPABILITY_BYTES, 7)
    if field is None:
        return None
    return 0x42800000 | is_load << 22 | field << 15 | high << 10 | base << 5 | low


def capability_add(d: int, n: int, amount: int) -> int:
    assert 0 <= amount < 1 << 12
    return 0x02000000 | amount << 10 | n << 5 | d


def with_register(word: int, field: int, number: int) -> int:
    return word & ~(31 << field) | number << field
