"""Writes a laid-out graph as SVG: a static picture, then the viewer's data and script."""

import html
import json
import textwrap
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, partial
from itertools import count
from pathlib import Path

from cheriscope.analysis.call_tree import MOVED, CallTree
from cheriscope.analysis.trunk import Trunk
from cheriscope.messages import printable
from cheriscope.render import web
from cheriscope.render.flame.colours import BRIGHT_PAINTS, PAINTS
from cheriscope.render.flame.layout import GUTTER, PlacedFrame
from cheriscope.render.flame.options import FlameOptions
from cheriscope.render.flame.painters import LegendEntry, Painter

MARGIN = 12
ROW = 18
CHARACTER = 6.65
"""The width of a character of 11-pixel monospaced text, so that labels fit without measuring."""
PADDING = 4
NARROWEST_PIXELS = 0.5
"""Narrower frames are pooled until a zoom: they are hardly visible, and slow the browser."""

GEOMETRY = {
    "margin": MARGIN,
    "row": ROW,
    "character": CHARACTER,
    "padding": PADDING,
    "gutter": GUTTER,
    "narrowest": NARROWEST_PIXELS,
}

_LINE = 18
_SWATCH = 13
_CAPTION_CHARACTER = 7.0
_TITLE_CHARACTER = 11.0
_SHORTEST_LABEL = 3
_ASSETS = Path(__file__).parent
_escaped = partial(html.escape, quote=False)


@dataclass(frozen=True)
class FlameGraph:
    title: str
    captions: list[str | None]
    label: str | None
    event: str | None
    boxes: list[PlacedFrame]
    painter: Painter
    carried: CallTree
    carries_every_stack: bool
    """Whether `carried`, the embedded tree, is the whole profile and not just the drawn view."""
    trunk: Trunk | None
    """The outer frames that are hidden, if the embedded tree has them."""
    options: FlameOptions


def to_svg(picture: FlameGraph) -> str:
    options = picture.options
    names, rows = _flattened(picture.carried)
    trunk = numbered_trunk(picture.trunk, names)
    header, top = _header(picture, picture.painter.legend(names[1:]))
    depth = max(box.depth for box in picture.boxes)
    height = top + (depth + 1) * ROW + MARGIN
    data = {
        "title": printable(picture.title),
        "captions": [printable(caption) for caption in picture.captions if caption],
        "label": picture.label and printable(picture.label),
        "event": picture.event and printable(picture.event),
        "view": {
            "leaves": options.leaves,
            "fold": options.fold_recursion,
            "heaviest": options.heaviest_first,
            "widths": options.widths,
            "by": options.by,
            "theme": options.theme,
        },
        "geometry": GEOMETRY,
        "trunk": trunk,
        "minShare": options.min_share,
        "maxDepth": options.max_depth,
        "everyStack": picture.carries_every_stack,
        **picture.painter.for_viewer(names),
        "names": list(map(printable, names)),
        "frames": ",".join(rows),
    }
    data["unit"] = printable(str(data["unit"]))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" class="flame-graph {options.theme}" '
            f'width="{options.pixels}" height="{height}" viewBox="0 0 {options.pixels} {height}">',
            f"<style>{_escaped(style_sheet())}</style>",
            '<rect class="paper" width="100%" height="100%" fill="#fff"/>',
            '<g class="heading">',
            *header,
            '</g>\n<g class="frames">',
            *_frames(picture, top, depth),
            "</g>",
            f"<metadata>{_escaped(json.dumps(data, separators=(',', ':')))}</metadata>",
            f"<script><![CDATA[\n{web.script('viewer.js')}]]></script>\n</svg>\n",
        ]
    )


def numbered_trunk(trunk: Trunk | None, names: list[str]) -> list[int]:
    """The numbers of the trunk's stand-in, which is added to `names`, and then of its frames."""
    if trunk is None or not {*trunk.frames} <= {*names}:
        return []
    names.append(trunk.name)
    return [len(names) - 1, *(names.index(frame, 1) for frame in trunk.frames)]


def _text(text: str) -> str:
    return _escaped(text if text.isprintable() else printable(text))


def _fitted(text: str, columns: int) -> str:
    """`text` cut to fit, where a wide character takes two columns."""
    widths = [1 + (unicodedata.east_asian_width(character) in "WF") for character in text]
    if sum(widths) <= columns:
        return text
    kept = widths[: columns - 1]
    while sum(kept) >= columns:
        kept.pop()
    return text[: len(kept)] + "…"


