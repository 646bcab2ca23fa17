"""Reads a flame graph back as a viewer would: by where its boxes stand."""

import re
from dataclasses import dataclass
from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"
GRAPH_PIXELS = 1176

_LIVE_BOXES = """root => [...root.querySelectorAll(".frames g")].map(g => [
    g.getAttribute("aria-label"), g.getAttribute("class"),
    g.querySelector("path:not(.edge)")?.getAttribute("class") ?? null,
    ...["x", "y", "width"].map(key => Number(g.querySelector("rect").getAttribute(key))),
    g.querySelector("text")?.textContent ?? null])"""


@dataclass
class Box:
    tooltip: str
    paint: str
    underline: str | None
    x: float
    y: float
    width: float
    label: str | None

    @property
    def name(self):
        return self.tooltip.split("\n")[0] if "\n" in self.tooltip else self.tooltip.rsplit(" (")[0]

    @property
    def count(self):
        return float(re.search(r" \(([\d,.]+) [^(]*$", self.tooltip)[1].replace(",", ""))

    @property
    def colour(self):
        """rise, fall, same, pool or a category, without its shade."""
        return self.paint.split()[0].rstrip("0123456789")


def drawn_boxes(svg):
    """The boxes that a viewer without scripts shows."""
    boxes = []
    for group in ElementTree.fromstring(svg).find(f"{SVG}g[@class='frames']"):
        rect = group.find(f"{SVG}rect")
        lines = [path.get("class") for path in group.iter(f"{SVG}path")]
        boxes.append(
            Box(
                group.findtext(f"{SVG}title"),
                group.get("class"),
                next((line for line in lines if line != "edge"), None),
                *(float(rect.get(key)) for key in ("x", "y", "width")),
                group.findtext(f"{SVG}text"),
            )
        )
    return boxes


def live_boxes(graph):
    """The boxes now shown by the graph that a Playwright locator points at."""
    return [Box(*fields) for fields in graph.evaluate(_LIVE_BOXES)]


def by_path(boxes):
    """Boxes by the names under them: "main;f". The root is "all", and is left out of paths."""
    rows = sorted({box.y for box in boxes}, key=lambda y: abs(y - boxes[0].y))
    found, below = {}, []
    for y in rows:
        row = []
        for box in (box for box in boxes if box.y == y):
            path = box.name
            if below:
                middle = box.x + box.width / 2
                ((caller, base),) = [(p, b) for p, b in below if b.x < middle < b.x + b.width]
                assert base.x - 0.02 <= box.x <= base.x + base.width - box.width + 0.02
                path = box.name if caller == "all" else f"{caller};{box.name}"
            assert path not in found, f"{path} is drawn twice"
            found[path] = box
            row.append((path, box))
        below = row
    return found


def heading(svg):
    texts = ElementTree.fromstring(svg).find(f"{SVG}g[@class='heading']").iter(f"{SVG}text")
    return " ".join(text.text for text in texts)
