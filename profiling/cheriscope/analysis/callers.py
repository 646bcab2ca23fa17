"""Finds the call path that accounts for most of a function's own cost, or of its change."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from cheriscope.model.profile import SEPARATOR, Count

_MOST_CALLERS = 2


def main_callers(
    functions: Collection[str], before: Mapping[str, Count], after: Mapping[str, Count]
) -> dict[str, tuple[str, ...]]:
    """Find each function's longest chain of callers that explains over half its self change.

    A chain lists the nearest caller first, and is empty where no caller explains that much.
    """
    changes = {name: defaultdict[tuple[str, ...], Count](int) for name in functions}
    for sign, stacks in ((-1, before), (1, after)):
        for stack, cost in stacks.items():
            leaf, *callers = stack.rsplit(SEPARATOR, _MOST_CALLERS + 1)[::-1][: _MOST_CALLERS + 1]
            if leaf in changes:
                for length in range(len(callers) + 1):
                    changes[leaf][tuple(callers[:length])] += sign * cost
    return {name: _dominant(chains) for name, chains in changes.items()}


def _dominant(chains: dict[tuple[str, ...], Count]) -> tuple[str, ...]:
    whole = chains[()]
    if not whole:
        return ()
    majorities = [chain for chain, change in chains.items() if change / whole > 0.5]
    return max(majorities, key=lambda chain: (len(chain), abs(chains[chain]), chain))
