"""The registers and sizes of the Morello architecture."""

# Sets of registers are bit masks. Bits 0 to 30 are the general registers, at any width.
LINK_REGISTER = 30
STACK_POINTER = 31  # As a field, 31 may also be the zero register, which no mask holds.
ZERO_FLAG = 32
ORDER_FLAGS = 33
"""The flags N, C and V. Z is separate, as only it survives swapping a comparison's operands."""
FLAGS = 1 << ZERO_FLAG | 1 << ORDER_FLAGS
EVERYTHING = (1 << 34) - 1

WORD_BYTES = 4
CAPABILITY_BYTES = 16
PAGE_BYTES = 4096
ALL_64_BITS = (1 << 64) - 1


def registers_in(mask: int) -> list[int]:
    return [number for number in range(mask.bit_length()) if mask >> number & 1]


def signed(value: int, bits: int) -> int:
    value &= (1 << bits) - 1
    return value - (value >> (bits - 1) << bits)
