"""Computes each frame's position and width. web/frames.js follows the same rules."""

from dataclasses import dataclass

from cheriscope.analysis.call_tree import AFTER, BEFORE, DEEPER, MOVED, NARROW, TreeFrame

WIDTH_COLUMNS = {"after": AFTER, "before": BEFORE, "difference": MOVED}
ABSENT_NAMES = {AFTER: "[vanished]", BEFORE: "[new]"}
"""The name of the root over frames that would have no width, by the column that sets widths."""
GUTTER = 0.01
"""The gap between the main graph and those frames, as a share of the whole width."""

Tower = tuple[TreeFrame, int]
"""A root frame, and the column of costs that sets the widths above it."""


@dataclass(slots=True)
class PlacedFrame:
    frame: TreeFrame
    depth: int
    left: float
    width: float
    """`left` and `width` are shares of the graph's width."""


def absent_frames(root: TreeFrame, column: int) -> TreeFrame | None:
    """The outermost frames that cost nothing on this side, gathered under a root of their own.

    They are drawn beside the graph, to its scale. In place they would widen their callers.
    """
    found, pending = [], [root]
    while pending:
        frame = pending.pop()
        if frame.total[column]:
            pending += reversed(frame.children)
        else:
            found.append(frame)
    if not found:
        return None
    found.sort(key=lambda frame: (frame.is_pool, frame.name))
    total = tuple(map(sum, zip(*(frame.total for frame in found), strict=True)))
    return TreeFrame(ABSENT_NAMES[column], total, (0,) * len(total), found, is_pool=True)


def lay_out(
    towers: list[Tower], *, min_share: float, max_depth: int, heaviest_first: bool
) -> list[PlacedFrame]:
    extent = sum(root.total[column] for root, column in towers)
    if not extent:
        return [PlacedFrame(towers[0][0], 0, 0.0, 1.0)]
    scale = (1 - GUTTER * (len(towers) - 1)) / extent
    floor = max(min_share * extent, 1)
    boxes, edge = [], 0.0
    for root, column in towers:
        pending = [PlacedFrame(root, 0, edge, root.total[column] * scale)]
        edge += pending[0].width + GUTTER
        while pending:
            box = pending.pop()
            boxes.append(box)
            children, left, depth = box.frame.children, box.left, box.depth + 1
            if not children:
                continue
            if children[0].total is box.frame.total and depth <= max_depth:  # The only callee.
                pending.append(PlacedFrame(children[0], depth, left, box.width))
                continue
            row = []
            for child in _visible_children(
                box.frame, column, floor, depth > max_depth, heaviest_first
            ):
                row.append(PlacedFrame(child, depth, left, child.total[column] * scale))
                left += row[-1].width
            pending += reversed(row)
    return boxes


def _visible_children(
    parent: TreeFrame, column: int, floor: float, too_deep: bool, by_cost: bool
) -> list[TreeFrame]:
    """The callees wide enough to draw, then a pool of the rest: a gap would mean self cost."""
    wide, rest = [], []
    for child in parent.children:
        if child.total[column] >= floor and not (too_deep or child.is_pool):
            wide.append(child)
        elif child.total[column]:
            rest.append(child)
    if by_cost:
        wide.sort(key=lambda child: -child.total[column])
    if rest and sum([child.total[column] for child in rest]) >= floor:
        total = tuple(map(sum, zip(*(child.total for child in rest), strict=True)))
        wide.append(TreeFrame(DEEPER if too_deep else NARROW, total, total, [], is_pool=True))
    return wide
