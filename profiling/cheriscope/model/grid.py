"""The values that a sweep tries: an axis for each tunable, and every combination of them."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

from cheriscope.errors import InputError
from cheriscope.model.configuration import short_bytes

HEAP = "heap"
"""The one tunable that is not a macro, and so needs no build of its own."""
MOST_BUILDS, MOST_POINTS = 64, 256

Setting = int | str

_HEAP_BYTES = range(1 << 10, (1 << 40) + 1)
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_NUMBER = re.compile(r"(-?\d{1,18}|0x[0-9a-f]{1,16})(?:([KMG])(?:i?B)?)?", re.ASCII | re.I)
_RANGE = re.compile(r"(\w+)\.\.(\w+)(?:\+(\w+))?", re.ASCII)
_SHIFTS = {"": 0, "K": 10, "M": 20, "G": 30}


@dataclass(frozen=True)
class Axis:
    name: str
    values: list[Setting]
    """Numbers ascend. Words, such as the names of types, keep the order they were given in."""

    def text(self, value: Setting) -> str:
        return short_bytes(value) if self.name == HEAP and isinstance(value, int) else str(value)


def axis_of(name: str, given: Iterable[object]) -> Axis:
    """Parse an axis from values and ranges: `32..256` doubles, and `8..32+8` steps."""
    if not _NAME.fullmatch(name):
        raise InputError(f"{name!r} is neither {HEAP} nor the name of a macro")
    texts = (str(int(item) if isinstance(item, bool) else item).strip() for item in given)
    values = list(dict.fromkeys(value for text in texts for value in _expanded(name, text)))
    if not values:
        raise InputError(f"{name} is given no value")
    numbers = sorted(value for value in values if isinstance(value, int))
    for value in values if name == HEAP else ():
        if not (isinstance(value, int) and value in _HEAP_BYTES):
            raise InputError(f"{HEAP}={value}: not a size from 1K to 1024G, such as 512K or 2M")
    return Axis(name, [*numbers] if len(numbers) == len(values) else values)


def combinations(axes: Sequence[Axis]) -> list[dict[str, Setting]]:
    """Every point of the grid. The last axis changes fastest."""
    names = [axis.name for axis in axes]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{name} is given twice; list its values once, with commas")
    if all(len(axis.values) < 2 for axis in axes):
        raise InputError(
            "nothing is varied; give a tunable two values or more, as in"
            f" --vary VM_MAX_STATE_ON_STACK=88,176 or --vary {HEAP}=1M,2M"
        )
    builds = math.prod(len(axis.values) for axis in axes if axis.name != HEAP)
    points = math.prod(len(axis.values) for axis in axes)
    for count, most, noun in ((builds, MOST_BUILDS, "builds"), (points, MOST_POINTS, "points")):
        if count > most:
            raise InputError(
                f"this grid has {count:,} {noun}, and the limit is {most};"
                " give fewer values, or sweep the tunables in turn"
            )
    return [dict(zip(names, each, strict=True)) for each in product(*(a.values for a in axes))]


def _expanded(name: str, text: str) -> Sequence[Setting]:
    if (number := _number(text)) is not None:
        return [number]
    if _NAME.fullmatch(text):
        return [text]
    match = _RANGE.fullmatch(text)
    first, last, step = (_number(part or "1") for part in match.groups()) if match else [None] * 3
    if not match or first is None or last is None or step is None:
        raise InputError(f"{name}={text}: not a whole number, a word, or a range such as 32..256")
    if last < first or step < 1 or not (first or match[3]):
        raise InputError(f"{name}={text}: a range must rise, as 32..256 and 0..8+2 do")
    if not match[3]:
        return [first << doublings for doublings in range((last // first).bit_length())]
    if (last - first) // step >= MOST_POINTS:
        raise InputError(f"{name}={text}: a range may have at most {MOST_POINTS} values")
    return range(first, last + 1, step)


def _number(text: str) -> int | None:
    match = _NUMBER.fullmatch(text)
    if not match:
        return None
    return int(match[1], 16 if "x" in match[1].lower() else 10) << _SHIFTS[(match[2] or "").upper()]
