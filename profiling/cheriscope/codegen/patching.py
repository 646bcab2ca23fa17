"""Writes a patched copy of a Morello purecap ELF file."""

import stat
from pathlib import Path

from cheriscope.codegen.code import Binary
from cheriscope.codegen.findings import Analysis, analyse
from cheriscope.codegen.isa.machine import WORD_BYTES
from cheriscope.codegen.loading import file_offset, load_purecap
from cheriscope.errors import InputError
from cheriscope.files import write_atomically

_PERMISSIONS = 0o777


def patch_file(source: Path, destination: Path) -> Analysis:
    """Write a patched copy of `source`. Return what was done at each site, by its old address."""
    analysis = analyse(load_purecap(source))
    write_patched(analysis, destination)
    return analysis


def check_patchable(program: Binary) -> None:
    if program.unpatchable:
        raise InputError(f"{program.name}: cannot be patched: {program.unpatchable}")


def write_patched(analysis: Analysis, destination: Path) -> None:
    """Write the patched file, with the same size, layout and permissions as the original."""
    program = analysis.program
    check_patchable(program)
    assert program.elf is not None
    data = bytearray(program.elf.data)
    for old, new in zip(program.code.runs, analysis.plan.patched.runs, strict=True):
        for address in old.addresses(old.words != new.words):
            offset = file_offset(program.elf, address)
            word = analysis.plan.patched[address].word
            data[offset : offset + WORD_BYTES] = word.to_bytes(WORD_BYTES, "little")
    permissions = program.elf.path.stat().st_mode & _PERMISSIONS
    write_atomically(destination, bytes(data))
    if destination.is_file():
        destination.chmod(permissions | stat.S_IWUSR)
