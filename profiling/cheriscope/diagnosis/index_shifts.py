"""Counts the instructions that x86-64 spends on scaling an index, which Morello does not.

x86-64 scales an index by up to 8 within an access, so an array of 16-byte pointers needs a shift
first, and often a copy to shift. Morello's loads, stores and additions scale by 16 themselves.
"""

import re
from collections.abc import Mapping
from typing import Any

from cheriscope.model.profile import Count, Profile
from cheriscope.symbols.elf import ElfFile

# `shl REGISTER, 3` to 7. Hybrid's shifts are counted alike, and only the difference is used.
_SHIFT = re.compile(rb"[\x40-\x4f]?\xc1[\xe0-\xe7][\x03-\x07]")
_SHIFT_BYTES, _WINDOW_BYTES = 4, 48
_REGISTER = re.compile(r"\b(?:(r\d+)[dwb]?|[re]([abcd]x|[sd]i|bp))\b")


def index_shifts(elf: ElfFile, profile: Profile) -> int:
    """How many of the profile's instructions scale an index. It must have exact addresses."""
    import capstone  # type: ignore[import-untyped]

    decoder = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    total: Count = 0
    for name, costs in profile.addresses.items():
        for function in elf.functions_named(name):
            own = {at: cost for at, cost in costs.items() if function.start <= at < function.end}
            total += _in_function(decoder, elf, own, function.end)
    return round(total)


def _in_function(decoder: Any, elf: ElfFile, costs: Mapping[int, Count], end: int) -> Count:
    def code(address: int, size: int) -> bytes:
        return elf.read(address, min(size, end - address))

    total: Count = 0
    ran = sorted(costs)
    for previous, address in zip([None, *ran], ran, strict=False):
        if not _SHIFT.match(code(address, _SHIFT_BYTES)):
            continue
        shift, *following = decoder.disasm_lite(code(address, _WINDOW_BYTES), address)
        shifted = "".join(_registers(shift[3]))
        use = next((each for each in following if shifted in _registers(each[3])), None)
        if use and (use[2] in ("add", "sub") or shifted in _registers(use[3].partition("[")[2])):
            total += costs[address]
            if previous and _copies_to(decoder, code(previous, address - previous), shifted):
                total += min(costs[previous], costs[address])
    return total


def _copies_to(decoder: Any, code: bytes, register: str) -> bool:
    _, size, mnemonic, operands = next(decoder.disasm_lite(code, 0), (0, 0, "", ""))
    named = _registers(operands)
    is_copy = mnemonic == "mov" and "[" not in operands and len(named) == 2
    return is_copy and size == len(code) and named[0] == register


def _registers(operands: str) -> list[str]:
    """The registers that are named, without their widths."""
    return [numbered or lettered for numbered, lettered in _REGISTER.findall(operands)]
