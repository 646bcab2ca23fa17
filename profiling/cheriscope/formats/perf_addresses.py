"""Finds perf's frames in their ELF files.

What perf prints is a run-time address or a file offset, depending on its version and on -g. The
function and the offset into it are dependable, and so are the low 12 bits.
"""

from collections import Counter
from collections.abc import Iterator

from cheriscope.formats.options import ReadOptions
from cheriscope.formats.perf_syntax import PerfFrame
from cheriscope.symbols.address_space import PAGE_BYTES
from cheriscope.symbols.elf import ElfFile
from cheriscope.symbols.images import Image, ImageFinder
from cheriscope.symbols.tools import demangle


def _by_name(elf: ElfFile, frame: PerfFrame, offset: int) -> Iterator[int]:
    for function in elf.functions_named(frame.function):
        address = function.start + offset
        if address < function.end and (address - frame.address) % PAGE_BYTES == 0:
            yield address


def _by_demangled_name(elf: ElfFile, frames: list[PerfFrame]) -> Iterator[tuple[PerfFrame, int]]:
    """Find frames by demangled name. perf prints C++ names without parameters or return type."""
    readable = demangle(function.name for function in elf.functions) or {}
    by_low_bits: dict[int, list[tuple[int, str]]] = {}
    for start, _, name in elf.functions:
        if name in readable:
            by_low_bits.setdefault(start % PAGE_BYTES, []).append((start, readable[name]))
    for frame in frames:
        offset = frame.offset or 0
        candidates = by_low_bits.get((frame.address - offset) % PAGE_BYTES, [])
        wanted = frame.function.replace(" ", "")
        starts = [start for start, name in candidates if wanted in name.replace(" ", "")]
        # Demanglers spell lambdas differently.
        starts = starts or [s for s, name in candidates if f"::{wanted.split('::')[-1]}(" in name]
        if len(starts) == 1:
            yield frame, starts[0] + offset


def _addresses_in(image: Image, frames: list[PerfFrame]) -> dict[PerfFrame, int]:
    placed: dict[PerfFrame, int] = {}
    for elf in filter(None, (image.elf, image.debug)):
        for frame in frames:
            if len(found := list(_by_name(elf, frame, frame.offset or 0))) == 1:
                placed.setdefault(frame, found[0])
        if rest := [frame for frame in frames if frame not in placed]:
            placed.update(_by_demangled_name(elf, rest))
    return placed


def file_addresses(frames: list[PerfFrame], options: ReadOptions) -> dict[PerfFrame, int]:
    """The address in its ELF file of each frame that can be placed there."""
    by_image: dict[str, list[PerfFrame]] = {}
    for frame in frames:
        if frame.offset is not None and frame.image.startswith("/"):
            by_image.setdefault(frame.image, []).append(frame)
    finder = ImageFinder(options.root, options.executable, None)
    programs = Counter({path: len(found) for path, found in by_image.items() if ".so" not in path})
    finder.expect_programs([path for path, _ in reversed(programs.most_common())])
    addresses: dict[PerfFrame, int] = {}
    for path, found in by_image.items():
        addresses |= _addresses_in(finder.find(path), found)
    return addresses
