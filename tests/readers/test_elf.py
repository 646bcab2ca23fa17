import subprocess

import pytest

from cheriscope.errors import InputError
from cheriscope.symbols.elf import load_elf
from support.elf_files import build_elf, functions_in_assembly


@pytest.mark.parametrize("abi", ["hybrid", "purecap", "benchmark"])
def test_the_abi_is_told_by_flag_and_note_even_without_sections(board, tmp_path, abi):
    path = getattr(board, abi).path
    subprocess.run(["llvm-objcopy-19", "--strip-sections", path, tmp_path / "bare"], check=True)
    assert load_elf(path).abi == load_elf(tmp_path / "bare").abi == abi


def test_functions_survive_aliases_nesting_missing_sizes_and_data(board, tmp_path):
    source = """
        .globl __impl, alloc; .type __impl,%function; .type alloc,%function
        __impl: alloc: nop
        .type inner,%function; inner: nop; .size inner,4
        bl memcpy; .size __impl,12; .size alloc,12
        .word 0
        .type unsized,%function; unsized: nop; nop
    """.replace("; ", "\n")
    built = build_elf(
        tmp_path / "a", source + functions_in_assembly("_start"), link=[board.libc.path]
    )
    elf, start = load_elf(built.path), built.starts["alloc"]
    names = [(f := elf.function_at(start + offset)) and f.name for offset in range(0, 28, 4)]
    assert names == ["alloc", "inner", "alloc", None, "unsized", "unsized", "_start"]
    assert [elf.content_at(start + offset) for offset in (8, 12, 16)] == ["c", "d", "c"]
    assert [function.name for function in elf.functions_named("__impl")] == ["alloc"]
    branch = int.from_bytes(elf.read(start + 8, 4), "little")
    assert elf.function_at(start + 8 + 4 * (branch & 0x3FFFFFF)).name == "memcpy@plt"


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"#!/bin/sh", "not an ELF"), (b"\x7fELF\1\1", "not a 64-bit"), (b"\x7fELF\2\1\1", "damaged")],
)
def test_other_files_are_refused(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load_elf(tmp_path / "file")
