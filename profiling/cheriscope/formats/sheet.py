"""Finds the table in a CSV file, however it was typed or a spreadsheet saved it."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise
from pathlib import Path

from cheriscope.errors import InputError
from cheriscope.formats.quantities import is_missing, looks_numeric, split_unit, unit_of
from cheriscope.formats.source import decode_document, open_source

LARGEST_BYTES = 16 << 20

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


@dataclass
class Sheet:
    name: str
    headings: list[str]
    rows: list[Row] = field(default_factory=list)
    """The rows of data, padded to the width of the headings."""
    warnings: list[str] = field(default_factory=list)


def read_sheet(path: Path | str) -> Sheet:
    with open_source(path) as source:
        name, data = source.name, source.stream.read(LARGEST_BYTES + 1)
    text = _clean_text(name, data)
    for separator in (*_SEPARATORS, _ONE_COLUMN):
        header = _find_header(list(islice(_rows(name, text, separator), _SAMPLED_ROWS)), separator)
        if header:
            sheet = Sheet(name, header[1], warnings=source.warnings)
            _add_rows(sheet, [row for row in _rows(name, text, separator) if row[0] > header[0]])
            return sheet
    raise InputError(f"{name}: found no line of column names with rows of numbers under it")


def _clean_text(name: str, data: bytes) -> str:
    if len(data) > LARGEST_BYTES:
        raise InputError(f"{name}: larger than the limit of {LARGEST_BYTES >> 20} MiB")
    if b"\0" in data:
        raise InputError(f"{name}: not a text file; save a spreadsheet as CSV first")
    text = decode_document(data)
    return unicodedata.normalize("NFKC", _COLOUR_CODE.sub("", text)).translate(_INVISIBLE)


def _rows(name: str, text: str, separator: str) -> Iterator[Row]:
    """Yield the rows that are not blank or rules, without their trailing empty cells."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [" ".join(cell.split()) for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if any(cell.strip("-=:") for cell in cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{name}:{reader.line_num}: not CSV: {error}") from error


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


def _add_rows(sheet: Sheet, rows: list[Row]) -> None:
    width = len(sheet.headings)
    skipped = []
    for line, cells in rows:
        if cells == sheet.headings:
            continue  # Files that were joined end to end.
        is_last = line == rows[-1][0]
        if _is_remark(cells, width, is_last):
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


def _is_remark(cells: list[str], width: int, is_last: bool) -> bool:
    filled = [cell for cell in cells if cell]
    if looks_numeric(filled[0]):
        return False
    if filled[0].startswith("#") and not looks_numeric(filled[0][1:]):
        return True
    # A benchmark may be called "sum", but would hardly have a capital or leave cells empty.
    is_total = _TOTALS.fullmatch(filled[0]) and (len(filled) < width or filled[0].istitle())
    is_prose = " " in filled[0] and (len(filled) == 1 or (is_last and len(cells) < width))
    return bool(is_total or is_prose)
