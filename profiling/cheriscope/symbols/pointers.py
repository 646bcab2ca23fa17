"""The addresses of code that an ELF file's data holds once it is loaded."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cheriscope.symbols.elf import AARCH64, ElfFile

_RELOCATION = struct.Struct("<QIIq")
_SYMBOL_PLACE = struct.Struct("<6xHQ8x")
_MORELLO_RELOCATIONS = range(0xE800, 0xE900)
_CAP_RELOCS = "__cap_relocs"
_CAP_RELOCS_ENTRY_BYTES = 40
_DATA_KINDS = ("SHT_PROGBITS", "SHT_INIT_ARRAY", "SHT_FINI_ARRAY", "SHT_PREINIT_ARRAY")
_NOT_POINTERS = (".eh_frame", ".eh_frame_hdr", _CAP_RELOCS)


class Pointers(NamedTuple):
    """A file's pointers, as maps from location to target, without the low bit of C64 code."""

    relocated: dict[int, int]
    """Every relocation, whatever it points at. The target is 0 where another file supplies it."""
    literal: dict[int, int]
    """Other aligned 64-bit words whose value lies in code. Some are mere numbers."""


def stored_pointers(elf: ElfFile) -> Pointers:
    relocated = dict(_relocations(elf))
    relocated |= dict(_capability_descriptions(elf, relocated))
    literal = {place: value for place, value in _literal_words(elf) if place not in relocated}
    mask = ~1 if elf.machine == AARCH64 else ~0
    return Pointers(*({p: v & mask for p, v in found.items()} for found in (relocated, literal)))


def _word_at(elf: ElfFile, address: int) -> int:
    return int.from_bytes(elf.read(address, 8), "little")


def _relocations(elf: ElfFile) -> Iterator[tuple[int, int]]:
    for table in elf.sections:
        # A table without an address is the static linker's, and was applied long ago.
        if table.kind != "SHT_RELA" or not table.start:
            continue
        linked = elf.sections[table.link] if 0 < table.link < len(elf.sections) else None
        symbols = elf.rows(linked, _SYMBOL_PLACE) if linked else ()
        defined = {index: value for index, (section, value) in enumerate(symbols) if section}
        for place, kind, symbol, addend in elf.rows(table, _RELOCATION):
            if symbol:
                yield place, defined[symbol] + addend if symbol in defined else 0
            elif elf.machine == AARCH64 and kind in _MORELLO_RELOCATIONS:
                # The place holds the capability's base, and the addend is an offset from that.
                yield place, _word_at(elf, place) + addend
            else:
                yield place, addend


def _capability_descriptions(elf: ElfFile, relocated: dict[int, int]) -> Iterator[tuple[int, int]]:
    """Yield each location and target in __cap_relocs, a static executable's capability table."""
    for table in elf.sections:
        if table.name == _CAP_RELOCS:
            end = table.start + len(elf.contents(table))
            for entry in range(table.start, end, _CAP_RELOCS_ENTRY_BYTES):
                fields = range(entry, entry + 24, 8)
                place, base, offset = (relocated.get(f) or _word_at(elf, f) for f in fields)
                yield place, (base + offset) % (1 << 64)


def _literal_words(elf: ElfFile) -> Iterator[tuple[int, int]]:
    code = [(s.start, min(s.start + s.size, (1 << 64) - 1)) for s in elf.sections if s.executable]
    for section in elf.sections:
        if section.kind not in _DATA_KINDS or not section.start or section.name in _NOT_POINTERS:
            continue
        skip = -section.start % 8
        data = elf.contents(section)[skip:]
        words = np.frombuffer(data, "<u8", len(data) // 8)
        for start, end in code:
            for index in np.flatnonzero((words >= start) & (words < end)).tolist():
                yield section.start + skip + 8 * index, words.item(index)
