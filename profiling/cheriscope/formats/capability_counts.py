"""Reads the tree of counters that a program built with `purecap-cc --count` writes."""

import json
import posixpath
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from cheriscope.errors import InputError
from cheriscope.formats.options import ReadOptions
from cheriscope.formats.source import InputFile, decode, line_blocks, open_source
from cheriscope.model.capability_counts import CapabilityCounts, Place
from cheriscope.model.capability_prices import OPERATIONS
from cheriscope.model.profile import SEPARATOR, Profile, frame_name
from cheriscope.symbols.handlers import INTERPRETER_FUNCTION, handler_name

_HEADER, _END_OF_PART, _END = b"purecap-cc counts 1", b"part", b"end"


class _Description(msgspec.Struct, frozen=True):
    """A counter is of a function's calls, of the jumps to a label, or of some sites."""

    function: str | None = None
    label: str | None = None
    entries: tuple[int, ...] = ()
    sites: tuple[tuple[str, int, str, int], ...] = ()
    """Each one's kind, how many of that kind it stands for, its file and its line."""


class _Context(NamedTuple):
    stack: str = ""
    function: str = ""
    handler: str | None = None

    def inside(self, what: _Description) -> "_Context":
        if what.function is not None:
            frame = frame_name(what.function)
            return _Context(self.stack + SEPARATOR * bool(self.stack) + frame, frame)
        if what.label is None:
            return self
        is_opcode = self.function == INTERPRETER_FUNCTION and what.entries
        handler = handler_name(list(what.entries)) if is_opcode else frame_name(what.label)
        return _Context(f"{self.stack}{SEPARATOR}[{handler}]", self.function, handler)


def read_parts(path: Path) -> list[CapabilityCounts]:
    """The counts of each part of the run, in order."""
    with open_source(path) as source:
        return _parts(source)


def read(source: InputFile, _options: ReadOptions) -> list[Profile]:
    whole = CapabilityCounts()
    for part in _parts(source):
        whole.places.update(part.places)
    profile = whole.profile()
    return [profile] if profile.stacks else []


@cache
def _description(text: bytes) -> _Description:
    what = msgspec.convert(json.loads(text), _Description)
    if any(kind not in OPERATIONS or times < 0 for kind, times, _, _ in what.sites):
        raise ValueError
    # One header can be reached by several paths.
    sites = tuple(
        (k, n, file and posixpath.normpath(file), line) for k, n, file, line in what.sites
    )
    return msgspec.structs.replace(what, sites=sites)


def _parts(source: InputFile) -> list[CapabilityCounts]:
    counters: dict[int, tuple[int, _Description]] = {}
    counts: list[list[tuple[int, int]]] = [[]]
    lines = (line.strip() for block in line_blocks(source) for line in block.splitlines())
    for number, line in enumerate(lines, 1):
        if line == _END:
            return _resolved(source.name, counters, counts[:-1])
        if line == _END_OF_PART:
            counts.append([])
        elif line and line != _HEADER:
            try:
                *numbers, text = line.split(b"\t", 3)
                own, parent, count = map(int, numbers)
                if count < 0:
                    raise ValueError
                counters[own] = parent, _description(text)
            except (ValueError, RecursionError, msgspec.ValidationError) as error:
                place = f"{source.name}: line {number}"
                raise InputError(f"{place}: not a counter: {decode(line[:60])!r}") from error
            counts[-1].append((own, count))
    raise InputError(f"{source.name}: is cut off; the program must leave through exit() or main()")


def _resolved(
    name: str, counters: dict[int, tuple[int, _Description]], counts: list[list[tuple[int, int]]]
) -> list[CapabilityCounts]:
    contexts = {0: _Context()}
    for own, (parent, what) in sorted(counters.items()):  # A parent has the lower number.
        if parent not in contexts:
            raise InputError(f"{name}: counter {own} belongs to {parent}, which is missing")
        contexts[own] = contexts[parent].inside(what)
    parts = [CapabilityCounts() for _ in counts]
    for part, counted in zip(parts, counts, strict=True):
        for own, count in counted:
            for kind, times, file, line in counters[own][1].sites:
                part.places[Place(*contexts[own], file, line, kind)] += times * count
    return parts
