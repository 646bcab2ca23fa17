"""Self and total cost by function. A function counts once in a stack, however often it recurs."""

from collections import defaultdict
from dataclasses import dataclass

from cheriscope.analysis.stack_table import StackTable
from cheriscope.model.profile import SEPARATOR

_FEW_ROWS = 12


@dataclass(frozen=True)
class FunctionCost:
    own: list[int]
    total: list[int]
    """One for each column of the table, in its units."""


def function_costs(table: StackTable) -> dict[str, FunctionCost]:
    """Halves the sorted stacks again and again, so that a shared prefix is split only once."""
    stacks = table.stacks
    ending: dict[str, list[int]] = defaultdict(list)
    holding: dict[str, list[int]] = defaultdict(list)
    spans: dict[str, list[tuple[int, int]]] = defaultdict(list)
    pending = [(0, len(stacks), 0, set[str]())] if stacks else []
    while pending:
        first, last, offset, counted = pending.pop()
        shared = _shared_callers(stacks[first][offset:], stacks[last - 1][offset:])
        if shared:
            offset += sum(map(len, shared)) + len(shared)
            fresh = set(shared) - counted
            counted = counted | fresh
            for name in fresh:
                spans[name].append((first, last))
        if last - first > _FEW_ROWS:
            middle = (first + last) // 2
            pending += (first, middle, offset, counted), (middle, last, offset, counted)
            continue
        for row in range(first, last):
            names = stacks[row][offset:].split(SEPARATOR)
            ending[names[-1]].append(row)
            for name in set(names) - counted:
                holding[name].append(row)
    return {
        name: FunctionCost(
            own=[sum(map(column.__getitem__, ending[name])) for column in table.columns],
            total=[
                sum(map(column.__getitem__, holding[name]))
                + sum(sums[last] - sums[first] for first, last in spans[name])
                for column, sums in zip(table.columns, table.running_sums, strict=True)
            ],
        )
        for name in sorted(holding.keys() | spans.keys())
    }


def _shared_callers(one: str, other: str) -> list[str]:
    shared = []
    for name, twin in zip(one.split(SEPARATOR)[:-1], other.split(SEPARATOR)[:-1], strict=False):
        if name != twin:
            break
        shared.append(name)
    return shared
