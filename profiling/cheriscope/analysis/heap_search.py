"""The search for the smallest heap in which a workload runs.

A larger heap can fail where a smaller one ran, since objects fall differently in it. So bisection
only proposes a size, and some larger ones must run too. The answer lies above every failure seen.
"""

from collections.abc import Callable
from dataclasses import dataclass

_RUNGS_AN_OCTAVE = 64
_FIRST = 6 * _RUNGS_AN_OCTAVE
_CONFIRMATIONS = (1, 2, 4, 8, 16)

LADDER = tuple(
    round(2 ** (10 + rung / _RUNGS_AN_OCTAVE)) for rung in range(20 * _RUNGS_AN_OCTAVE + 1)
)
"""The sizes that may be tried, in bytes: 1 KiB to 1 GiB. Every build is tried on the same ones."""

METHOD = (
    "The smallest heap is found natively, among sizes 1.1% apart: by doubling or halving from"
    " 64 KiB, then by bisection. A larger heap can fail where a smaller one ran, so the sizes 1, 2,"
    " 4, 8 and 16 steps above must run too, or the search goes on above the failure. To run is to"
    " start, compile and end with the right answer."
)


@dataclass(frozen=True)
class SmallestHeap:
    size: int | None
    """None if the workload does not run in the largest either."""
    lowest_success: int | None
    """Below `size` where success was seen not to be monotonic."""
    tried: int


def search(runs_in: Callable[[int], bool]) -> SmallestHeap:
    """`runs_in` is asked about each size once at most."""
    ran: dict[int, bool] = {}
    while (rung := _next_rung(ran)) is not None:
        ran[rung] = runs_in(LADDER[rung])
    _, lowest = _bracket(ran)
    successes = (LADDER[rung] for rung, success in ran.items() if success)
    size = None if lowest is None else LADDER[lowest]
    return SmallestHeap(size, min(successes, default=None), len(ran))


def _bracket(ran: dict[int, bool]) -> tuple[int, int | None]:
    """The highest failure, and the lowest success above it."""
    failure = max((rung for rung, success in ran.items() if not success), default=-1)
    return failure, min((rung for rung in ran if rung > failure), default=None)


def _next_rung(ran: dict[int, bool]) -> int | None:
    failure, success = _bracket(ran)
    top = len(LADDER) - 1
    if not ran:
        return _FIRST
    if success is None:
        return min(failure + _RUNGS_AN_OCTAVE, top) if failure < top else None
    if success - failure > 1:
        return max(success - _RUNGS_AN_OCTAVE, 0) if failure < 0 else (failure + success) // 2
    wanted = (success + offset for offset in _CONFIRMATIONS)
    return next((rung for rung in wanted if rung <= top and rung not in ran), None)
