"""What a report says first, and all that the terminal gets unless more is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cheriscope.messages import printable
from cheriscope.render import tables
from cheriscope.render.tables import Table

MOST_LINES = 24
"""With the line that names the page, that makes 25."""

_MOST_REMARK_LINES = 5
_FEWEST_TABLE_LINES = 8
_LAST_ROWS = 3
"""A shortened table keeps these, since any means stand there."""


@dataclass(frozen=True)
class Finding:
    text: str
    """A cause and its remedy, in a sentence or two."""
    command: str = ""
    """Tries the remedy."""


@dataclass(frozen=True)
class Opening:
    verdict: str
    """The conclusion. Like each remark, it has no full stop."""
    remarks: Sequence[str] = ()
    """The gravest first."""
    findings: Sequence[Finding] = ()
    table: Table | None = None
    """The one table. Without it, the terminal always gets the whole report."""
    standing: str = ""
    """What the figures are."""

    @property
    def sentences(self) -> list[str]:
        return [f"{tables.capitalised(each)}." for each in self.remarks]

    def brief(self, table: Table) -> str:
        """The verdict, as many findings and rows as there is room for, and the standing."""
        remarks = _lines(" ".join(self.sentences))
        if len(remarks) > _MOST_REMARK_LINES:
            remarks[_MOST_REMARK_LINES - 1 :] = ["… (--verbose has the other remarks)"]
        first = [*_lines(self.verdict), *remarks]
        last = ["", *_lines(f"{self.standing} --verbose prints more.".lstrip())]
        whole = tables.to_terminal(table).splitlines()
        room = MOST_LINES - len(last) - 1 - min(len(whole), _FEWEST_TABLE_LINES)
        for finding in self.findings:
            lines = ["", *_lines(finding.text)]
            lines += [f"  {printable(finding.command)}"] * bool(finding.command)
            first += lines if len(first) + len(lines) <= room else []
        excess = len(first) + 1 + len(whole) + len(last) - MOST_LINES
        shown = _without_rows(table, excess + 1) if excess > 0 else table
        return "\n".join([*first, "", *tables.to_terminal(shown).splitlines(), *last]) + "\n"


def _lines(paragraph: str) -> list[str]:
    return tables.wrap(paragraph).splitlines()


def _without_rows(table: Table, count: int) -> Table:
    last = table.rows[count:][-_LAST_ROWS:]
    first = table.rows[: max(len(table.rows) - count - len(last), 0)]
    gap = [f"… {len(table.rows) - len(first) - len(last)} more", *[""] * (len(table.columns) - 1)]
    return replace(table, rows=[*first, gap, *last])
