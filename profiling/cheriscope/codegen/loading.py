"""Makes a Binary of an ELF file or of a saved listing, and refuses other ABIs by name."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from cheriscope.codegen import listing
from cheriscope.codegen.code import Binary, Code, CodeRun, Routine, cover, unnamed
from cheriscope.codegen.isa.machine import CAPABILITY_BYTES, WORD_BYTES
from cheriscope.codegen.unwind import UnreadableFrames, UnwindEntry, read_frames
from cheriscope.errors import InputError
from cheriscope.symbols.elf import (
    A64_CODE,
    AARCH64,
    BENCHMARK,
    DATA,
    HYBRID,
    PURECAP,
    RISCV,
    ElfFile,
    load_elf,
)
from cheriscope.symbols.handlers import opcode_handlers
from cheriscope.symbols.pointers import stored_pointers

_ABI_NAMES = {
    (AARCH64, PURECAP): "Morello purecap",
    (AARCH64, BENCHMARK): "Morello purecap (benchmark ABI)",
    (AARCH64, HYBRID): "hybrid or plain aarch64",
    (RISCV, PURECAP): "CHERI-RISC-V purecap",
    (RISCV, BENCHMARK): "CHERI-RISC-V purecap",
}
_PACKED_RELOCATIONS = ("SHT_REL", "SHT_ANDROID_REL", "SHT_ANDROID_RELA")


def load_purecap(path: Path) -> Binary:
    return _load(path, (PURECAP, BENCHMARK), "a Morello purecap file")


def load_baseline(path: Path) -> Binary:
    return _load(path, (HYBRID,), "a hybrid or plain aarch64 file, as a baseline must be")


def abi_name(abi: str) -> str:
    return _ABI_NAMES[AARCH64, abi]


def _load(path: Path, abis: tuple[str, ...], wanted: str) -> Binary:
    try:
        with path.open("rb") as stream:
            is_elf = stream.read(4) == b"\x7fELF"
    except OSError as error:
        raise InputError(f"{path}: cannot read: {error.strerror}") from error
    if not is_elf:
        program = listing.read_listing(path)
        if program.abi not in abis:
            raise InputError(f"{path}: this lists {abi_name(program.abi)} code, not {wanted}")
        return program
    elf = load_elf(path)
    if elf.machine != AARCH64 or elf.abi not in abis:
        found = _ABI_NAMES.get((elf.machine, elf.abi or ""), elf.machine)
        raise InputError(f"{path}: this is {found} code, not {wanted}")
    return program_of(elf)


def program_of(elf: ElfFile) -> Binary:
    """Make a Binary of any aarch64 file: purecap, benchmark ABI or hybrid."""
    assert elf.machine == AARCH64
    assert elf.abi is not None
    code = Code(list(_runs(elf)), c64=elf.abi != HYBRID)
    if not code.runs:
        raise InputError(f"{elf.path}: the file holds no code")
    unpatchable = _why_unpatchable(elf)
    try:
        frames = list(_frames(elf))
    except UnreadableFrames as error:
        frames = []
        unpatchable = unpatchable or f"its .eh_frame has {error}, which is not understood"
    known = [Routine(f.start, f.end, unnamed(f.start), True, f) for f in frames]
    sized = {symbol.address for symbol in elf.symbols if symbol.size}
    known += [Routine(f.start, f.end, f.name, f.start in sized) for f in elf.functions]
    known = [r._replace(end=r.end + -r.end % WORD_BYTES) for r in known if r.start < r.end]
    pointers = stored_pointers(elf)
    # A mapping symbol names no entry, and the assembler may put one at any instruction.
    named = (symbol.address for symbol in elf.symbols if not symbol.name.startswith("$"))
    stored = (*pointers.relocated.values(), *pointers.literal.values())
    relocated = (
        (place & -WORD_BYTES) + offset
        for place in pointers.relocated
        for offset in range(0, CAPABILITY_BYTES, WORD_BYTES)
    )
    program = Binary(
        name=str(elf.path),
        abi=elf.abi,
        code=code,
        routines=cover(code, [r for r in known if r.start in code], elf.entry & ~1),
        elf=elf,
        entries={a & ~1 for a in (elf.entry, *named) if a & ~1 in code},
        stored_targets={target for target in stored if target in code},
        relocated={address for address in relocated if address in code},
        a64_ranges=[
            range(start, end)
            for (start, content), (end, _) in pairwise([*elf.mapping_symbols, (1 << 64, DATA)])
            if content == A64_CODE
        ],
        handlers=opcode_handlers(elf, pointers),
        unpatchable=unpatchable,
    )
    if elf.kind != "ET_REL":  # Its sections all start at 0 for objdump.
        program.wording = listing.Disassembler(elf.path, program)
    return program


def file_offset(elf: ElfFile, address: int) -> int:
    for segment in elf.code_segments:
        if 0 <= address - segment.start < segment.file_size:
            return segment.offset + address - segment.start
    raise InputError(f"{elf.path}: the code at {address:#x} is in no executable segment")


def _why_unpatchable(elf: ElfFile) -> str | None:
    if elf.kind not in ("ET_EXEC", "ET_DYN"):
        return "it is not linked, so its branches and tables are not final"
    if not any(section.executable for section in elf.sections):
        return "it has no section headers, so code cannot be told from data"
    if any(section.kind in _PACKED_RELOCATIONS and section.start for section in elf.sections):
        return "its relocations are in a form that is not understood"
    return None


def _frames(elf: ElfFile) -> Iterator[UnwindEntry]:
    for section in elf.sections:
        if section.name == ".eh_frame" and elf.kind != "ET_REL":
            yield from read_frames(elf.contents(section), section.start)


def _runs(elf: ElfFile) -> Iterator[CodeRun]:
    """The executable sections, less what mapping symbols mark as data."""
    pieces = [
        (section.start, section.size, section.offset)
        for section in elf.sections
        if section.executable and section.kind != "SHT_NOBITS"
    ]
    if not elf.sections:
        pieces = [(s.start, s.file_size, s.offset) for s in elf.code_segments]
    marks, reached = elf.mapping_symbols, 0
    for start, size, offset in sorted(piece for piece in pieces if piece[1]):
        if offset + size > len(elf.data) or not reached <= start <= (1 << 64) - 1 - size:
            raise InputError(f"{elf.path}: the ELF file is damaged or cut off")
        if elf.sections and elf.kind != "ET_REL" and file_offset(elf, start) != offset:
            raise InputError(f"{elf.path}: sections and segments disagree at {start:#x}")
        reached = start + size
        inner = marks[bisect_left(marks, (start,)) : bisect_left(marks, (reached,))]
        edges = [start]  # Code starts at the first, stops at the second, and so on.
        for address, content in inner:
            if (content == DATA) == len(edges) % 2:
                edges.append(address)
        for first, end in zip(edges[::2], [*edges[1::2], reached], strict=False):
            first += -first % WORD_BYTES
            data = elf.data[offset + first - start : offset + end - start]
            yield CodeRun(first, np.frombuffer(data, "<u4", len(data) // WORD_BYTES))
