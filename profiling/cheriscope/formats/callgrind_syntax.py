"""Parses callgrind's file format into costs by context, a context being what `fn=` names.

The costs of all events are packed side by side in one integer, so that a line is one addition.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from cheriscope.errors import InputError
from cheriscope.formats.source import InputFile, decode, feed_lines
from cheriscope.model.crossings import ANCESTORS, TRAMPOLINE_PREFIX

_LANE_BITS = 96  # A cost has 64 bits; the rest is room for sums.
_MAX_EVENTS = 256
_MAX_CACHED_LINES = 200_000
_COMPRESSED_NAME = re.compile(rb"\s*\((\d+)\)\s*")
_HEADER_LINE = re.compile(rb"([a-z]+):(.*)")
_COST_LINE_STARTS = frozenset(b"0123456789+-*")
_IGNORED_KEYS = (b"fl", b"fi", b"fe", b"cfi", b"cfl", b"jfi", b"frfn", b"rec")

_CostLine = tuple[int, bool, int]
"""Packed costs, whether the address is relative to the last, and the address."""
_Crossing = tuple[tuple[str, ...], int, str]
"""The caller and its nearest ancestors, the call's address, and the trampoline."""


def unpack(packed: int, event_index: int) -> int:
    return packed >> (_LANE_BITS * event_index) & ((1 << _LANE_BITS) - 1)


def _number(word: bytes) -> int:
    value = int(word, 16 if word.startswith(b"0x") else 10)
    if not 0 <= value < 1 << 64:
        raise ValueError
    return value


def _pack(words: list[bytes], signed: set[int]) -> int:
    packed = 0
    for event, word in enumerate(words):
        if word.startswith(b"-") and _number(word[1:]):
            signed.add(event)
        else:
            packed |= _number(word) << _LANE_BITS * event
    return packed


def _position(word: bytes) -> tuple[bool, int]:
    if word == b"*":
        return True, 0
    if word[0] in b"+-":
        return True, _number(word[1:]) * (-1 if word.startswith(b"-") else 1)
    return False, _number(word)


@dataclass
class RawPart:
    """One dump as parsed, with the costs of all events still packed."""

    events: list[str] = field(default_factory=list)
    trigger: str = ""
    costs: Counter[str] = field(default_factory=Counter)
    calls: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Inclusive cost by caller and callee."""
    addresses: defaultdict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))
    """Self cost by function and address. The next two are also by function, not by context."""
    jumps: defaultdict[str, Counter[tuple[int, int]]] = field(
        default_factory=lambda: defaultdict(Counter)
    )
    call_sites: defaultdict[str, Counter[tuple[int, str]]] = field(
        default_factory=lambda: defaultdict(Counter)
    )
    crossings: Counter[_Crossing] = field(default_factory=Counter)
    crossing_costs: Counter[_Crossing] = field(default_factory=Counter)
    """The inclusive cost of the calls to c18n trampolines, which `crossings` counts."""
    libraries: dict[str, str] = field(default_factory=dict)
    """The path of the library that each trampoline calls into."""
    summary: int | None = None
    totals: int | None = None
    signed: set[int] = field(default_factory=set)
    """The events that have a negative cost, as Xdebug's memory may. Those count as 0 here."""
    expects_totals: bool = False
    """Whether the tool that wrote the file always ends a part with `totals:`."""


def function_of(context: str) -> str:
    return context.partition("'")[0]


