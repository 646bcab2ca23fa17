"""Parses numbers and units as people write them."""

import re
from collections.abc import Iterable

from cheriscope.model.metrics import BYTES, SECONDS

Unit = tuple[str, float]
"""A unit, as its base unit and its size in that: (SECONDS, 60) is a minute."""

_SPELLINGS: dict[Unit, str] = {
    (SECONDS, 3600): "h hour hours",
    (SECONDS, 60): "min minute minutes",
    (SECONDS, 1): "s sec secs second seconds",
    (SECONDS, 1e-3): "ms msec millis millisecond milliseconds",
    (SECONDS, 1e-6): "us \N{GREEK SMALL LETTER MU}s usec micros microsecond microseconds",
    (SECONDS, 1e-9): "ns nsec nanos nanosecond nanoseconds",
    (BYTES, 1): "b byte bytes",
    # Tools that print "kB" for memory mean 1024 bytes.
    (BYTES, 1 << 10): "kb kib kbytes",
    (BYTES, 1 << 20): "mb mib",
    (BYTES, 1 << 30): "gb gib",
}
_UNITS = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
_MISSING = {"", "-", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "#n/a", "nan", "null", "none"}
_QUANTITY = re.compile(
    r"""(?:'|=")?(?P<sign>[-+\N{MINUS SIGN}]?)"""
    r"(?P<digits>[.,]?[0-9](?:[0-9.,'\u2019_]| (?=[0-9]))*)"
    r'(?P<exponent>[eE][-+]?[0-9]{1,4})? ?(?P<unit>[^\W\d_]*)"?'
)
_PLAIN = {
    ".": re.compile(
        r"([0-9]*|[1-9][0-9]{0,2}([, '\u2019_][0-9]{2,3})*[, '\u2019_][0-9]{3})(\.[0-9]*)?"
    ),
    ",": re.compile(r"([0-9]*|[1-9][0-9]{0,2}([. '\u2019_][0-9]{3})+)(,[0-9]*)?"),
}
_HEADING_UNIT = re.compile(r"(.+?)[\s_\-/,]*(?:\((.+)\)|\[(.+)\]|[\s_\-/](?:in[\s_])?([^\W_]+))")


def unit_of(word: str) -> Unit | None:
    return _UNITS.get(word.replace(" ", "").strip("()[]").lower())


def split_unit(heading: str) -> tuple[str, Unit | None]:
    """Split a heading such as `Write time (ms)` into its name and its unit."""
    match = _HEADING_UNIT.fullmatch(heading[:200])
    word = (match[2] or match[3] or match[4]) if match else heading
    # A bare `min` is more often a minimum, and `b` or `h` a name.
    if word.lower() in ("min", "b", "h") and not heading.endswith((")", "]")):
        return heading, None
    unit = unit_of(word)
    return (match[1] if match and unit else heading), unit


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def looks_numeric(cell: str) -> bool:
    match = _QUANTITY.fullmatch(cell)
    return match is not None and (not match["unit"] or unit_of(match["unit"]) is not None)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that fits most of the numbers. None if all are ambiguous, like `1,234`."""
    votes, has_comma = dict.fromkeys(_PLAIN, 0), False
    for cell in cells:
        if match := _QUANTITY.fullmatch(cell):
            has_comma |= "," in cell
            fitting = [mark for mark, form in _PLAIN.items() if form.fullmatch(match["digits"])]
            if len(fitting) == 1:
                votes[fitting[0]] += 1
    if has_comma and not any(votes.values()):
        return None
    return max(votes, key=votes.__getitem__)


def parse_quantity(cell: str, mark: str) -> tuple[float, Unit | None] | None:
    """The number and the unit that follows it, or None if `cell` is not a number."""
    match = _QUANTITY.fullmatch(cell)
    if not (match and looks_numeric(cell) and _PLAIN[mark].fullmatch(match["digits"])):
        return None
    whole, _, fraction = match["digits"].partition(mark)
    number = float(f"{re.sub('[^0-9]', '', whole) or 0}.{fraction}{match['exponent'] or ''}")
    return -number if match["sign"] not in ("", "+") else number, unit_of(match["unit"])
