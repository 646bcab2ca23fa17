"""A report's sections as one HTML page that needs no other file."""

from collections.abc import Sequence

from cheriscope.messages import printable
from cheriscope.render import tables
from cheriscope.render.sections import Picture, Section


def report_page(
    title: str, label: str, warnings: Sequence[str], sections: Sequence[Section]
) -> str:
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
    environment.filters |= {"table": tables.to_html, "printable": printable}
    template = environment.get_template("report_page.html")
    return template.render(title=title, label=label, warnings=warnings, sections=sections)
