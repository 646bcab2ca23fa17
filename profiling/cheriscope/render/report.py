"""The one Report, and every form that it is shown or stored in."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from cheriscope.model.source import Source
from cheriscope.render import tables
from cheriscope.render.report_page import report_page
from cheriscope.render.sections import Picture, Section
from cheriscope.render.tables import Column, Table

PAGE = "index.html"
MARKDOWN, CSV, JSON = "markdown", "csv", "json"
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
    verdict: Sequence[str] = ()
    """The conclusion, then any remarks on it, each without a full stop. They come first."""

    def naming(self, source: Source | None) -> "Report":
        """The same report, opening with the user's changes that were measured, if there are any."""
        if source is None:
            return self
        if self.verdict:  # Nothing goes above one, and its report names its sources itself.
            return replace(self, data={"source": asdict(source), **self.data})
        text = [f"Source: {source}."]
        sections = [Section("source", "Source", text, text), *self.sections]
        figures = self.figures and replace(
            self.figures,
            columns=[*self.figures.columns, Column("source")],
            rows=[[*row, str(source)] for row in self.figures.rows],
        )
        data = {"source": asdict(source), **self.data}
        return replace(self, sections=sections, data=data, figures=figures)

    def text(self, form: str) -> str:
        """The report as MARKDOWN, CSV or JSON, or else for the terminal."""
        if form == JSON:
            said = {"verdict": self.verdict[0], "remarks": self.verdict[1:]} if self.verdict else {}
            document = {"label": self.label, **said, **self.data, "warnings": self.warnings}
            return json.dumps(document, indent=2, allow_nan=False) + "\n"
        if form == CSV and self.figures:
            return tables.to_csv(self.figures)
        return self._markdown() if form == MARKDOWN else self._terminal()

    def files(self, *, with_pictures: bool = True) -> dict[str, str | bytes]:
        """The page, the summaries and the pictures, by file name."""
        files: dict[str, str | bytes] = dict(self.attachments)
        sections, drawn = [*self._opening(), *self.sections, *self.appendix], {}
        for block in (block for section in sections for block in section.blocks):
            if with_pictures and isinstance(block, Picture):
                own = block.draw(("svg", "pdf") if self.figures else ("svg",))
                files |= {f"{block.stem}.{suffix}": content for suffix, content in own.items()}
                drawn[block.stem] = own["svg"]
        for form in _SUFFIXES if self.figures else [JSON]:
            files[f"summary.{_SUFFIXES[form]}"] = self.text(form)
        return files | {PAGE: report_page(self.title, self.label, self.warnings, sections, drawn)}

    def _opening(self) -> list[Section]:
        if not self.verdict:
            return []
        remarks = [f"{tables.capitalised(each)}." for each in self.verdict[1:]]
        lines = [self.verdict[0], *remarks]
        return [Section("verdict", "Verdict", lines, lines)]

    def _terminal(self) -> str:
        blocks = (block for each in [*self._opening(), *self.sections] for block in each.summary)
        return "\n".join(
            tables.wrap(block) + "\n" if isinstance(block, str) else tables.to_terminal(block)
            for block in blocks
        )

    def _markdown(self) -> str:
        def paragraph(text: str) -> str:
            return tables.markdown_text(text) + "\n"

        texts = [paragraph(f"Warning: {warning}.") for warning in self.warnings]
        for section in [*self._opening(), *self.sections]:
            if section.blocks and all(isinstance(block, Picture) for block in section.blocks):
                continue
            texts += [f"## {paragraph(section.title)}"] if section.title else []
            texts += [
                paragraph(block) if isinstance(block, str) else tables.to_markdown(block)
                for block in section.blocks
                if not isinstance(block, Picture)
            ]
        return "\n".join(texts)
