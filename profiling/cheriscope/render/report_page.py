"""A report as one HTML page that needs no other file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from cheriscope.messages import printable
from cheriscope.render import tables, web
from cheriscope.render.flame.svg import style_sheet
from cheriscope.render.glossary import Glossary, with_code
from cheriscope.render.opening import Opening
from cheriscope.render.sections import Block, Explorer, Picture, Section

_SHORTEST_CAVEAT = 60
# The neutral colours of a chart, and those of the page's theme that take their place.
_THEMED = {"#ffffff": "page", "#000000": "text", "#444444": "faint", "#dddddd": "rule"}
_NEUTRAL_IN_STYLE = re.compile(rf'(?:(?<=fill: )|(?<=stroke: ))(?:{"|".join(_THEMED)})(?=[;"])')


def report_page(
    title: str,
    label: str,
    opening: Opening | None,
    warnings: Sequence[str],
    sections: Sequence[Section],
    drawn: Mapping[str, str | bytes],
) -> str:
    """`drawn` has each picture's SVG by its stem. A picture that is not there is left out."""
    from jinja2 import Environment, StrictUndefined
    from markupsafe import Markup

    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    glossary = Glossary()
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.tests["picture"] = lambda block: isinstance(block, Picture)
    environment.tests["explorer"] = lambda block: isinstance(block, Explorer)
    environment.filters |= {
        "table": tables.to_html,
        "printable": printable,
        "element": _element,
        "anchor": lambda topic: "topic-" + re.sub(r"\W+", "-", topic.lower()),
        "prose": lambda text: Markup(glossary.prose(text)),
        "with_code": lambda text: Markup(with_code(text)),
    }
    return environment.from_string(web.asset("page.html")).render(
        title=title,
        label=label,
        opening=opening,
        warnings=warnings,
        topics=_topics(sections),
        drawn=drawn,
        glossary=glossary,
        style=web.asset("page.css"),
        graph_style=style_sheet(),
        script=web.script("page.js"),
    )


def _topics(sections: Sequence[Section]) -> dict[str, list[Section]]:
    """The sections by topic, with each long sentence or note only where it first stands."""
    said: set[str] = set()

    def is_news(text: str) -> bool:
        is_repeat = text in said and len(text) >= _SHORTEST_CAVEAT
        said.add(text)
        return not is_repeat

    def without_old_notes(block: Block) -> Block:
        if isinstance(block, tables.Table):
            return replace(block, notes=list(filter(is_news, block.notes)))
        return block

    topics: dict[str, list[Section]] = {}
    for section in sections:
        kept = (b for b in section.blocks if not isinstance(b, str) or is_news(b))
        if blocks := list(map(without_old_notes, kept)):
            topic = section.topic or section.title
            topics.setdefault(topic, []).append(replace(section, blocks=blocks))
    return topics


def _element(svg: str | bytes) -> str:
    """A picture as an element of the page. Charts come as whole files, drawn for white paper."""
    if isinstance(svg, str):
        return svg
    chart = '<svg class="chart"' + svg.decode().partition("<svg")[2]
    return _NEUTRAL_IN_STYLE.sub(lambda colour: f"var(--{_THEMED[colour[0]]})", chart)
