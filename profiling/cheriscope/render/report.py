"""The one Report, and every form that it is shown or stored in."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from cheriscope.messages import printable
from cheriscope.model.source import Source
from cheriscope.render import tables
from cheriscope.render.opening import Opening
from cheriscope.render.report_page import report_page
from cheriscope.render.sections import Picture, Section
from cheriscope.render.tables import Column, Table

PAGE = "index.html"
VERBOSE, MARKDOWN, CSV, JSON = "verbose", "markdown", "csv", "json"
_SUFFIXES = {MARKDOWN: "md", CSV: "csv", JSON: "json"}


@dataclass(frozen=True)
class Report:
    title: str
    label: str
    """Where the figures come from."""
    sections: Sequence[Section]
    data: Mapping[str, Any]
    """The fields of the JSON, apart from `label` and `warnings`."""
    warnings: Sequence[str] = ()
    failures: Sequence[str] = ()
    """What went wrong in the run. A command that measured it then exits with status 1."""
    figures: Table | None = None
    """Every figure, for the CSV. A report that has them is stored as Markdown and PDF too."""
    appendix: Sequence[Section] = ()
    """Sections that only the page has."""
    attachments: Mapping[str, str] = field(default_factory=dict)
    """Other files to store beside the page, by name."""
    opening: Opening | None = None

    def naming(self, source: Source | None) -> "Report":
        """The same report, naming the user's changes that were measured, if there are any."""
        if source is None:
            return self
        data = {"source": asdict(source), **self.data}
        if self.opening is None or "sides" in data:  # A review names both its sources itself.
            return replace(self, data=data)
        opening = replace(self.opening, remarks=[f"source: {source}", *self.opening.remarks])
        figures = self.figures and replace(
            self.figures,
            columns=[*self.figures.columns, Column("source")],
            rows=[[*row, str(source)] for row in self.figures.rows],
        )
        return replace(self, opening=opening, data=data, figures=figures)

    def text(self, form: str) -> str:
        """The report as MARKDOWN, CSV or JSON, or else for the terminal, briefly unless VERBOSE."""
        opening = self.opening
        if form == JSON:
            said = {"verdict": opening.verdict, "remarks": opening.remarks} if opening else {}
            document = {"label": self.label, **said, **self.data, "warnings": self.warnings}
            return json.dumps(document, indent=2, allow_nan=False) + "\n"
        if form == CSV and self.figures:
            return tables.to_csv(self.figures)
        if form == MARKDOWN:
            return self._markdown()
        if opening and opening.table and form != VERBOSE:
            return opening.brief(opening.table)
        return self._verbose()

    def files(self, *, with_pictures: bool = True) -> dict[str, str | bytes]:
        """The page, the summaries and the pictures, by file name."""
        files: dict[str, str | bytes] = dict(self.attachments)
        sections = [*self.sections, *self.appendix]
        drawn: dict[str, str | bytes] = {}
        for block in (block for section in sections for block in section.blocks):
            if with_pictures and isinstance(block, Picture):
                own = block.draw(("svg", "pdf") if self.figures else ("svg",))
                files |= {f"{block.stem}.{suffix}": content for suffix, content in own.items()}
                drawn |= {block.stem: own["svg"]} if block.on_page else {}
        for form in _SUFFIXES if self.figures else [JSON]:
            files[f"summary.{_SUFFIXES[form]}"] = self.text(form)
        page = report_page(self.title, self.label, self.opening, self.warnings, sections, drawn)
        return files | {PAGE: page}

    def _with_opening(self) -> list[Section]:
        if self.opening is None:
            return [*self.sections]
        lines = [self.opening.verdict, *self.opening.sentences]
        return [Section("verdict", "Verdict", lines, lines), *self.sections]

    def _verbose(self) -> str:
        blocks = (block for section in self._with_opening() for block in section.summary)
        texts = [
            tables.wrap(block) + "\n" if isinstance(block, str) else tables.to_terminal(block)
            for block in blocks
        ]
        commands = dict.fromkeys(
            each.command for each in (self.opening.findings if self.opening else ())
        )
        return "\n".join([*texts, *(f"To try: {printable(each)}\n" for each in commands if each)])

    def _markdown(self) -> str:
        def paragraph(text: str) -> str:
            return tables.markdown_text(text) + "\n"

        texts = [paragraph(f"Warning: {warning}.") for warning in self.warnings]
        for section in self._with_opening():
            blocks = [block for block in section.blocks if isinstance(block, str | Table)]
            if blocks:
                texts += [f"## {paragraph(section.title)}"] if section.title else []
                texts += [
                    paragraph(b) if isinstance(b, str) else tables.to_markdown(b) for b in blocks
                ]
        return "\n".join(texts)
