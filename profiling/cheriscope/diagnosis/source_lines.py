"""Source lines for addresses, from an ELF file's DWARF line tables, and their text."""

import os
import posixpath
import zipfile
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from io import BytesIO
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from cheriscope.files import writing
from cheriscope.model.project import SOURCE_ROOT
from cheriscope.symbols.elf import ElfFile
from cheriscope.symbols.line_program import rows_of

Reader = Callable[[str], bytes | None]
"""A source file's content, by its path in the debugging information."""

_COMPILED_IN = "ports/unix"
_SET_ADDRESS = b"\x00\x09\x02"  # DW_LNE_set_address, with which each function's rows begin.
_FIRST_WITH_FILE_ZERO = 5
_MOST_SOURCE_BYTES = 16 << 20


class SourceLine(NamedTuple):
    path: str
    number: int

    def __str__(self) -> str:
        return f"{posixpath.basename(self.path)}:{self.number}"


def source_lines(elf: ElfFile, addresses: Sequence[int]) -> dict[int, SourceLine]:
    """For addresses in rising order. Inlined code has the line that it was written on.

    Empty without debugging information, or where that cannot be read.
    """
    from elftools.elf.elffile import ELFFile

    starts = {function.start for function in map(elf.function_at, addresses) if function}
    # pyelftools has no one exception for damaged input, and a listing is of use without lines.
    with suppress(Exception):
        parsed: Any = ELFFile(BytesIO(elf.data))
        dwarf = parsed.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
        every = list(dwarf.iter_CUs())
        for units in (_units_that_start(dwarf, every, starts), every):
            if found := dict(chain.from_iterable(_lines_in(dwarf, u, addresses) for u in units)):
                return found
    return {}


def _units_that_start(dwarf: Any, units: list[Any], starts: set[int]) -> list[Any]:
    """Decoding every unit's table is slow, so look for the addresses in their bytes."""
    table = dwarf.debug_line_sec.stream.getvalue()

    def table_offset(unit: Any) -> int:
        offset = unit.get_top_DIE().attributes.get("DW_AT_stmt_list")
        return int(offset.value) if offset else 0

    places = [table.find(_SET_ADDRESS + start.to_bytes(8, "little")) for start in starts]
    if -1 in places:
        return []
    return [units[n - 1] for n in sorted({bisect_left(units, p, key=table_offset) for p in places})]


def _lines_in(dwarf: Any, unit: Any, addresses: Sequence[int]) -> Iterator[tuple[int, SourceLine]]:
    program = dwarf.line_program_for_CU(unit)
    if program is None:
        return
    dwarf.debug_line_sec.stream.seek(program.program_start_offset)
    size = program.program_end_offset - program.program_start_offset
    rows = rows_of(dwarf.debug_line_sec.stream.read(size), program.header)
    mask = ~1 if dwarf.config.machine_arch == "AArch64" else ~0  # C64's addresses may be odd.
    path = cache(partial(file_path, unit, program))
    for row, following in pairwise(rows):
        if row.line:
            first = bisect_left(addresses, row.address & mask)
            for address in addresses[first : bisect_left(addresses, following.address & mask)]:
                yield address, SourceLine(path(row.file), row.line)


def file_path(unit: Any, program: Any, file: int) -> str:
    """The path of a file that a unit's line program knows by number."""
    compiled_in = unit.get_top_DIE().attributes.get("DW_AT_comp_dir")
    top = compiled_in.value if compiled_in else b""
    folders = list(program["include_directory"])
    if program["version"] < _FIRST_WITH_FILE_ZERO:
        file, folders = file - 1, [b"", *folders]
    entry = program["file_entry"][file]
    return os.fsdecode(
        posixpath.normpath(posixpath.join(top, folders[entry.dir_index], entry.name))
    )


def archive_sources(tree: Path, files: Iterable[Path], archive: Path) -> None:
    """Keep a program's C with a run, so that it can be annotated on any machine."""
    with writing(archive), zipfile.ZipFile(archive, "w") as zipped:
        for file in sorted(files):
            name = zipfile.ZipInfo(file.relative_to(tree).as_posix())
            zipped.writestr(name, file.read_bytes(), zipfile.ZIP_DEFLATED, compresslevel=3)


def path_in_tree(path: str) -> str:
    """A path from the debugging information, as it is from the top of the source tree."""
    whole = posixpath.normpath(posixpath.join(_COMPILED_IN, path))
    return whole.removeprefix(f"{SOURCE_ROOT}/")


def archive_reader(archive: Path) -> Reader:
    def read(path: str) -> bytes | None:
        name = path_in_tree(path)
        absent = suppress(OSError, KeyError, zipfile.BadZipFile, zlib.error)
        with absent, zipfile.ZipFile(archive) as zipped, zipped.open(name) as file:
            return file.read(_MOST_SOURCE_BYTES)
        return None

    return read


def archived_files(archive: Path) -> Iterator[tuple[str, bytes]]:
    """Each file's path from the top of the tree, and its content. Nothing if that is damaged."""
    with suppress(OSError, zipfile.BadZipFile, zlib.error), zipfile.ZipFile(archive) as zipped:
        for name in zipped.namelist():
            with zipped.open(name) as file:
                yield name, file.read(_MOST_SOURCE_BYTES)


def folder_reader(folder: Path) -> Reader:
    """Tries the path as recorded, then ever shorter ends of it under `folder`."""

    def read(path: str) -> bytes | None:
        parts = path.lstrip("/").split("/")
        for candidate in (folder / path, *(folder.joinpath(*parts[n:]) for n in range(len(parts)))):
            with suppress(OSError):
                if candidate.is_file() and candidate.stat().st_size <= _MOST_SOURCE_BYTES:
                    return candidate.read_bytes()
        return None

    return read


def source_texts(lines: set[SourceLine], read: Reader) -> dict[SourceLine, str]:
    """The text of each line that has one. Compilers give line 0 to code that they made up."""
    files = {path: (read(path) or b"").splitlines() for path in {line.path for line in lines}}
    return {
        line: " ".join(files[line.path][line.number - 1].decode(errors="replace").split())
        for line in lines
        if 1 <= line.number <= len(files[line.path])
    }
