"""The search for the smallest heap in which a workload runs.

Near its limit a workload fails at scattered sizes, since objects fall differently in each. So
bisection only proposes a size, and every size for some way beyond it is tried too. Trying only
some would make the answer depend on which failures they happened to meet.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

_RUNGS_AN_OCTAVE = 64
_FIRST = 6 * _RUNGS_AN_OCTAVE
_CONFIRMING_RUNGS = 16

LADDER = tuple(
    round(2 ** (10 + rung / _RUNGS_AN_OCTAVE)) for rung in range(20 * _RUNGS_AN_OCTAVE + 1)
)
"""The sizes that may be tried, in bytes: 1 KiB to 1 GiB. Every build is tried on the same ones."""
_TOP = len(LADDER) - 1

METHOD = (
    "The smallest heap is found natively, among sizes 1.1% apart: by doubling or halving from"
    " 64 KiB, then by bisection, and then downwards until 16 sizes in a row have failed. To run is"
    " to start, compile and end with the right answer."
)
DEPENDABLE_METHOD = (
    "A larger heap can fail where a smaller one ran. The dependable heap is the least from which 17"
    " sizes in a row run."
)


@dataclass(frozen=True)
class HeapSearch:
    smallest: int | None = None
    dependable: int | None = None
    """The start of a run of sizes that all work. None if there is none up to 4 times `smallest`."""
    tried: int = 0
    reason: str = ""
    """Why there is no smallest size."""
    output_varies: bool = False


def smallest(runs_in: Callable[[int], bool]) -> int | None:
    """Find the smallest heap size that works, or None. No size is tried twice."""
    rung = _lowest_rung(cache(lambda rung: runs_in(LADDER[rung])))
    return None if rung is None else LADDER[rung]


def smallest_and_dependable(runs_in: Callable[[int], bool]) -> HeapSearch:
    runs_on = cache(lambda rung: runs_in(LADDER[rung]))
    if (lowest := _lowest_rung(runs_on)) is None:
        return HeapSearch(reason="it did not run again, even in 1 GiB")
    # A workload that often fails whatever its heap must not be run at every size.
    last = min(lowest + 2 * _RUNGS_AN_OCTAVE, _TOP)
    start = rung = lowest
    while start <= last and (rung := rung + 1) <= min(start + _CONFIRMING_RUNGS, _TOP):
        if not runs_on(rung):
            start = rung + 1
    dependable = LADDER[start] if start <= last else None
    return HeapSearch(LADDER[lowest], dependable, runs_on.cache_info().currsize)


def _lowest_rung(runs_on: Callable[[int], bool]) -> int | None:
    success = _FIRST
    while not runs_on(success):
        if success == _TOP:
            return None
        success += _RUNGS_AN_OCTAVE
    while (failure := success - _RUNGS_AN_OCTAVE) >= 0 and runs_on(failure):
        success = failure
    while success > 0 and success - failure > 1:
        middle = (failure + success) // 2
        failure, success = (failure, middle) if runs_on(middle) else (middle, success)
    rung = success
    while (rung := rung - 1) >= max(success - _CONFIRMING_RUNGS, 0):
        if runs_on(rung):
            success = rung
    return success