class Parser:
    def __init__(self, source: InputFile, *, by_address: bool) -> None:
        self.parts = [RawPart()]
        self.objects: defaultdict[str, set[str]] = defaultdict(set)
        """The ELF files that hold each function without a name."""
        self._source = source
        self._wants_addresses = by_address
        self._by_valgrind = False
        self._positions = [b"line"]
        self._cost_lines: dict[bytes, _CostLine] = {}
        self._function_names: dict[bytes, str] = {}
        self._object_names: dict[bytes, str] = {}
        self._object = ""
        self._context: str | None = None
        self._callee = self._callee_object = ""
        self._address = 0
        self._histogram: Counter[int] | None = None
        self._pending: Callable[[int, int], None] | None = None
        """The handler for the cost line that follows `calls=` or a jump, given address and cost."""
        self._handlers: dict[bytes, Callable[[bytes], object]] = {
            b"ob": self._enter_object,
            b"cob": self._set_callee_object,
            b"fn": self._enter_context,
            b"cfn": self._set_callee,
            b"jfn": lambda text: self._name(self._function_names, text),
            b"calls": self._expect_call,
            b"jump": lambda text: self._expect_jump(*text.split()[:2]),
            b"jcnd": self._expect_branch,
        } | dict.fromkeys(_IGNORED_KEYS, len)

    def parse(self) -> Self:
        number, last = feed_lines(self._source, self._add_lines)
        if last and (last.startswith(b"totals:") or not self.parts[-1].expects_totals):
            try:
                self._add_lines(number, [last])
            except InputError:
                self._source.warnings.append(f"{self._source.name}: line {number}: cut off")
        return self

    def _add_lines(self, first_number: int, lines: list[bytes]) -> None:
        known, cost = self._cost_lines, 0
        histogram, pending, address = self._histogram, self._pending, self._address
        for number, line in enumerate(lines, first_number):
            parsed = known.get(line)
            if parsed is None:
                if cost:
                    self.parts[-1].costs[self._context or ""] += cost
                self._address, self._pending, cost = address, pending, 0
                try:
                    parsed = self._parse_line(line)
                except (ValueError, IndexError, TypeError) as error:
                    cause = error.args[0] if isinstance(error, _SyntaxError) else "cannot read"
                    place = f"{self._source.name}: line {number}"
                    raise InputError(f"{place}: {cause}: {decode(line[:60])!r}") from error
                histogram, pending = self._histogram, self._pending
                if parsed is None:
                    continue
            packed, relative, position = parsed
            if relative:
                position += address
            if pending is None:
                cost += packed
                address = position
                if histogram is not None:
                    histogram[address] += packed
            else:
                pending(position, packed)
                pending = None
                if not self._by_valgrind:  # Despite its manual, valgrind counts from self costs.
                    address = position
        if cost:
            self.parts[-1].costs[self._context or ""] += cost
        self._address, self._pending = address, pending

    def _parse_line(self, line: bytes) -> _CostLine | None:
        key, _, value = line.partition(b"=")
        handler = self._handlers.get(key)
        if handler is not None:
            handler(value)
            return None
        content = line.strip()
        if not content or content.startswith(b"#"):
            return None
        if content[0] in _COST_LINE_STARTS:
            return self._parse_costs(line)
        if content != line:
            return self._parse_line(content)
        header = _HEADER_LINE.fullmatch(content)
        if header is None:
            raise _SyntaxError("not a line of a callgrind file")
        self._add_header(header[1], header[2].strip())
        return None

    def _parse_costs(self, line: bytes) -> _CostLine:
        words = line.split()
        costs = words[len(self._positions) :]
        if self._context is None:
            raise _SyntaxError("a cost before any `fn=`")
        if len(costs) > len(self.parts[-1].events):
            raise _SyntaxError("more costs than `events:` names")
        if len(self._cost_lines) > _MAX_CACHED_LINES:
            self._cost_lines.clear()
        parsed = self._cost_lines[line] = (
            _pack(costs, self.parts[-1].signed),
            *_position(words[0]),
        )
        return parsed

    def _add_header(self, key: bytes, value: bytes) -> None:
        part = self.parts[-1]
        if key in (b"summary", b"totals"):
            setattr(part, decode(key), _pack(value.split()[:_MAX_EVENTS], part.signed))
            return
        if key in (b"part", b"events", b"version") and (part.costs or part.totals is not None):
            part = RawPart(part.events, expects_totals=part.expects_totals)
            self.parts.append(part)
            self._context = None
        if key == b"creator":
            part.expects_totals = self._by_valgrind = value.startswith(b"callgrind-")
        elif key == b"events":
            part.events = decode(value).split()
            if len(part.events) > _MAX_EVENTS:
                raise _SyntaxError(f"more than {_MAX_EVENTS} events")
        elif key == b"positions":
            self._positions = value.split() or self._positions
        elif key == b"desc" and value.startswith(b"Trigger:"):
            part.trigger = decode(value.removeprefix(b"Trigger:").strip())
        self._cost_lines.clear()

    def _name(self, names: dict[bytes, str], text: bytes) -> str:
        compressed = _COMPRESSED_NAME.match(text)
        if compressed is None:
            return decode(text.strip())
        if compressed.end() < len(text):
            names[compressed[1]] = decode(text[compressed.end() :].rstrip())
        elif compressed[1] not in names:
            raise _SyntaxError("refers to a name that was never given")
        return names[compressed[1]]

    def _enter_object(self, text: bytes) -> None:
        self._object = self._name(self._object_names, text)

    def _enter_context(self, text: bytes) -> None:
        self._context = self._name(self._function_names, text)
        self._pending = self._histogram = None
        if self._context.startswith("0x"):
            self.objects[function_of(self._context)].add(self._object)
        if self._wants_addresses and self._positions[0] == b"instr":
            self._histogram = self.parts[-1].addresses[function_of(self._context)]

    def _set_callee(self, text: bytes) -> None:
        self._callee = self._name(self._function_names, text)

    def _set_callee_object(self, text: bytes) -> None:
        with suppress(_SyntaxError):  # Old versions may give the name only further down.
            self._callee_object = self._name(self._object_names, text)

    def _expect_call(self, text: bytes) -> None:
        self._pending = self._add_call
        if self._callee.startswith(TRAMPOLINE_PREFIX):
            self._pending = partial(self._add_crossing, _number(text.split()[0]))
        elif self._callee_object and (self._context or "").startswith(TRAMPOLINE_PREFIX):
            self.parts[-1].libraries[function_of(self._context or "")] = self._callee_object
        self._callee_object = ""

    def _add_crossing(self, calls: int, address: int, packed: int) -> None:
        part, kept = self.parts[-1], 1 + ANCESTORS
        callers = (self._context or "").split("'", kept)[:kept]
        address = address if self._positions[0] == b"instr" else 0
        crossing = (tuple(callers), address, function_of(self._callee))
        part.crossings[crossing] += calls
        part.crossing_costs[crossing] += packed
        self._add_call(address, packed)

    def _add_call(self, address: int, packed: int) -> None:
        part, caller = self.parts[-1], self._context or ""
        part.calls[caller, self._callee] += packed
        if self._histogram is not None:
            part.call_sites[function_of(caller)][address, function_of(self._callee)] += packed

    def _expect_branch(self, text: bytes) -> None:
        words = text.split()
        # valgrind writes "taken/executed target"; its manual says "executed taken target".
        if b"/" in words[0]:
            self._expect_jump(words[0].partition(b"/")[0], words[1])
        else:
            self._expect_jump(words[1], words[2])

    def _expect_jump(self, times: bytes, target_word: bytes) -> None:
        if self._histogram is None:
            self._pending = lambda _address, _packed: None
            return
        relative, target = _position(target_word)
        target += self._address if relative else 0
        taken, jumps = _number(times), self.parts[-1].jumps[function_of(self._context or "")]
        self._pending = lambda address, _: jumps.update({(address, target): taken})


class _SyntaxError(ValueError):
    pass
