"""Finds the table in a CSV file, however it was typed or a spreadsheet saved it."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from pathlib import Path

from cheriscope.errors import InputError
from cheriscope.formats.results.quantities import is_missing, looks_numeric, split_unit, unit_of
from cheriscope.formats.source import decode_document, open_source

LARGEST_BYTES = 64 << 20

# A comma comes after the others, because their files may use it as the decimal mark.
_SEPARATORS = ("\t", ";", "|", ",", " ")
_ONE_COLUMN = "\0"
_SAMPLED_ROWS = 200
_TOTALS = re.compile(
    r"(grand |sub-?)?(totals?|sum|mean|average|avg|median|min|max|std ?dev)\W*", re.IGNORECASE
)
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\x1a"))

Row = tuple[int, list[str]]
"""A line's number and its cells."""


@dataclass(frozen=True)
class Document:
    name: str
    text: str
    warnings: list[str]


@dataclass
class Sheet:
    name: str
    headings: list[str]
    rows: list[Row] = field(default_factory=list)
    """The rows of data, padded to the width of the headings."""
    warnings: list[str] = field(default_factory=list)
    titles: int = 0
    """The lines above the headings."""


def read_document(path: Path | str) -> Document:
    with open_source(path) as source:
        name, data = source.name, source.stream.read(LARGEST_BYTES + 1)
    if len(data) > LARGEST_BYTES:
        raise InputError(f"{name}: larger than the limit of {LARGEST_BYTES >> 20} MiB")
    if b"\0" in data:
        raise InputError(f"{name}: not a text file; save a spreadsheet as CSV first")
    text = unicodedata.normalize("NFKC", _COLOUR_CODE.sub("", decode_document(data)))
    return Document(name, text.translate(_INVISIBLE), source.warnings)


def find_sheet(document: Document) -> Sheet:
    for separator in (*_SEPARATORS, _ONE_COLUMN):
        if header := _find_header(
            list(islice(_rows(document, separator), _SAMPLED_ROWS)), separator
        ):
            rows = list(_rows(document, separator))
            above = [cells for line, cells in rows if line < header[0]]
            sheet = Sheet(document.name, header[1], titles=len(above))
            _add_rows(sheet, [row for row in rows if row[0] > header[0]])
            return sheet
    raise InputError(
        f"{document.name}: found no line of column names with rows of numbers under it"
    )


def sheet_at(document: Document, start: int, separator: str) -> Sheet:
    """A table that a program wrote, whose headings begin at this character."""
    blanked = "\n" * document.text.count("\n", 0, start) + document.text[start:]
    (_, headings), *rows = _rows(replace(document, text=blanked), separator)
    sheet = Sheet(document.name, headings)
    _add_rows(sheet, [row for row in rows if not row[1][0].startswith("#")], remarks=False)
    return sheet


def _rows(document: Document, separator: str) -> Iterator[Row]:
    """Yield the rows that are not blank or rules, without their trailing empty cells."""
    lines = io.StringIO(document.text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [" ".join(cell.split()) for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if any(cell.strip("-=:") for cell in cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{document.name}:{reader.line_num}: not CSV: {error}") from error


def _has_numbers(cells: list[str]) -> bool:
    return any(map(looks_numeric, cells))


def _find_header(rows: list[Row], separator: str) -> Row | None:
    widths = Counter(len(cells) for _, cells in rows if _has_numbers(cells))
    if not widths:
        return None
    width = widths.most_common(1)[0][0]
    if (width == 1) != (separator == _ONE_COLUMN):
        return None
    if width == 1 and re.fullmatch(r"[^,;]+", rows[0][1][0]) and _has_numbers(rows[0][1]):
        return 0, ["value"]
    above: list[str] = []
    for (line, cells), (_, below) in pairwise(rows):
        if not _has_numbers(cells) and _has_numbers(below):
            is_units = all(unit_of(cell) for cell in cells if not is_missing(cell))
            if is_units and len(above) >= max(width, len(cells)):
                units = cells + [""] * (len(above) - len(cells))
                return line, list(map(_with_unit, above, units))
            if len(cells) >= width and (separator != " " or len(cells) == width):
                return line, [re.sub(r"^#+ *(?=\w)", "", cell) for cell in cells]
        above = cells
    return None


def _with_unit(heading: str, unit: str) -> str:
    return (
        f"{heading} ({unit.strip('()[]')})"
        if unit_of(unit) and not split_unit(heading)[1]
        else heading
    )


def _add_rows(sheet: Sheet, rows: list[Row], *, remarks: bool = True) -> None:
    width = len(sheet.headings)
    skipped = []
    # A benchmark may be called Sum. A total leaves a cell empty, or is alone and at the foot.
    firsts = Counter(cells[0] for _, cells in rows)
    foot = max(
        (line for line, cells in rows if not _is_total(cells) and not _is_prose(cells, width)),
        default=0,
    )
    for line, cells in rows:
        if cells == sheet.headings:
            continue  # Files that were joined end to end.
        is_partial = sum(map(bool, cells)) < width
        is_alone = line > foot and firsts[cells[0]] == 1 and cells[0].istitle()
        is_total = _is_total(cells) and (is_partial or is_alone)
        if remarks and (is_total or _is_prose(cells, width if line == rows[-1][0] else 0)):
            skipped.append((line, cells))
        elif len(cells) > width:
            raise InputError(
                f"{sheet.name}:{line}: has {len(cells)} cells under {width} column names;"
                " quote any value that holds the separator"
            )
        else:
            sheet.rows.append((line, cells + [""] * (width - len(cells))))
    if not sheet.rows:
        raise InputError(f"{sheet.name}: holds no rows of measurements")
    if skipped:
        line, cells = skipped[0]
        more = f", and {len(skipped) - 1} more" if skipped[1:] else ""
        sheet.warnings.append(
            f"{sheet.name}:{line}: skipped a line that is not a measurement"
            f" ({' '.join(filter(None, cells))[:60]!r}){more}"
        )


def _is_total(cells: list[str]) -> bool:
    return bool(_TOTALS.fullmatch(next(filter(None, cells))))


def _is_prose(cells: list[str], least_width: int) -> bool:
    first, *others = filter(None, cells)
    if first.startswith("#"):
        return not looks_numeric(first[1:])
    return " " in first and not looks_numeric(first) and (not others or len(cells) < least_width)
