"""Finds the outer frames that lie under nearly everything, and so tell a reader nothing."""

from bisect import bisect_left
from dataclasses import dataclass

from cheriscope.analysis.stack_table import PAST_SEPARATOR, StackTable
from cheriscope.model.profile import SEPARATOR

_NEARLY_ALL = 0.99
_FEWEST_FRAMES = 6
"""A shorter trunk is left as it is."""


@dataclass(frozen=True)
class Trunk:
    frames: list[str]

    @property
    def name(self) -> str:
        """That of the one frame which stands for them all."""
        return f"[{len(self.frames)} outer frames]"

    def hidden_in(self, table: StackTable) -> StackTable:
        prefix, short = SEPARATOR.join([*self.frames, ""]), self.name + SEPARATOR
        return table.rewritten(
            lambda stack: short + stack[len(prefix) :] if stack.startswith(prefix) else stack
        )


def trunk_of(table: StackTable) -> Trunk | None:
    """The callers of the last frame that holds nearly all of the main thread, on every side."""

    def under(frames: list[str]) -> list[int]:
        path = SEPARATOR.join(frames)
        first, end = (bisect_left(table.stacks, path + c) for c in (SEPARATOR, PAST_SEPARATOR))
        return [sums[end] - sums[first] for sums in table.running_sums]

    if not any(table.totals):
        return None
    sums = max(table.running_sums, key=lambda each: each[-1])
    middle = table.stacks[bisect_left(sums, (sums[-1] + 1) // 2) - 1].split(SEPARATOR)
    whole, depth = under(middle[:1]), 0
    while depth + 1 < len(middle) and all(
        cost >= _NEARLY_ALL * total
        for cost, total in zip(under(middle[: depth + 1]), whole, strict=True)
    ):
        depth += 1
    return Trunk(middle[: depth - 1]) if depth > _FEWEST_FRAMES else None
