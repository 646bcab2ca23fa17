"""Reads what DTrace and bpftrace print for an aggregation such as `@[ustack()] = count()`.

Both list a stack's frames from the leaf, one to a line, and then its count.
"""

import re
from collections import Counter

from cheriscope.formats import shortfalls
from cheriscope.formats.limits import limit_stacks
from cheriscope.formats.names import UNKNOWN, FunctionNames
from cheriscope.formats.options import ReadOptions
from cheriscope.formats.source import InputFile, decode, feed_lines
from cheriscope.model.profile import SEPARATOR, Profile

_Function = tuple[str, str]
"""A name, and its image if that is known."""

_DTRACE_HEADING = re.compile(r"CPU\s+ID\s+FUNCTION:NAME|\d+\s+\d+\s+\S*:\S+|dtrace: .*")
_BPFTRACE_HEADING = re.compile(r"Attach(?:ing|ed) \d+ probes?\b.*|\^C")
_MAP_START = re.compile(r"(@\w*)\[(.*)")
_MAP_END = re.compile(r"(.*)\]: (\d{1,30})")
# The second form is ustack(perf)'s: an address, the function, and its image.
_BPFTRACE_FRAME = re.compile(r"(?:[0-9a-f]+ )?(.*?)(?:\+\d+)?(?: \((/.*|\[.*\])\))?")
_DTRACE_FRAME = re.compile(r"(?:([^`]*)`)?(.*?)(?:\+0x[0-9a-f]+)?")
_ADDRESS = re.compile(r"0x[0-9a-f]+")


class _Reader:
    """Keeps each aggregation's counts, by chain. A chain runs from the leaf."""

    def __init__(self, source: InputFile) -> None:
        self.counts: dict[str, Counter[tuple[_Function, ...]]] = {}
        self.strays = shortfalls.StrayLines()
        self.chain: list[_Function] = []
        self._name = source.name
        self._known: dict[str, _Function] = {}

    def add_lines(self, first_number: int, lines: list[bytes]) -> None:
        for number, line in enumerate(lines, first_number):
            if not self.add_line(decode(line).strip(), indented=line[:1].isspace()):
                self.strays.add(number, line)
        limit_stacks(self._name, sum(map(len, self.counts.values())))

    def add_line(self, text: str, *, indented: bool) -> bool:
        raise NotImplementedError

    def parse_frame(self, text: str) -> _Function:
        raise NotImplementedError

    def add_frame(self, text: str) -> None:
        self.chain.append(
            self._known.get(text) or self._known.setdefault(text, self.parse_frame(text))
        )

    def end_stack(self, aggregation: str, count: int) -> None:
        self.counts.setdefault(aggregation, Counter())[tuple(self.chain)] += count
        self.chain = []


class _DTrace(_Reader):
    def add_line(self, text: str, *, indented: bool) -> bool:
        if text.isdecimal() and len(text) <= 30:
            self.end_stack("", int(text))
        elif text and not _DTRACE_HEADING.fullmatch(text):
            if not indented:
                return False
            self.add_frame(text)
        return True

    def parse_frame(self, text: str) -> _Function:
        parts = _DTRACE_FRAME.fullmatch(text)
        image, function = (parts[1] or "", parts[2]) if parts else ("", text)
        # DTrace gives the address in the process, which differs from run to run.
        return (
            (f"[{image}]", image) if image and _ADDRESS.fullmatch(function) else (function, image)
        )


class _Bpftrace(_Reader):
    """The other keys of a map, such as a process's name, become roots."""

    _map = ""
    _keys: tuple[str, ...] = ()

    def add_line(self, text: str, *, indented: bool) -> bool:
        if start := _MAP_START.match(text):
            self._map, self._keys, self.chain, text = start[1], (), [], start[2]
        if not self._map:
            return not text or _BPFTRACE_HEADING.fullmatch(text) is not None
        end = _MAP_END.fullmatch(text) if start or not indented else None
        if indented and text and not start:
            self.add_frame(text)
        else:
            self._keys += tuple(filter(None, map(str.strip, (end[1] if end else text).split(","))))
        if end:
            self.chain += [(key, "") for key in reversed(self._keys)]
            self.end_stack(self._map, int(end[2]))
            self._map = ""
        return True

    def parse_frame(self, text: str) -> _Function:
        parts = _BPFTRACE_FRAME.fullmatch(text)
        return (parts[1], parts[2] or "") if parts else (text, "")


def read(source: InputFile, options: ReadOptions) -> list[Profile]:
    is_bpftrace = re.search(rb"(?m)^@\w*\[", source.head)
    reader = _Bpftrace(source) if is_bpftrace else _DTrace(source)
    number, last = feed_lines(source, reader.add_lines)
    reader.add_lines(number, [last])
    source.warnings += reader.strays.warnings(source.name)
    if reader.chain:
        source.warnings.append(f"{source.name}: cut off, losing its last stack")
    functions = {each for counts in reader.counts.values() for chain in counts for each in chain}
    names = FunctionNames(source.name, functions, demangle=options.demangle)
    profiles = []
    for aggregation, counts in reader.counts.items():
        profile = Profile({}, event=aggregation.removeprefix("@") or None, exact=False)
        for chain, count in counts.items():
            stack = SEPARATOR.join(names.frames[each] for each in reversed(chain)) or UNKNOWN
            profile.stacks[stack] = profile.stacks.get(stack, 0) + count
            if not chain or _ADDRESS.fullmatch(chain[0][0]) or chain[0][0] == f"[{chain[0][1]}]":
                profile.accounting.unresolved += count
        if unresolved := profile.accounting.unresolved:
            profile.warnings.append(
                f"{source.name}: no symbol for {unresolved:,} of"
                f" {shortfalls.samples(profile.total)}"
            )
        names.finish(profile)
        profiles += [profile] * bool(profile.total)
    return profiles
