"""Groups a C program's requests for memory by the place that makes them."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from cheriscope.diagnosis.source_lines import SourceLine
from cheriscope.model.allocations import Allocations
from cheriscope.symbols.tools import source_frames

_FRAMES_IN_SITE = 3


class Site(NamedTuple):
    """The first callers whose names do not say that they are allocators, the innermost first."""

    functions: tuple[str, ...]
    lines: tuple[SourceLine, ...]

    def __str__(self) -> str:
        if not self.functions:
            return "the C library"
        callers = (
            f"{name}:{at.number}"
            for name, at in [*zip(self.functions, self.lines, strict=True)][1:]
        )
        return " < ".join([f"{self.functions[0]} ({self.lines[0]})", *callers])


def sizes_by_site(allocations: Allocations, executable: Path) -> dict[Site, Counter[int]]:
    """How many requests of each size come from each site."""
    calls = {address - 1 for each in allocations.requests for address in each.returns_to}
    frames_at = source_frames(executable, sorted(calls))
    sites: dict[Site, Counter[int]] = defaultdict(Counter)
    for each in allocations.requests:
        frames = [
            f for address in each.returns_to for f in reversed(frames_at.get(address - 1, ()))
        ]
        own = [frame for frame in frames if frame.line and "purecap-cc/" not in frame.path]
        callers = [frame for frame in own if "alloc" not in frame.function.lower()] or own[-1:]
        kept = callers[:_FRAMES_IN_SITE]
        site = Site(
            tuple(frame.function for frame in kept),
            tuple(SourceLine(frame.path, frame.line) for frame in kept),
        )
        sites[site][each.size] += each.count
    return dict(sites)


def total_bytes(sizes: Counter[int]) -> int:
    return sum(size * count for size, count in sizes.items())
