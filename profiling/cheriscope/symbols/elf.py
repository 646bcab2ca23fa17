"""What an ELF file says about its code: ABI, segments, functions and mapping symbols."""

from __future__ import annotations

import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from cheriscope.errors import InputError

AARCH64, RISCV, X86_64 = "aarch64", "riscv64", "x86-64"
HYBRID, PURECAP, BENCHMARK = "hybrid", "purecap", "benchmark"
C64_CODE, A64_CODE, DATA = "c", "x", "d"

_MACHINES = {"EM_AARCH64": AARCH64, "EM_RISCV": RISCV, "EM_X86_64": X86_64}
_PURECAP_FLAG = 0x10000  # The same bit on Morello and CHERI-RISC-V.
_BENCHMARK_ABI_NOTE = (b"CHERI", 0x80000000)
_BUILD_ID_NOTE = (b"GNU", 3)
_SHF_ALLOC, _SHF_EXECINSTR, _PF_X = 2, 4, 1
_FUNCTION_TYPES = (2, 10)  # STT_FUNC and STT_GNU_IFUNC.
_MAPPING_SYMBOL = re.compile(r"\$([acdtx])(?:\..*|rv.*)?")
# Tables are unpacked here, as pyelftools takes seconds over a kernel's symbols.
_SYMBOL = struct.Struct("<IBxHQQ")
_RELOCATION_SYMBOL = struct.Struct("<12xI8x")
_PLT_ENTRY_BYTES = 16
_PLT_HEADER_BYTES = {
    (AARCH64, ".plt"): 32,
    (RISCV, ".plt"): 32,
    (X86_64, ".plt"): 16,
    (X86_64, ".plt.sec"): 0,
}


class Function(NamedTuple):
    start: int
    """The address, without the low bit that marks C64 code."""
    end: int
    name: str
    """The symbol's name, not demangled."""


class Segment(NamedTuple):
    start: int
    end: int
    offset: int
    file_size: int
    executable: bool


class ElfSection(NamedTuple):
    name: str
    kind: str
    start: int
    size: int
    offset: int
    executable: bool
    link: int


class Symbol(NamedTuple):
    name: str
    address: int
    size: int
    is_function: bool
    is_local: bool
    section: int


