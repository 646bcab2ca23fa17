"""The colour and the tooltip of each frame, and the legend that explains them."""

import math
from functools import cache
from typing import Any, Protocol

from cheriscope.analysis.call_tree import AFTER, BEFORE, MOVED, TreeFrame
from cheriscope.analysis.diff import ProfileDiff
from cheriscope.analysis.sampling_noise import NoiseTest
from cheriscope.analysis.stack_table import StackTable
from cheriscope.render.costs import change_text, cost_text
from cheriscope.render.flame.colours import CATEGORIES, NEUTRAL, POOL, STEPS, category_of, paint_of
from cheriscope.render.flame.options import FlameOptions

FULL_COLOUR_FLOOR = 100
"""The deepest shade needs a change of at least 1/this of the total, so small ones stay pale."""

LegendEntry = tuple[list[str], str]
"""The CSS classes of some swatches, and the text beside them."""


class Painter(Protocol):
    def describe(self, frame: TreeFrame) -> tuple[str, str | None, str]:
        """Return the frame's fill, its underline, and the tooltip text that follows its name."""

    def legend(self, names: list[str]) -> list[LegendEntry]: ...

    def for_viewer(self, names: list[str]) -> dict[str, Any]:
        """Return the data that the viewer's script needs to paint frames in the same way."""


class ProfilePainter:
    def __init__(self, table: StackTable, unit: str, options: FlameOptions) -> None:
        self._table, self._unit, self._leaves = table, unit, options.leaves
        self._paint_of, self._figures = cache(paint_of), cache(self._figures_text)

    def describe(self, frame: TreeFrame) -> tuple[str, str | None, str]:
        own = None if self._leaves or frame.is_pool else frame.own[0]
        fill = POOL if frame.is_pool else self._paint_of(frame.name)
        return fill, None, self._figures(frame.total[0], own)

    def legend(self, names: list[str]) -> list[LegendEntry]:
        present = set(map(category_of, names))
        entries = [([f"{kind.key}2"], kind.legend) for kind in CATEGORIES if kind in present]
        return entries if present != {CATEGORIES[-1]} else []

    def for_viewer(self, names: list[str]) -> dict[str, Any]:
        return {
            "unit": self._unit,
            "divisor": str(self._table.divisor),
            "paints": list(map(self._paint_of, names)),
            "legend": self.legend(names),
        }

    def _figures_text(self, total: int, own: int | None) -> str:
        cost, share = self._table.cost, total / (self._table.totals[0] or 1)
        itself = "" if own is None else f"; self {cost_text(cost(own))}"
        return f" ({cost_text(cost(total))} {self._unit}, {share:.2%}{itself})"


class DifferencePainter:
    def __init__(self, comparison: ProfileDiff, root: TreeFrame, options: FlameOptions) -> None:
        self._comparison, self._options = comparison, options
        # From the leaves, a frame's whole width is self cost: that of the frame in the top row.
        self._by = "total" if options.leaves else options.by
        self._peaks = _peaks(root)
        self._judge = cache(self._judge_change)

    def describe(self, frame: TreeFrame) -> tuple[str, str | None, str]:
        if frame.is_pool:  # Pooled frames were picked by cost, which would bias a noise test.
            total = change_text(self._comparison.change(*frame.total, noise=None))
            return POOL, None, f"\n{'self' if self._options.leaves else 'total'}: {total}"
        total_paint, total = self._judge(frame.total[BEFORE], frame.total[AFTER], "total")
        if self._options.leaves:
            return total_paint, None, f"\nself: {total}"
        own_paint, own = self._judge(frame.own[BEFORE], frame.own[AFTER], "self")
        figures = f"\ntotal: {total}\nself: {own}"
        if self._by == "total":
            return total_paint, None, figures
        return own_paint, None if total_paint == NEUTRAL else total_paint, figures

    def legend(self, names: list[str]) -> list[LegendEntry]:
        peak = cost_text(self._comparison.table.cost(self._peaks[self._by]))
        steps = range(1, STEPS + 1)
        colours = (
            "Fill: self cost. Underline: total." if self._by == "self" else "Fill: total cost."
        )
        if self._options.leaves:
            colours = "Fill: the top row's self cost, by caller."
        return [
            ([f"fall{step}" for step in reversed(steps)], f"saving, to -{peak}"),
            ([NEUTRAL], "within noise" if self._comparison.grains else "no change"),
            ([f"rise{step}" for step in steps], f"overhead, to +{peak}"),
            ([], f"{colours} Width: {self._options.widths}."),
        ]

    def for_viewer(self, names: list[str]) -> dict[str, Any]:
        return {
            "unit": self._comparison.unit,
            "divisor": str(self._comparison.table.divisor),
            "difference": difference_settings(self._comparison.frame_noise),
        }

    def _judge_change(self, before: int, after: int, basis: str) -> tuple[str, str]:
        change = self._comparison.change(before, after, noise=self._comparison.frame_noise)
        if not change.significant:
            return NEUTRAL, change_text(change)
        step = math.ceil(STEPS * math.sqrt(min(abs(after - before) / self._peaks[basis], 1)))
        return f"{'rise' if after > before else 'fall'}{step}", change_text(change)


def difference_settings(noise: NoiseTest | None) -> dict[str, Any]:
    """What the viewer's script needs to colour a difference."""
    return {
        "noise": noise and {"grains": noise.grains, "limit": noise.limit},
        "steps": STEPS,
        "fullColourFloor": FULL_COLOUR_FLOOR,
    }


def _peaks(root: TreeFrame) -> dict[str, int]:
    """The differences that get the deepest shade."""
    floor = max(max(root.total[:MOVED]) // FULL_COLOUR_FLOOR, 1)
    peaks, pending = {"self": floor, "total": floor}, [root]
    while pending:
        frame = pending.pop()
        if frame.total[MOVED] > floor and not frame.is_pool:
            for basis, costs in (("self", frame.own), ("total", frame.total)):
                peaks[basis] = max(peaks[basis], abs(costs[AFTER] - costs[BEFORE]))
            pending += frame.children
    return peaks
