"""Formats costs and their changes as text. web/figures.js formats them the same way."""

from cheriscope.analysis.diff import CostChange, ProfileDiff
from cheriscope.model.profile import Count

_DECIMALS = 4


def cost_text(cost: Count) -> str:
    if isinstance(cost, int):
        return f"{cost:,}"
    if abs(cost) < 1:
        return f"{cost:.6g}"
    return f"{cost:,.{_DECIMALS}f}".rstrip("0").removesuffix(".")


def signed_text(difference: Count) -> str:
    return ("+" if difference > 0 else "") + cost_text(difference)


def ratio_text(change: CostChange) -> str:
    """Format a change's ratio, with a third decimal where two would hide the change."""
    ratio = change.ratio
    if ratio is None:
        return "new" if change.after else "-"
    if not change.after:
        return "gone"
    if ratio < 0.1:
        return f"{ratio:.2g}x"
    return f"{ratio:,.{3 if 0 < abs(ratio - 1) < 0.01 else 2}f}x"


def change_text(change: CostChange) -> str:
    if not change.difference:
        return f"{cost_text(change.before)} → {cost_text(change.after)} (no change)"
    verdict = "" if change.significant else ", within noise"
    return (
        f"{cost_text(change.before)} → {cost_text(change.after)} "
        f"({signed_text(change.difference)}, {ratio_text(change)}{verdict})"
    )


def headline(comparison: ProfileDiff) -> str:
    """The totals, what they count and where they come from."""
    unit, event = comparison.unit, comparison.event
    counted = f"{unit} of {event}" if event and event != unit else unit
    origin = f" · {comparison.label}" if comparison.label else ""
    return f"Total {counted}: {change_text(comparison.total)}{origin}"