@dataclass
class ElfFile:
    path: Path
    data: bytes
    machine: str
    kind: str
    """ET_EXEC, ET_DYN, or ET_REL for a kernel module, which is laid out as the kernel would."""
    flags: int
    entry: int
    """The entry point as the header gives it, which is odd for C64 code."""
    interpreter: str | None
    segments: list[Segment]
    sections: list[ElfSection]
    notes: dict[tuple[bytes, int], bytes]

    @property
    def abi(self) -> str | None:
        """HYBRID (also for plain aarch64), PURECAP or BENCHMARK. None on machines without CHERI."""
        if self.machine not in (AARCH64, RISCV):
            return None
        if not self.flags & _PURECAP_FLAG:
            return HYBRID
        # Purecap files have this note too; only its value differs.
        return BENCHMARK if any(self.notes.get(_BENCHMARK_ABI_NOTE, b"")) else PURECAP

    @property
    def build_id(self) -> str:
        return self.notes.get(_BUILD_ID_NOTE, b"").hex()

    @cached_property
    def code_segments(self) -> list[Segment]:
        return [segment for segment in self.segments if segment.executable]

    def read(self, address: int, size: int) -> bytes:
        """The bytes at `address`: fewer, or none, where the file has none."""
        for segment in self.segments:
            if 0 <= (skip := address - segment.start) < segment.file_size:
                start = segment.offset + skip
                return self.data[start : start + min(size, segment.file_size - skip)]
        return b""

    def contents(self, section: ElfSection) -> bytes:
        if section.kind == "SHT_NOBITS":
            return b""
        return self.data[section.offset : section.offset + section.size]

    @cached_property
    def symbols(self) -> list[Symbol]:
        """The defined symbols of .symtab and .dynsym."""
        return [
            symbol
            for table in self.sections
            if table.kind in ("SHT_SYMTAB", "SHT_DYNSYM")
            for symbol in self._symbols_in(table)
            if symbol.name and 0 < symbol.section < len(self.sections)
        ]

    @cached_property
    def functions(self) -> list[Function]:
        """The functions in order of address, one name for each. PLT entries appear as NAME@plt."""
        aliases: dict[int, list[Symbol]] = {}
        for symbol in self.symbols:
            if symbol.is_function and not _MAPPING_SYMBOL.fullmatch(symbol.name):
                aliases.setdefault(symbol.address, []).append(symbol)
        functions = list(self._plt_entries())
        for start, following in pairwise([*sorted(aliases), 1 << 65]):
            symbol = min(aliases[start], key=_alias_rank)
            section = self.sections[symbol.section]
            size = max(alias.size for alias in aliases[start])
            end = start + size if size else min(following, section.start + section.size)
            functions.append(Function(start, end, symbol.name))
        return sorted(functions)

    def function_at(self, address: int) -> Function | None:
        index = bisect_right(self.functions, (address + 1,)) - 1
        if index < 0:
            return None
        for function in (self.functions[index], self._furthest_reaching[index]):
            if address < function.end:
                return function
        return None

    def functions_named(self, name: str) -> list[Function]:
        """The functions with this name or alias. Static functions may share a name."""
        found = (self.function_at(start) for start in sorted(self._starts_by_name.get(name, ())))
        return [function for function in found if function is not None]

    @cached_property
    def mapping_symbols(self) -> list[tuple[int, str]]:
        """Where each run of C64_CODE, A64_CODE or DATA starts, within sections of code."""
        return sorted(
            (symbol.address, match[1])
            for symbol in self.symbols
            if self.sections[symbol.section].executable
            and (match := _MAPPING_SYMBOL.fullmatch(symbol.name))
        )

    def content_at(self, address: int) -> str | None:
        """Whether `address` holds C64_CODE, A64_CODE or DATA. None if no mapping symbol says."""
        index = bisect_right(self.mapping_symbols, (address + 1,)) - 1
        if index >= 0:
            start, content = self.mapping_symbols[index]
            if any(s.start <= start <= address < s.start + s.size for s in self.sections):
                return content
        return None

    @cached_property
    def _furthest_reaching(self) -> list[Function]:
        """At each index, the function so far that ends last. Assembly routines can nest."""
        reaching: list[Function] = []
        for function in self.functions:
            inside = reaching and reaching[-1].end > function.end
            reaching.append(reaching[-1] if inside else function)
        return reaching

    @cached_property
    def _starts_by_name(self) -> dict[str, set[int]]:
        starts = {function.name: {function.start} for function in self.functions}
        for symbol in self.symbols:
            if symbol.is_function:
                starts.setdefault(symbol.name, set()).add(symbol.address)
        return starts

    def rows(self, table: ElfSection, row: struct.Struct) -> Iterator[tuple[int, ...]]:
        data = self.contents(table)
        return row.iter_unpack(data[: len(data) - len(data) % row.size])

    def _linked(self, section: ElfSection) -> ElfSection:
        return self.sections[section.link if section.link < len(self.sections) else 0]

    def _symbols_in(self, table: ElfSection) -> Iterator[Symbol]:
        names = self.contents(self._linked(table)) + b"\0"
        for name_offset, info, section, address, size in self.rows(table, _SYMBOL):
            name = names[name_offset : names.find(b"\0", name_offset)]
            is_function = info & 0xF in _FUNCTION_TYPES
            if is_function and self.machine == AARCH64:
                address &= ~1
            if self.kind == "ET_REL" and section < len(self.sections):
                address += self.sections[section].start
            text = name.decode("utf-8", "surrogateescape")
            yield Symbol(text, address, size, is_function, info >> 4 == 0, section)

    def _plt_entries(self) -> Iterator[Function]:
        by_name = {section.name: section for section in self.sections}
        if ".rela.plt" not in by_name:
            return
        relocations = by_name[".rela.plt"]
        imports = dict(enumerate(s.name for s in self._symbols_in(self._linked(relocations))))
        names = [imports.get(index) for (index,) in self.rows(relocations, _RELOCATION_SYMBOL)]
        if self.machine == X86_64 and not all(names):
            return  # GNU ld puts ifunc relocations out of their entries' order.
        for plt in by_name.values():
            header = _PLT_HEADER_BYTES.get((self.machine, plt.name))
            # Any other size means a layout that is not known here.
            if header is not None and plt.size == header + _PLT_ENTRY_BYTES * len(names):
                for index, name in enumerate(names):
                    start = plt.start + header + _PLT_ENTRY_BYTES * index
                    if name:
                        yield Function(start, start + _PLT_ENTRY_BYTES, f"{name}@plt")


