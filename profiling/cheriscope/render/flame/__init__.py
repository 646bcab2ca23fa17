"""Flame graphs, plain and differential, each one self-contained SVG.

The text returned can be saved as a file, or pasted as it is into HTML beside any number of others.
"""

import html

from cheriscope.analysis.call_tree import AFTER, BEFORE, CallTree, build_tree
from cheriscope.analysis.diff import ProfileDiff, unit_of
from cheriscope.analysis.stack_rewrites import from_leaf, recursion_folder
from cheriscope.analysis.stack_table import StackTable, tabulate
from cheriscope.analysis.trunk import Trunk, trunk_of
from cheriscope.messages import printable
from cheriscope.model.profile import Profile
from cheriscope.render.costs import cost_text, headline, ratio_text, signed_text
from cheriscope.render.flame import layout
from cheriscope.render.flame.options import FlameOptions
from cheriscope.render.flame.painters import DifferencePainter, ProfilePainter
from cheriscope.render.flame.svg import MARGIN, NARROWEST_PIXELS, FlameGraph, to_svg

__all__ = ["FlameOptions", "as_page", "draw_comparison", "draw_profile"]

# Within these limits the SVG embeds every stack, so that its viewer can regroup them.
MAX_CARRIED_STACKS = 50_000
MAX_CARRIED_FRAMES = 250_000
MAX_CARRIED_DEPTH = 2000

_CAPTION_FUNCTIONS = 3
_CAPTION_NAME_LENGTH = 80
_DEFAULTS = FlameOptions()


def draw_profile(
    profile: Profile, options: FlameOptions = _DEFAULTS, *, unit: str | None = None
) -> str:
    """Draw one profile as SVG. `unit` overrides the name of what it counts."""
    table = tabulate(profile.stacks)
    trunk = trunk_of(table)
    drawn, carried, is_everything = _trees(table, trunk, options)
    unit = unit or unit_of(profile)
    total = f"{cost_text(table.cost(table.totals[0]))} {unit}"
    if profile.event and profile.event != unit:
        total += f" of {profile.event}"
    if profile.period and not profile.exact:
        total += f", one for every {cost_text(profile.period)}"
    exactness = "counted exactly" if profile.exact else None
    summary = " · ".join(filter(None, (total, exactness, profile.label)))
    return to_svg(
        FlameGraph(
            title=options.title or "Flame graph",
            captions=[options.subtitle, summary],
            label=profile.label,
            event=profile.event,
            boxes=_boxes([(drawn.root, 0)], options),
            painter=ProfilePainter(table, unit, options),
            carried=carried,
            carries_every_stack=is_everything,
            trunk=trunk if is_everything else None,
            options=options,
        )
    )


def draw_comparison(comparison: ProfileDiff, options: FlameOptions = _DEFAULTS) -> str:
    trunk = trunk_of(comparison.table)
    drawn, carried, is_everything = _trees(comparison.table, trunk, options)
    column = layout.WIDTH_COLUMNS[options.widths]
    towers = [(drawn.root, column)]
    if column in layout.ABSENT_NAMES and (absent := layout.absent_frames(drawn.root, column)):
        towers.append((absent, BEFORE if column == AFTER else AFTER))
    return to_svg(
        FlameGraph(
            title=options.title or " → ".join(comparison.names),
            captions=[
                options.subtitle,
                headline(comparison),
                _largest_changes(comparison),
                *comparison.notes,
                *(f"Warning: {warning}" for warning in comparison.warnings),
            ],
            label=comparison.label,
            event=comparison.event,
            boxes=_boxes(towers, options),
            painter=DifferencePainter(comparison, drawn.root, options),
            carried=carried,
            carries_every_stack=is_everything,
            trunk=trunk if is_everything else None,
            options=options,
        )
    )


def as_page(svg: str, title: str) -> str:
    """An HTML file that holds only this graph."""
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width">\n'
        '<meta name="color-scheme" content="light dark">\n'
        f"<title>{html.escape(printable(title))}</title>\n"
        f'<body style="margin:0">\n{svg}</body>\n</html>\n'
    )


def _trees(
    table: StackTable, trunk: Trunk | None, options: FlameOptions
) -> tuple[CallTree, CallTree, bool]:
    """Build the tree to draw and the tree to embed, and say whether the latter is complete."""
    depth = max(options.max_depth, MAX_CARRIED_DEPTH)
    view = trunk.hidden_in(table) if trunk else table
    view = view.rewritten(recursion_folder()) if options.fold_recursion else view
    view = view.rewritten(from_leaf) if options.leaves else view
    everything = None
    if len(table.stacks) <= MAX_CARRIED_STACKS or not options.min_share:
        most = MAX_CARRIED_FRAMES if options.min_share else None
        everything = build_tree(table, min_share=0, max_depth=depth, max_frames=most)
        if everything.whole and view is table:
            return everything, everything, True
    drawn = build_tree(view, min_share=options.min_share, max_depth=depth)
    return (drawn, everything, True) if everything and everything.whole else (drawn, drawn, False)


def _boxes(towers: list[layout.Tower], options: FlameOptions) -> list[layout.PlacedFrame]:
    visible = NARROWEST_PIXELS / (options.pixels - 2 * MARGIN)
    return layout.lay_out(
        towers,
        min_share=max(options.min_share, visible) if options.min_share else 0,
        max_depth=options.max_depth,
        heaviest_first=options.heaviest_first,
    )


def _largest_changes(comparison: ProfileDiff) -> str | None:
    """A caption of the largest self changes, which may be within noise in each single frame."""
    changes = [
        f"{f.name[:_CAPTION_NAME_LENGTH]} {signed_text(f.own.difference)} ({ratio_text(f.own)})"
        for f in comparison.ranked()[:_CAPTION_FUNCTIONS]
        if f.own.significant
    ]
    return f"Self cost over all callers: {' · '.join(changes)}" if changes else None
