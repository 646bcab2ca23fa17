"""A report's sections as one HTML page that needs no other file."""

from collections.abc import Mapping, Sequence

from cheriscope.messages import printable
from cheriscope.render import tables
from cheriscope.render.sections import Picture, Section


def report_page(
    title: str,
    label: str,
    warnings: Sequence[str],
    sections: Sequence[Section],
    drawn: Mapping[str, str | bytes],
) -> str:
    """`drawn` has each picture's SVG by its stem. A picture that is not there is left out."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.tests["picture"] = lambda block: isinstance(block, Picture)
    environment.filters |= {"table": tables.to_html, "printable": printable, "element": _element}
    template = environment.get_template("report_page.html")
    return template.render(
        title=title, label=label, warnings=warnings, sections=sections, drawn=drawn
    )


def _element(svg: str | bytes) -> str:
    """A picture as an element of the page. Charts come as whole files, and are made to shrink."""
    if isinstance(svg, str):
        return svg
    return '<svg style="max-width:100%;height:auto"' + svg.decode().partition("<svg")[2]