def _header(picture: FlameGraph, legend: list[LegendEntry]) -> tuple[list[str], int]:
    """Return the SVG for the title, captions and legend, and the y at which they end."""
    room = picture.options.pixels - 2 * MARGIN
    parts, baseline = [], MARGIN
    for line in textwrap.wrap(printable(picture.title), int(room / _TITLE_CHARACTER)):
        baseline += 22
        parts.append(f'<text class="title" x="{MARGIN}" y="{baseline - 4}">{_text(line)}</text>')
    for caption in filter(None, picture.captions):
        for line in textwrap.wrap(printable(caption), int(room / _CAPTION_CHARACTER)):
            baseline += _LINE
            parts.append(f'<text x="{MARGIN}" y="{baseline - 2}">{_text(line)}</text>')
    left = float(room + MARGIN)
    for swatches, meaning in legend:
        advance = len(swatches) * _SWATCH + 5 + len(meaning) * _CAPTION_CHARACTER
        if left + advance > room + MARGIN:
            left, baseline = MARGIN, baseline + _LINE + 4
        for place, paint in enumerate(swatches):
            parts.append(
                f'<g class="{paint}"><rect x="{left + place * _SWATCH:g}" y="{baseline - 13}" '
                f'width="{_SWATCH}" height="{_SWATCH}" fill="{PAINTS[paint][0]}"/></g>'
            )
        start = left + len(swatches) * _SWATCH + 5
        parts.append(f'<text x="{start:g}" y="{baseline - 2}">{_text(meaning)}</text>')
        left += advance + 10
    return parts, baseline + MARGIN


def _frames(picture: FlameGraph, top: int, deepest: int) -> list[str]:
    room = picture.options.pixels - 2 * MARGIN
    describe, shown = picture.painter.describe, cache(_text)
    tops = [top + row * ROW for row in range(deepest + 1)]
    if not picture.options.leaves:
        tops.reverse()
    parts = []
    for box in picture.boxes:
        fill, underline, figures = describe(box.frame)
        x, y, width = MARGIN + box.left * room, tops[box.depth], box.width * room
        extras = ""
        columns = int((width - 1.5 * PADDING) / CHARACTER)
        if columns >= _SHORTEST_LABEL:
            label = _escaped(_fitted(printable(box.frame.name[: columns + 1]), columns))
            extras = f'<text x="{x + PADDING:.1f}" y="{y + 12}">{label}</text>'
        if width >= PADDING:
            extras += f'<path class="edge" d="M{x + width:.2f} {y}v{ROW - 1}"/>'
            if underline:
                line = f"M{x:.2f} {y + ROW - 2}h{width - 0.5:.2f}"
                extras += f'<path class="{underline}" d="{line}"/>'
        parts.append(
            f'<g class="{fill}"><title>{shown(box.frame.name)}{_figures(figures)}</title>'
            f'<rect x="{x:.2f}" y="{y}" width="{width:.2f}" height="{ROW - 1}" '
            f'fill="{PAINTS[fill][0]}"/>{extras}</g>'
        )
    return parts


@cache
def _figures(figures: str) -> str:
    return "\n".join(map(_text, figures.split("\n")))


def _flattened(tree: CallTree) -> tuple[list[str], list[str]]:
    """List the names, and each frame in preorder as "depth name self...". Pools negate the name."""
    numbers: dict[str, int] = defaultdict(count(1).__next__)
    rows, pending = [], [(child, 0) for child in reversed(tree.root.children)]
    while pending:
        frame, depth = pending.pop()
        while frame.children and frame.children[0].total is frame.total:  # Its only callee.
            rows.append(f"{depth} {numbers[frame.name]}")
            frame, depth = frame.children[0], depth + 1
        number = numbers[frame.name]
        if frame.is_pool:
            rows.append(f"{depth} {-number} {' '.join(map(str, frame.own))}")
        elif any(frame.own):
            rows.append(f"{depth} {number} {' '.join(map(str, frame.own[:MOVED]))}")
        else:
            rows.append(f"{depth} {number}")
        depth += 1
        for child in reversed(frame.children):
            pending.append((child, depth))
    return [tree.root.name, *numbers], rows


@cache
def style_sheet() -> str:
    """Build the style sheet. It has no CSS variables, which renderers outside browsers lack."""

    def themed(scope: str, theme: int) -> str:
        rules = [f"{scope} .{paint}{{fill:{both[theme]}}}" for paint, both in PAINTS.items()]
        # An underline is two shades deeper than the fill that it may lie on.
        for paint in PAINTS:
            if paint.startswith(("rise", "fall")):
                deeper = PAINTS.get(f"{paint[:-1]}{int(paint[-1]) + 2}", PAINTS[f"{paint[:-1]}6"])
                rules.append(f"{scope} path.{paint}{{stroke:{deeper[theme]}}}")
        sheet = (_ASSETS / ("light.css", "dark.css")[theme]).read_text("utf-8")
        return "".join(rules) + "\n" + sheet.replace(".flame-graph", scope)

    return (
        (_ASSETS / "flame.css").read_text("utf-8")
        + ",".join(f".flame-graph .frames g.{paint}>text" for paint in BRIGHT_PAINTS)
        + "{fill:#14181d}"
        + themed(".flame-graph", 0)
        + themed(".flame-graph.dark", 1)
        + f"@media (prefers-color-scheme: dark){{{themed('.flame-graph.auto', 1)}}}"
    )
