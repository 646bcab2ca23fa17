"""Self and total cost by function. A function counts once in a stack, however often it recurs."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass

from cheriscope.analysis.stack_table import PAST_SEPARATOR, StackTable
from cheriscope.model.profile import SEPARATOR

_FEW_ROWS = 16

_Spans = dict[str, list[tuple[int, int]]]
_Endings = dict[frozenset[str], dict[str, list[int]]]


@dataclass(frozen=True)
class FunctionCost:
    own: list[int]
    total: list[int]
    """`own` and `total` each have one cost for each column of the table, in its units."""


def function_costs(table: StackTable) -> dict[str, FunctionCost]:
    spans, endings = _group_by_prefix(table.stacks)
    leaf_rows: dict[str, list[int]] = defaultdict(list)
    holding_rows: dict[str, list[int]] = defaultdict(list)
    for counted, rows_by_ending in endings.items():
        for ending, rows in rows_by_ending.items():
            names = ending.split(SEPARATOR)
            leaf_rows[names[-1]] += rows
            for name in set(names) - counted:
                holding_rows[name] += rows
    return {
        name: FunctionCost(
            own=[sum(map(column.__getitem__, leaf_rows[name])) for column in table.columns],
            total=[
                sum(map(column.__getitem__, holding_rows[name]))
                + sum(sums[last] - sums[first] for first, last in spans[name])
                for column, sums in zip(table.columns, table.running_sums, strict=True)
            ],
        )
        for name in sorted(holding_rows.keys() | spans.keys())
    }


def _group_by_prefix(stacks: list[str]) -> tuple[_Spans, _Endings]:
    """Divides the sorted stacks until few share a prefix, so that each prefix is split only once.

    Gives the ranges of rows that each function of a prefix covers, and the rows by what follows
    their prefix, under the functions already counted for them.
    """
    spans: _Spans = defaultdict(list)
    endings: _Endings = defaultdict(lambda: defaultdict(list))
    pending = [(0, len(stacks), 0, frozenset[str]())]
    while pending:
        first, last, offset, counted = pending.pop()
        if last - first <= _FEW_ROWS:
            rows_by_ending = endings[counted]
            for row in range(first, last):
                rows_by_ending[stacks[row][offset:]].append(row)
            continue
        middle = (first + last) // 2
        stop = stacks[middle].find(SEPARATOR, offset)
        if stop < 0:
            pending += (first, middle, offset, counted), (middle, last, offset, counted)
            continue
        prefix = stacks[middle][:stop]
        start = bisect_left(stacks, prefix + SEPARATOR, first, middle)
        end = bisect_left(stacks, prefix + PAST_SEPARATOR, middle, last)
        pending += (first, start, offset, counted), (end, last, offset, counted)
        if end - start > _FEW_ROWS:
            shared = _shared_callers(stacks[start][offset:], stacks[end - 1][offset:])
            offset += sum(map(len, shared)) + len(shared)
            if fresh := set(shared) - counted:
                counted |= fresh
                for name in fresh:
                    spans[name].append((start, end))
        pending.append((start, end, offset, counted))
    return spans, endings


def _shared_callers(one: str, other: str) -> list[str]:
    shared = []
    for name, twin in zip(one.split(SEPARATOR)[:-1], other.split(SEPARATOR)[:-1], strict=False):
        if name != twin:
            break
        shared.append(name)
    return shared
