"""Parses numbers and units as people write them."""

import re
from collections.abc import Iterable

from cheriscope.model.metrics import BYTES, BYTES_PER_SECOND, PER_SECOND, SECONDS

Unit = tuple[str, float]
"""A unit, as its base unit and its size in that: (SECONDS, 60) is a minute."""

SECOND: Unit = (SECONDS, 1)
RATES = (PER_SECOND, BYTES_PER_SECOND)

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
    r'(?P<exponent>[eE][-+]?[0-9]{1,4})? ?(?P<unit>[^\W\d_]*(?:/[^\W\d_]+)?)"?'
)
_DURATION = re.compile(r"(?:(\d{1,4})[:h])?(\d{1,4})[:m](\d\d?(?:[.,]\d+)?)s?")
_PER = re.compile(r"(?i)(.*?)[\s_]*(?:/|(?<![a-z])per[\s_]?)\s*([^\W\d_]+)")
_TIME_WORDS = re.compile(r"(?i)(?:time|duration|elapsed|latency|wall|real|user|sys|^t)$")
_PLAIN = {
    ".": re.compile(
        r"([0-9]*|[1-9][0-9]{0,2}([, '\u2019_][0-9]{2,3})*[, '\u2019_][0-9]{3})(\.[0-9]*)?"
    ),
    ",": re.compile(r"([0-9]*|[1-9][0-9]{0,2}([. '\u2019_][0-9]{3})+)(,[0-9]*)?"),
}
_HEADING_UNIT = re.compile(r"(.+?)[\s_\-/,]*(?:\((.+)\)|\[(.+)\]|[\s_\-/](?:in[\s_])?([^\W_]+))")


def unit_of(word: str) -> Unit | None:
    """Also reads ns/op as a time, and MB/s or ops/s as a rate."""
    word = word.strip("()[] ")
    if per := _PER.fullmatch(word[:200]):
        above, below = unit_of(per[1]), unit_of(per[2])
        if below is None or below[0] != SECONDS:
            return None if below else above
        if above is None:
            return PER_SECOND, 1 / below[1]
        return (BYTES_PER_SECOND, above[1] / below[1]) if above[0] == BYTES else None
    return _UNITS.get(word.replace(" ", "").lower())


def split_unit(heading: str) -> tuple[str, Unit | None]:
    """Split a heading such as `Write time (ms)` into its name and its unit."""
    per = _PER.fullmatch(heading[:200])
    if per and not (_TIME_WORDS.search(per[1]) and unit_of(per[2])):  # time/ms is no rate.
        name, above = split_unit(per[1])
        spelt = per[1].removeprefix(name).strip("_ ") if above and name != per[1] else per[1]
        return heading, unit_of(f"{spelt}/{per[2]}")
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
    if match is None or _DURATION.fullmatch(cell):
        return _DURATION.fullmatch(cell) is not None
    return not match["unit"] or unit_of(match["unit"]) is not None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that fits most of the numbers. None if they do not show it, like `1,234`."""
    votes = dict.fromkeys(_PLAIN, 0)
    for match in filter(None, map(_QUANTITY.fullmatch, cells)):
        fitting = [mark for mark, form in _PLAIN.items() if form.fullmatch(match["digits"])]
        if len(fitting) == 1:
            votes[fitting[0]] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def parse_quantity(cell: str, mark: str) -> tuple[float, Unit | None] | None:
    """The number and the unit that follows it, or None if `cell` is not a number."""
    if parts := _DURATION.fullmatch(cell):
        minutes = 60 * int(parts[1] or 0) + int(parts[2])
        return 60 * minutes + float(parts[3].replace(",", ".")), SECOND
    match = _QUANTITY.fullmatch(cell)
    if not (match and looks_numeric(cell) and _PLAIN[mark].fullmatch(match["digits"])):
        return None
    whole, _, fraction = match["digits"].partition(mark)
    number = float(f"{re.sub('[^0-9]', '', whole) or 0}.{fraction}{match['exponent'] or ''}")
    return -number if match["sign"] not in ("", "+") else number, unit_of(match["unit"])
