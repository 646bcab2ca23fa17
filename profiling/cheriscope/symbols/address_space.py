"""Where FreeBSD put each file in a process or in the kernel, worked out from what hwpmc logs."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass, replace
from operator import attrgetter

from cheriscope.symbols.elf import BENCHMARK, PURECAP, X86_64
from cheriscope.symbols.images import Image, ImageFinder

PAGE_BYTES = 4096
# ET_DYN_LOAD_ADDR, which holds when addresses are not randomised.
_LOAD_ADDRESSES = {X86_64: 0x1021000}
_USUAL_LOAD_ADDRESS = 0x100000
# The log gives no lengths, so a file that is missing is taken to reach the next one, or this far.
_MISSING_FILE_BYTES = 256 << 20
# mmap hands out addresses upwards from the run-time linker, far below the stack and signal code.
_MMAP_AREA_BYTES = 1 << 40


@dataclass(frozen=True)
class Mapping:
    start: int
    end: int
    bias: int
    """What loading added to the addresses in the file."""
    image: Image


@dataclass(frozen=True)
class AddressSpace:
    """The files mapped in a process or the kernel. Immutable, so that earlier states survive."""

    mappings: tuple[Mapping, ...] = ()
    trampolines: range = range(0)
    """The addresses at which code outside every file is taken for a c18n trampoline."""

    def mapping_at(self, address: int) -> Mapping | None:
        index = bisect_right(self.mappings, address, key=attrgetter("start")) - 1
        return self.mappings[index] if index >= 0 and address < self.mappings[index].end else None

    def without(self, start: int, end: int) -> AddressSpace:
        if not any(m.start < end and start < m.end for m in self.mappings):
            return self  # Most unmapped memory is data.
        kept = []
        for mapping in self.mappings:
            if mapping.end <= start or end <= mapping.start:
                kept.append(mapping)
                continue
            if mapping.start < start:
                kept.append(replace(mapping, end=start))
            if end < mapping.end and mapping.image.elf is not None:
                kept.append(replace(mapping, start=end))
        return replace(self, mappings=tuple(kept))

    def with_image(self, image: Image, bias: int) -> AddressSpace:
        """Return this space with `image` loaded at `bias`, where a missing file would start."""
        if image.elf is None or not image.elf.code_segments:
            start, code_end, end = bias, bias + 1, bias + _MISSING_FILE_BYTES
        else:
            start = bias + _page_of(image.elf.code_segments[0].start)
            code_end = bias + max(segment.end for segment in image.elf.code_segments)
            # Its data too: a sample there shows that this is the wrong file.
            end = bias + max(segment.end for segment in image.elf.segments)
        others = self.without(start, code_end).mappings
        index = bisect_right(others, start, key=attrgetter("start"))
        end = min([end, *(following.start for following in others[index : index + 1])])
        mappings = (*others[:index], Mapping(start, end, bias, image), *others[index:])
        return replace(self, mappings=mappings)

    def with_code_at(self, image: Image, start: int, page_bytes: int) -> AddressSpace:
        """Return this space after an executable mmap at `start`, the page of a code segment."""
        if image.elf is None or not image.elf.code_segments:
            return self.with_image(image, start)
        # Segments are aligned to 64 KiB but mapped by the page, so p_align must not be used.
        pages = [_page_of(segment.start, page_bytes) for segment in image.elf.code_segments]
        if any(m.image is image and start - m.bias in pages[1:] for m in self.mappings):
            return self
        if image.elf.kind == "ET_EXEC" and start not in pages:
            image.doubt(f"its code is linked at {pages[0]:#x}, but was mapped at {start:#x}")
        return self.with_image(image, 0 if image.elf.kind == "ET_EXEC" else start - pages[0])

    def with_kernel_file(self, image: Image, base: int) -> AddressSpace:
        """Return this space with the kernel or a module loaded at `base`."""
        if image.elf is None or image.elf.kind == "ET_REL" or not image.elf.segments:
            return self.with_image(image, base)
        if image.elf.kind == "ET_EXEC":
            return self.with_image(image, 0)
        return self.with_image(image, base - _page_of(image.elf.segments[0].start))


def _page_of(address: int, page_bytes: int = PAGE_BYTES) -> int:
    return address - address % page_bytes


def _new_process(program: Image, bias: int, linker: Image | None, linker_bias: int) -> AddressSpace:
    space = AddressSpace().with_image(program, bias)
    if linker is None:
        return space
    if program.elf is not None and program.elf.abi in (PURECAP, BENCHMARK):
        space = replace(space, trampolines=range(linker_bias, linker_bias + _MMAP_AREA_BYTES))
    return space.with_image(linker, linker_bias)


def started_at_bases(
    finder: ImageFinder, program: Image, linker_base: int, load_base: int
) -> AddressSpace:
    """The address space after an exec in a version 10 log, which gives both load bases."""
    dynamic = linker_base not in (0, load_base)
    if program.elf is not None:
        if (program.elf.kind == "ET_DYN") != bool(load_base):
            was = "was not" if program.elf.kind == "ET_DYN" else "was"
            program.doubt(f"the recorded program {was} position-independent, unlike this file")
        if program.elf.interpreter and not dynamic:
            program.doubt("the recorded program was statically linked, unlike this file")
    linker = finder.find_linker(program) if dynamic else None
    return _new_process(program, load_base, linker, linker_base)


def started_at_entry(
    finder: ImageFinder, program: Image, entry: int, load_address: int | None
) -> AddressSpace:
    """The address space after an exec in a version 9 log, which gives only the entry point."""
    elf = program.elf
    if elf is None:
        return _new_process(program, load_address or 0, None, 0)
    linker = finder.find_linker(program) if elf.interpreter else None
    entered = linker or program
    bias = _page_of(entry)
    if entered.elf is not None:
        bias = (entry & ~1) - (entered.elf.entry & ~1)
        if bias % PAGE_BYTES or (bias and entered.elf.kind == "ET_EXEC"):
            entered.doubt(f"its entry point is {entered.elf.entry:#x}, but {entry:#x} was logged")
    if elf.kind == "ET_EXEC":
        load_address = 0
    elif load_address is None:
        load_address = _LOAD_ADDRESSES.get(elf.machine, _USUAL_LOAD_ADDRESS) if linker else bias
    return _new_process(program, load_address, linker, bias)
