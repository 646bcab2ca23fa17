"""Merges stacks into a tree of frames, visiting only the frames that are kept."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import accumulate
from operator import add, sub

from cheriscope.analysis.stack_table import PAST_SEPARATOR, StackTable
from cheriscope.model.profile import SEPARATOR

ROOT = "all"
NARROW = "[narrow frames]"
DEEPER = "[deeper frames]"

Costs = tuple[int, ...]
"""A frame's costs in the table's units: one, or for a comparison BEFORE, AFTER and MOVED."""
BEFORE, AFTER, MOVED = range(3)
"""MOVED is the sum of each stack's absolute difference, so that rises and falls do not cancel."""


@dataclass(slots=True)
class TreeFrame:
    name: str
    total: Costs
    own: Costs
    children: list["TreeFrame"]
    """The callees in order of name, with any pool last."""
    is_pool: bool = False
    """Whether this frame stands in for frames that were left out, holding their cost as its own."""


@dataclass(frozen=True)
class CallTree:
    root: TreeFrame
    whole: bool
    """Whether no frame was left out."""


def build_tree(
    table: StackTable, *, min_share: float, max_depth: int, max_frames: int | None = None
) -> CallTree:
    """Build the call tree, pooling frames under `min_share` or past `max_depth` or `max_frames`."""
    stacks, sums = table.stacks, list(table.running_sums)
    if len(sums) > 1:
        sums.append(list(accumulate(map(abs, map(sub, *table.columns)), initial=0)))
    zero = (0,) * len(sums)
    floors = [(column, max(min_share * column[-1], 1)) for column in sums]
    root = TreeFrame(ROOT, tuple(column[-1] for column in sums), zero, [])
    whole, frames = True, 0
    pending = [(root, 0, len(stacks), 0, 0)] if any(root.total) else []
    while pending:
        parent, first, last, offset, depth = pending.pop()
        # Most frames hand all their cost to one callee, and need neither a search nor a sum.
        while parent.own is zero and depth < max_depth:
            call = stacks[first][offset : stacks[first].find(SEPARATOR, offset) + 1]
            if not (call and stacks[last - 1].startswith(call, offset)):
                break
            callee = TreeFrame(call[:-1], parent.total, zero, [])
            parent.children.append(callee)
            parent, offset, depth, frames = callee, offset + len(call), depth + 1, frames + 1
        if depth == max_depth or (max_frames is not None and frames > max_frames):
            whole &= not _pool_the_rest(parent, DEEPER)
            continue
        pooled = False
        for name, (own_start, own_end, start, end) in _callees(stacks, first, last, offset):
            for column, floor in floors:
                if column[end] - column[start] + column[own_end] - column[own_start] >= floor:
                    break
            else:
                pooled = True
                continue
            own = zero
            total = tuple([column[end] - column[start] for column in sums])
            if own_end:
                own = tuple([column[own_end] - column[own_start] for column in sums])
                total = tuple(map(add, total, own))
            frame = TreeFrame(name, total, own, [])
            parent.children.append(frame)
            if end > start:
                pending.append((frame, start, end, offset + len(name) + 1, depth + 1))
        frames += len(parent.children)
        if pooled:
            whole &= not _pool_the_rest(parent, NARROW)
    return CallTree(root, whole)


def _callees(
    stacks: list[str], row: int, last: int, offset: int
) -> list[tuple[str, tuple[int, int, int, int]]]:
    """Each name at `offset` in these rows, with the rows that end in it and the rows under it.

    The two ranges need not touch: `f.cold` sorts between `f` and `f;g`.
    """
    found: dict[str, tuple[int, int, int, int]] = {}
    while row < last:
        stack = stacks[row]
        stop = stack.find(SEPARATOR, offset)
        if stop < 0:
            found[stack[offset:]] = (row, row + 1, 0, 0)
            row += 1
            continue
        name, bound = stack[offset:stop], stack[:stop] + PAST_SEPARATOR
        end = last if stacks[last - 1] < bound else bisect_left(stacks, bound, row + 1, last - 1)
        own = found.get(name)
        found[name] = (own[0], own[1], row, end) if own else (0, 0, row, end)
        row = end
    return sorted(found.items())


def _pool_the_rest(parent: TreeFrame, name: str) -> bool:
    kept = map(sum, zip(parent.own, *(child.total for child in parent.children), strict=True))
    rest = tuple(map(sub, parent.total, kept))
    if any(rest):
        parent.children.append(TreeFrame(name, rest, rest, [], is_pool=True))
    return any(rest)
