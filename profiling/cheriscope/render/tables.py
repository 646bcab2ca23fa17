"""A table type, and its output as plain text, Markdown, CSV, HTML and JSON. Cells are escaped."""

import csv
import html
import io
import math
import re
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from cheriscope.messages import printable
from cheriscope.render.glossary import with_code

Value = str | int | float | None

ABSENT = "n/a"
_NOTE_COLUMNS = 100
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Cell:
    """A value for programs (CSV, JSON) with its own wording for people, such as "1.02x"."""

    value: Value
    text: str


@dataclass(frozen=True)
class Column:
    heading: str
    format: str | None = None
    """The `str.format` pattern for numbers, such as "{:.2f}x". It also right-aligns the column."""
    key: str | None = None
    """Its name in CSV and JSON, where that is not the heading."""


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    rows: Sequence[Sequence[Value | Cell]]
    """The cells, row by row. None stands for a figure that was not measured."""
    title: str = ""
    notes: Sequence[str] = ()
    """Sentences under the table. CSV has no place for these or the title: use a column."""


def to_terminal(table: Table) -> str:
    """Format as aligned plain text, the same in a terminal and a pipe, ending in a newline."""
    grid = _text_grid(table)
    widths = [max(map(_width, cells)) for cells in zip(*grid, strict=True)]
    grid.insert(1, ["-" * width for width in widths])
    lines = [printable(table.title)] if table.title else []
    lines += ["  ".join(map(_pad, row, widths, table.columns)).rstrip() for row in grid]
    lines += [wrap(note) for note in table.notes]
    return "\n".join(lines) + "\n"


def wrap(sentences: str) -> str:
    """Wrap a paragraph for the terminal."""
    return textwrap.fill(
        printable(sentences), _NOTE_COLUMNS, break_long_words=False, break_on_hyphens=False
    )


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def to_markdown(table: Table) -> str:
    grid = [list(map(markdown_text, row)) for row in _text_grid(table)]
    grid.insert(1, ["---:" if column.format else "---" for column in table.columns])
    blocks = [f"**{markdown_text(table.title)}**"] if table.title else []
    blocks.append("\n".join(f"| {' | '.join(row)} |" for row in grid))
    blocks += map(markdown_text, table.notes)
    return "\n\n".join(blocks) + "\n"


def to_csv(table: Table) -> str:
    """Format as CSV, unrounded. Text that a spreadsheet would run as a formula gains a quote."""
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(_csv_value(column.key or column.heading) for column in table.columns)
    writer.writerows([_csv_value(_value(cell)) for cell in row] for row in table.rows)
    return output.getvalue()


def to_html(table: Table) -> str:
    """Format as an escaped HTML fragment. Numbers have the class `number`, and notes `note`."""

    def row_html(tag: str, texts: Sequence[str], cells: Sequence[Value | Cell]) -> str:
        def opening(column: Column, value: Value) -> str:
            kind = "number" if column.format else "source" * (column.heading.lower() == "source")
            unrounded = f' data-value="{value}"' if isinstance(value, int | float) else ""
            return f"<{tag}" + f' class="{kind}"' * bool(kind) + f"{unrounded}>"

        openings = map(opening, table.columns, map(_value, cells))
        parts = (f"{a}{html.escape(b)}</{tag}>" for a, b in zip(openings, texts, strict=True))
        return f"<tr>{''.join(parts)}</tr>"

    headings, *rows = _text_grid(table)
    lines = ["<table>"]
    if table.title:
        lines.append(f"<caption>{html.escape(printable(table.title))}</caption>")
    lines.append(f"<thead>{row_html('th', headings, headings)}</thead>")
    lines += ["<tbody>", *map(partial(row_html, "td"), rows, table.rows), "</tbody>", "</table>"]
    lines += [f'<p class="note">{with_code(printable(note))}</p>' for note in table.notes]
    return "\n".join(lines) + "\n"


def to_records(table: Table) -> list[dict[str, Value]]:
    """The rows, for `json.dumps`. Infinity and NaN, which JSON lacks, become None."""
    keys = [column.key or column.heading for column in table.columns]
    return [dict(zip(keys, map(_value, row), strict=True)) for row in table.rows]


def _value(cell: Value | Cell) -> Value:
    value = cell.value if isinstance(cell, Cell) else cell
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _text(cell: Value | Cell, column: Column) -> str:
    if isinstance(cell, Cell):
        return printable(cell.text)
    if isinstance(cell, str):
        return printable(cell)
    return ABSENT if _value(cell) is None else (column.format or "{}").format(cell)


def _text_grid(table: Table) -> list[list[str]]:
    return [
        [printable(column.heading) for column in table.columns],
        *([_text(*pair) for pair in zip(row, table.columns, strict=True)] for row in table.rows),
    ]


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(unicodedata.combining(character) > 0 for character in text)


def _pad(text: str, width: int, column: Column) -> str:
    padding = " " * (width - _width(text))
    return padding + text if column.format else text + padding


def markdown_text(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(text))


def _csv_value(value: Value) -> Value:
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
