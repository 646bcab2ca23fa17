"""Parsers for the values of flags."""

import argparse
import math
import re
from collections.abc import Callable

_BYTE_SIZE = re.compile(r"(\d{1,15})\s*(?:([KMG])i?)?B?", re.ASCII | re.IGNORECASE)
_SHIFTS = {"": 0, "K": 10, "M": 20, "G": 30}
_LARGEST = 10**18
_SMALLEST_HEAP = 1 << 10


def percentage(text: str) -> float:
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage such as 5 or 0.5%")
    return value


def number_from(least: int, most: int | None = None) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if re.fullmatch(r"[0-9]{1,19}", text) and least <= int(text) <= (most or _LARGEST):
            return int(text)
        kind = f"number from {least} to {most:,}" if most else "whole number" + " above 0" * least
        raise argparse.ArgumentTypeError(f"{text!r} is not a {kind}")

    return parse


whole_number, positive_integer = number_from(0), number_from(1)


def seconds(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0")
    return value


def heap_size(text: str) -> int:
    match = _BYTE_SIZE.fullmatch(text.strip())
    size = int(match[1]) << _SHIFTS[(match[2] or "").upper()] if match else 0
    if size < _SMALLEST_HEAP:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a size of 1K or more, such as 512K or 2M"
        )
    return size


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name, value
