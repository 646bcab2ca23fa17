"""Turns a hwpmc log's addresses into frames, looking each up once."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from cheriscope.formats.names import (
    C18N_TRAMPOLINE,
    UNKNOWN,
    FunctionNames,
    most_common_names,
    unresolved_name,
)
from cheriscope.formats.options import ReadOptions
from cheriscope.model.profile import SEPARATOR, frame_name
from cheriscope.symbols.address_space import AddressSpace
from cheriscope.symbols.elf import AARCH64
from cheriscope.symbols.fit import misfit
from cheriscope.symbols.images import Image
from cheriscope.symbols.tools import SourceFrame, source_frames

KERNEL_HALF = 1 << 63


class FrameSite(NamedTuple):
    """The place in the code that one frame of a profile stands for."""

    image: Image | None
    function: str
    """The function's name, or empty for an address without a symbol."""
    address: int
    """The address in the image, or 0 where the whole function is one site."""


class _Lookups(dict[int, int]):
    def __init__(self, look_up: Callable[[int], int]) -> None:
        self._look_up = look_up

    def __missing__(self, address: int) -> int:
        site = self[address] = self._look_up(address)
        return site


class View:
    """Maps addresses to site numbers, for one state of a process's and the kernel's mappings."""

    def __init__(self, sites: FrameSites, user: AddressSpace, kernel: AddressSpace) -> None:
        self._sites, self._user, self._kernel = sites, user, kernel
        self.sampled = _Lookups(lambda address: self._look_up(address, is_return=False))
        self.returns = _Lookups(lambda address: self._look_up(address, is_return=True))
        self.file_addresses: dict[int, int] = {}
        """Where each sampled address is in its ELF file."""

    def _look_up(self, logged: int, *, is_return: bool) -> int:
        sites, space = self._sites, self._kernel if logged >= KERNEL_HALF else self._user
        mapping = space.mapping_at(logged)
        elf = mapping.image.elf if mapping else None
        address = logged & ~1 if (elf.machine if elf else sites.machine) == AARCH64 else logged
        if mapping is None or not logged:
            if address in space.trampolines:
                return sites.number(FrameSite(None, C18N_TRAMPOLINE, 0))
            return sites.number(FrameSite(None, "", address))
        image, address = mapping.image, address - mapping.bias
        (sites.returns if is_return else sites.sampled)[image].add(address)
        if not is_return:
            self.file_addresses[logged] = address
        # A return address is past its call, and past the function's end if that never returns.
        instruction = address - 1 if is_return else address
        function = image.function_at(instruction)
        if function is None:
            return sites.number(FrameSite(image, "", address))
        return sites.number(FrameSite(image, function.name, instruction if sites.by_source else 0))


class FrameSites:
    def __init__(self, name: str, machine: str | None, options: ReadOptions) -> None:
        self.machine = machine
        self.by_source = options.inline or options.lines
        self.all: list[FrameSite] = []
        self.sampled: defaultdict[Image, set[int]] = defaultdict(set)
        self.returns: defaultdict[Image, set[int]] = defaultdict(set)
        self._name = name
        self._options = options
        self._numbers: dict[FrameSite, int] = {}
        self._without_source: Counter[str] = Counter()

    def number(self, site: FrameSite) -> int:
        if site not in self._numbers:
            self._numbers[site] = len(self.all)
            self.all.append(site)
        return self._numbers[site]

    def frames(self) -> tuple[list[str], FunctionNames]:
        """Name each site's frame, or its several frames where functions were inlined."""
        sources = self._sources() if self.by_source else {}
        pairs = [function_key(site) for site in self.all if site.function]
        pairs += [(frame.function, "") for found in sources.values() for frame in found[1:]]
        names = FunctionNames(self._name, pairs, demangle=self._options.demangle)
        return [self._frame(site, sources.get(site), names) for site in self.all], names

    def warnings(self, loaded: Iterable[Image]) -> Iterator[str]:
        used = {*self.sampled, *self.returns}
        if any(site.image is None and site.address for site in self.all):
            # A file at the wrong address gets no samples at all.
            used.update(image for image in loaded if image.misfits)
        images = sorted(used, key=lambda image: image.recorded_path)
        absent: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for image in images:
            sampled, returns = self.sampled[image], self.returns[image]
            if image.elf is None:
                absent[image.absence][image.recorded_path] += len(sampled) + len(returns)
            elif sign := next(iter(image.misfits), None) or misfit(image.elf, sampled, returns):
                yield (
                    f"{self._name}: {image.elf.path} does not fit the recording, so its names may "
                    f"be wrong: {sign}"
                )
        for absence, paths in absent.items():
            yield (
                f"{self._name}: no symbols from {most_common_names(paths)} ({absence}); give the "
                "recorded machine's files with --root"
            )
        if self._without_source:
            paths = self._without_source
            yield f"{self._name}: no source lines in {most_common_names(paths)}; build with -g"

    def _sources(self) -> dict[FrameSite, list[SourceFrame]]:
        by_image: defaultdict[Image, list[FrameSite]] = defaultdict(list)
        for site in self.all:
            if site.image is not None and site.function:
                by_image[site.image].append(site)
        sources: dict[FrameSite, list[SourceFrame]] = {}
        for image, sites in by_image.items():
            elf = image.debug or image.elf
            # addr2line knows nothing of how the kernel lays out a relocatable module.
            usable = elf is not None and elf.kind != "ET_REL"
            found = source_frames(elf.path, (s.address for s in sites)) if elf and usable else {}
            if not any(frame.location for frames in found.values() for frame in frames):
                self._without_source[image.recorded_path] += len(sites)
            sources |= {site: found.get(site.address, []) for site in sites}
        return sources

    def _frame(
        self, site: FrameSite, source: list[SourceFrame] | None, names: FunctionNames
    ) -> str:
        if not site.function:
            if site.image is not None:
                return unresolved_name(site.image.recorded_path, site.address)
            if not site.address:
                return UNKNOWN
            return unresolved_name("[kernel]" if site.address >= KERNEL_HALF else "", site.address)
        outermost = names.frames[function_key(site)]
        if not source:
            return outermost
        frames = [(outermost, source[0].location)]
        if self._options.inline:
            frames += [(names.frames[f.function, ""] or UNKNOWN, f.location) for f in source[1:]]
        return SEPARATOR.join(
            f"{frame} ({frame_name(location)})" if location and self._options.lines else frame
            for frame, location in frames
        )


def function_key(site: FrameSite) -> tuple[str, str]:
    return site.function, site.image.recorded_path if site.image else ""