def _alias_rank(symbol: Symbol) -> tuple[bool, int, int, str]:
    """Sort key that puts the public name first: malloc before __je_malloc."""
    underscores = len(symbol.name) - len(symbol.name.lstrip("_"))
    return symbol.is_local, underscores, len(symbol.name), symbol.name


def _notes(data: bytes) -> Iterator[tuple[tuple[bytes, int], bytes]]:
    position = 0
    while position + 12 <= len(data):
        name_size, value_size, kind = struct.unpack_from("<III", data, position)
        owner = data[position + 12 : position + 12 + name_size].rstrip(b"\0")
        position += 12 + (name_size + 3 & ~3)
        yield (owner, kind), data[position : position + value_size]
        position += value_size + 3 & ~3


def _sections(parsed: Any) -> list[ElfSection]:
    sections, next_free = [], 0
    for section in parsed.iter_sections():
        start, size, flags = section["sh_addr"], section["sh_size"], section["sh_flags"]
        kind = str(section["sh_type"])
        if parsed["e_type"] == "ET_REL" and flags & _SHF_ALLOC and size and kind != "SHT_NOTE":
            start = next_free + -next_free % max(1, section["sh_addralign"])
            next_free = start + size
        executable = bool(flags & _SHF_EXECINSTR)
        offset, link = section["sh_offset"], section["sh_link"]
        sections.append(ElfSection(section.name, kind, start, size, offset, executable, link))
    return sections


def _describe(path: Path, data: bytes, parsed: Any) -> ElfFile:
    sections = _sections(parsed)
    segments, interpreter = [], None
    note_data = [data[s.offset : s.offset + s.size] for s in sections if s.kind == "SHT_NOTE"]
    for header in parsed.iter_segments():
        start, offset, size = header["p_vaddr"], header["p_offset"], header["p_filesz"]
        if header["p_type"] == "PT_LOAD":
            executable = bool(header["p_flags"] & _PF_X)
            segments.append(Segment(start, start + header["p_memsz"], offset, size, executable))
        elif header["p_type"] == "PT_NOTE":
            note_data.append(data[offset : offset + size])
        elif header["p_type"] == "PT_INTERP":
            name = data[offset : offset + size].partition(b"\0")[0]
            interpreter = name.decode("utf-8", "surrogateescape")
    if parsed["e_type"] == "ET_REL":
        code = [s for s in sections if s.executable and s.size]
        segments = [Segment(s.start, s.start + s.size, s.offset, s.size, True) for s in code]
    machine = str(parsed["e_machine"])
    return ElfFile(
        path=path,
        data=data,
        machine=_MACHINES.get(machine, machine.removeprefix("EM_").lower()),
        kind=str(parsed["e_type"]),
        flags=parsed["e_flags"],
        entry=parsed["e_entry"],
        interpreter=interpreter,
        segments=sorted(segments),
        sections=sections,
        notes=dict(note for block in note_data for note in _notes(block)),
    )


def load_elf(path: Path) -> ElfFile:
    """Read a 64-bit little-endian ELF file. Anything else is an InputError."""
    from elftools.elf.elffile import ELFFile

    try:
        with path.open("rb") as stream:
            identity = stream.read(6)
            if not identity.startswith(b"\x7fELF"):
                raise InputError(f"{path}: not an ELF file")
            if identity[4:] != b"\2\1":
                raise InputError(f"{path}: not a 64-bit little-endian ELF file")
            data = identity + stream.read()
    except OSError as error:
        raise InputError(f"{path}: cannot read: {error.strerror}") from error
    try:
        return _describe(path, data, ELFFile(BytesIO(data)))
    except Exception as error:  # Damage surfaces in pyelftools as errors of every type.
        raise InputError(f"{path}: the ELF file is damaged or cut off") from error
