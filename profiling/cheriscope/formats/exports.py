"""Writes profiles in the formats of other viewers. Each takes one profile, or two columns."""

import gzip
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, pairwise

from cheriscope.errors import InputError
from cheriscope.messages import printable
from cheriscope.model.profile import SEPARATOR, Profile

_SIDES = ("before", "after")
_SPEEDSCOPE_SCHEMA = "https://www.speedscope.app/file-format-schema.json"
_MOST_IN_64_BITS = (1 << 63) - 1
_VARINT, _LENGTH_DELIMITED = 0, 2


def _numbered_frames(columns: Sequence[Profile]) -> tuple[list[str], dict[str, list[int]]]:
    """The frames' names, and each stack as their indexes from the root."""
    numbers: dict[str, int] = {}
    stacks = {
        stack: [numbers.setdefault(frame, len(numbers)) for frame in stack.split(SEPARATOR)]
        for stack in sorted({*chain.from_iterable(each.stacks for each in columns)})
    }
    return list(map(printable, numbers)), stacks


def _event_names(columns: Sequence[Profile]) -> list[str]:
    events = [printable(each.event or "samples") for each in columns]
    return [f"{e} {side}" for e, side in zip(events, _SIDES, strict=True)] if events[1:] else events


def _description(profile: Profile) -> str:
    """What ran, and where its figures come from."""
    return printable(", ".join(filter(None, (profile.workload, profile.label))))


def _whole_costs(columns: Sequence[Profile], stack: str) -> list[int]:
    return [int(each.stacks.get(stack, 0)) for each in columns]


def _require_64_bits(columns: Sequence[Profile], kind: str) -> None:
    if any(each.total > _MOST_IN_64_BITS for each in columns):
        raise InputError(f"the counts are too large for the {kind} format, which has 64 bits")


def to_speedscope(columns: Sequence[Profile]) -> bytes:
    names, stacks = _numbered_frames(columns)
    profiles = [
        {
            "type": "sampled",
            "name": ", ".join(filter(None, (event, _description(profile)))),
            "unit": "none",
            "startValue": 0,
            "endValue": profile.total,
            "samples": [stacks[stack] for stack in sorted(profile.stacks)],
            "weights": [cost for _, cost in sorted(profile.stacks.items())],
        }
        for event, profile in zip(_event_names(columns), columns, strict=True)
    ]
    shared = {"frames": [{"name": name} for name in names]}
    document = {"$schema": _SPEEDSCOPE_SCHEMA, "exporter": "cheriscope", "shared": shared}
    return json.dumps({**document, "profiles": profiles}, separators=(",", ":")).encode() + b"\n"


def to_callgrind(columns: Sequence[Profile]) -> bytes:
    """The format keeps calls and not whole stacks. How often each was made is not known."""
    _require_64_bits(columns, "callgrind")
    names, stacks = _numbered_frames(columns)
    own = [Counter[int]() for _ in columns]
    calls = [Counter[tuple[int, int]]() for _ in columns]
    for stack, frames in stacks.items():
        for column, cost in enumerate(_whole_costs(columns, stack)):
            own[column][frames[-1]] += cost
            calls[column].update({call: cost for call in pairwise(frames) if call[0] != call[1]})
    callees: dict[int, list[int]] = {number: [] for number in range(len(names))}
    for caller, callee in sorted({*chain(*calls)}):
        callees[caller].append(callee)

    def costs(values: Iterable[int]) -> str:
        return " ".join(map(str, values))

    events = (re.sub(r"^(?![A-Za-z])|\W", "_", name) for name in _event_names(columns))
    totals = costs(each.total() for each in own)
    lines = ["# callgrind format", "version: 1", "creator: cheriscope"]
    lines += [f"desc: Profile: {text}" for text in [_description(columns[-1])] if text]
    lines += [
        "positions: line",
        f"events: {' '.join(events)}",
        f"summary: {totals}",
        "",
        "fl=(1) ???",
    ]
    for caller, called in callees.items():
        lines += [f"fn=({caller + 1}) {names[caller]}", f"0 {costs(each[caller] for each in own)}"]
        for callee in called:
            inclusive = costs(each[caller, callee] for each in calls)
            lines += [f"cfn=({callee + 1}) {names[callee]}", "calls=1 0", f"0 {inclusive}"]
    return "\n".join([*lines, f"totals: {totals}", ""]).encode()


def _varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def _message(*fields: tuple[int, int | bytes]) -> bytes:
    """A protocol buffer, from its fields' numbers and values."""
    return b"".join(
        _varint(number << 3 | _VARINT) + _varint(value)
        if isinstance(value, int)
        else _varint(number << 3 | _LENGTH_DELIMITED) + _varint(len(value)) + value
        for number, value in fields
    )


def to_pprof(columns: Sequence[Profile]) -> bytes:
    """The fields' numbers are those of pprof's profile.proto."""
    _require_64_bits(columns, "pprof")
    names, stacks = _numbered_frames(columns)
    # A frame's number is that of its name, its function and its location.
    strings = ["", *names, "count", _description(columns[-1]), *_event_names(columns)]
    unit, comment, first_event = range(len(names) + 1, len(names) + 4)
    numbers = range(1, len(names) + 1)
    samples = (
        _message(
            (1, b"".join(_varint(frame + 1) for frame in reversed(frames))),
            (2, b"".join(map(_varint, _whole_costs(columns, stack)))),
        )
        for stack, frames in stacks.items()
    )
    profile = _message(
        *((1, _message((1, event), (2, unit))) for event in range(first_event, len(strings))),
        *((2, sample) for sample in samples),
        *((4, _message((1, number), (4, _message((1, number))))) for number in numbers),
        *((5, _message((1, number), (2, number))) for number in numbers),
        *((6, text.encode()) for text in strings),
        (13, comment),
    )
    return gzip.compress(profile, mtime=0)


WRITERS: dict[str, Callable[[Sequence[Profile]], bytes]] = {
    "speedscope": to_speedscope,
    "pprof": to_pprof,
    "callgrind": to_callgrind,
}
NEED_WHOLE_NUMBERS = ("pprof", "callgrind")
