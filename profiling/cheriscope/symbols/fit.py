"""Tells whether an ELF file is the one that was running, from the addresses that were sampled."""

import re
from collections.abc import Callable, Collection

from cheriscope.symbols.elf import AARCH64, DATA, X86_64, ElfFile

_ENOUGH_RETURN_ADDRESSES = 8
# Walks through code without frame pointers yield a few stray addresses even in the right file.
_TOLERATED_SHARE = 0.25

_AARCH64_CALLS = (
    (0xFC000000, 0x94000000),  # BL
    (0xFEFFF000, 0xD63F0000),  # BLR, also with pointer authentication
    (0xFFFFFC1C, 0xC2C23000),  # Morello's BLR, BLRS and BLRR
    (0xFFF01C1F, 0xC2D01001),  # BLR through a capability in memory
    (0xFFFFFC00, 0xC2C43000),  # LDPBLR
    (0xFFE0FC1F, 0xC2C0A400),  # BLRS to a sealed pair
)
# A direct call, or FF /2 with each length of operand.
_X86_CALL = re.compile(
    rb"(?s)(?:\xe8.{4}|\xff[\x10-\x17\xd0-\xd7]|\xff[\x14\x50-\x57].|\xff\x54..|"
    rb"\xff[\x15\x90-\x97].{4}|\xff[\x14\x94].{5})\Z"
)


def _follows_aarch64_call(elf: ElfFile, address: int) -> bool:
    word = int.from_bytes(elf.read(address - 4, 4), "little")
    return any(word & mask == bits for mask, bits in _AARCH64_CALLS)


def _follows_x86_call(elf: ElfFile, address: int) -> bool:
    return _X86_CALL.search(elf.read(address - 7, 7) or elf.read(address - 5, 5)) is not None


_FOLLOWS_CALL: dict[str, Callable[[ElfFile, int], bool]] = {
    AARCH64: _follows_aarch64_call,
    X86_64: _follows_x86_call,
}


def _is_code(elf: ElfFile, address: int) -> bool:
    in_segment = any(segment.start <= address < segment.end for segment in elf.code_segments)
    return in_segment and elf.content_at(address) != DATA


def misfit(elf: ElfFile, sampled: Collection[int], returns: Collection[int]) -> str | None:
    """Explain why these addresses cannot have come from `elf`, or return None if they can."""
    if astray := sum(not _is_code(elf, address) for address in sampled):
        return f"{astray:,} of {len(sampled):,} sampled addresses are outside its code"
    follows_call = _FOLLOWS_CALL.get(elf.machine)
    if follows_call is not None and len(returns) >= _ENOUGH_RETURN_ADDRESSES:
        astray = sum(not follows_call(elf, address) for address in returns)
        if astray > _TOLERATED_SHARE * len(returns):
            return f"{astray:,} of {len(returns):,} return addresses do not follow a call"
    return None
