"""Reads the call graphs of `pmcstat -G`.

The tree is upside down: roots are the sampled functions, and children are their callers. What a
node counts beyond its children is the chains that ended there.
"""

import re
from collections import Counter
from dataclasses import dataclass, field

from cheriscope.errors import InputError
from cheriscope.formats.names import FunctionNames, unresolved_name
from cheriscope.formats.options import ReadOptions
from cheriscope.formats.shortfalls import StrayLines, samples, unresolved_warning
from cheriscope.formats.source import InputFile, decode, feed_lines
from cheriscope.model.profile import SEPARATOR, TRUNCATED_ROOT, Profile

_SECTION = re.compile(rb"(\s*+)@\s++(\S.*?)\s\s{0,80}\[(\d{1,20})\s+samples\]\s*")
_NODE = re.compile(rb"(\s*+)[\d.,]++%\s*+\[(\d{1,20})\]\s++(\S.*)")
_IMAGE = re.compile(r"\s@\s")
_ADDRESS = re.compile(r"0x[0-9a-f]+")
_NOT_DATA = re.compile(rb"\s*+(?:#|CONVERSION STATISTICS|\Z)")
_DEFAULT_DEPTH = 16
_LOST_ROOT = 0

_Chain = tuple[int, ...]
"""Frames by number, leaf first."""


@dataclass
class _EventGraph:
    chains: Counter[_Chain] = field(default_factory=Counter)
    missing: int = 0
    warnings: list[str] = field(default_factory=list)


class _GraphReader:
    def __init__(self, name: str) -> None:
        self.events: dict[str, _EventGraph] = {}
        self.functions: dict[tuple[str, str], int] = {(TRUNCATED_ROOT, ""): _LOST_ROOT}
        self.strays = StrayLines()
        self._name = name
        self._event: _EventGraph | None = None
        self._section_line = self._margin = self._announced = self._seen = 0
        self._path: list[int] = []
        self._unclaimed: list[int] = []
        """For each node on the path, the samples that no caller has accounted for yet."""
        self._image = ""
        self._labels: dict[tuple[bytes, str], tuple[int, str]] = {}

    def add_lines(self, first_number: int, lines: list[bytes]) -> None:
        path, unclaimed, labels = self._path, self._unclaimed, self._labels
        for number, line in enumerate(lines, first_number):
            node = _NODE.match(line)
            if node is None:
                self._add_other_line(number, line)
                continue
            indent, digits, label = node.groups()
            depth, count = len(indent) - self._margin, int(digits)
            if depth != len(path):
                if not 0 <= depth < len(path):
                    raise self._error(number, "its indentation does not follow from the line above")
                self._close_down_to(depth)
            if depth:
                unclaimed[-1] -= count
                if unclaimed[-1] < 0:
                    raise self._error(number, "callers count more than the function they called")
            elif self._event is None:
                raise self._error(number, "expected `@ EVENT [N samples]` first")
            else:
                self._seen += count
            # The image is printed only where it differs from the line above, not from the parent.
            frame, self._image = labels.get((label, self._image)) or self._add_label(label)
            path.append(frame)
            unclaimed.append(count)

    def finish(self, number: int, unterminated: bytes) -> None:
        if unterminated.strip():
            node = _NODE.match(unterminated)
            last_root = int(node[2]) if node and len(node[1]) == self._margin else 0
            if self._seen + last_root >= self._announced:
                self.add_lines(number, [unterminated])
        if self._seen < self._announced and self._event is not None:
            self._close_down_to(0, (_LOST_ROOT,))
        self._end_section()

    def _error(self, number: int, cause: str) -> InputError:
        return InputError(f"{self._name}: line {number}: {cause}")

    def _add_label(self, label: bytes) -> tuple[int, str]:
        function, *images = _IMAGE.split(decode(label).strip(), maxsplit=1)
        image = images[0].strip() if images else self._image
        frame = self.functions.setdefault((function.strip(), image), len(self.functions))
        self._labels[label, self._image] = frame, image
        return frame, image

    def _close_down_to(self, depth: int, beyond: _Chain = ()) -> None:
        while len(self._path) > depth:
            if (ended_here := self._unclaimed.pop()) and self._event is not None:
                self._event.chains[(*self._path, *beyond)] += ended_here
            self._path.pop()

    def _add_other_line(self, number: int, line: bytes) -> None:
        if section := _SECTION.fullmatch(line):
            self._end_section()
            self._event = self.events.setdefault(decode(section[2]), _EventGraph())
            self._section_line, self._margin = number, len(section[1])
            self._announced, self._seen = int(section[3]), 0
        elif line.lstrip().startswith(b"@"):  # Skipping it could merge two events.
            raise self._error(number, "expected `@ EVENT [N samples]`")
        elif not _NOT_DATA.match(line):
            self.strays.add(number, line)

    def _end_section(self) -> None:
        self._close_down_to(0)
        if self._event is not None and self._seen != self._announced:
            missing = max(0, self._announced - self._seen)
            self._event.missing += missing
            verdict = f"cut off, with {samples(missing)} missing" if missing else "damaged"
            self._event.warnings.append(
                f"{self._name}: line {self._section_line}: the graph is {verdict}: its heading "
                f"says {self._announced:,} and it holds {self._seen:,}"
            )


def read(source: InputFile, options: ReadOptions) -> list[Profile]:
    reader = _GraphReader(source.name)
    reader.finish(*feed_lines(source, reader.add_lines))
    source.warnings += reader.strays.warnings(source.name)

    unresolved = {
        frame: unresolved_name(image, int(function, 16))
        for (function, image), frame in reader.functions.items()
        if _ADDRESS.fullmatch(function)
    }
    named = [pair for pair, frame in reader.functions.items() if frame not in unresolved]
    names = FunctionNames(source.name, named, demangle=options.demangle)
    frames = [unresolved.get(n) or names.frames[pair] for pair, n in reader.functions.items()]
    profiles = []
    for event_name, event in reader.events.items():
        if not event.chains:
            source.warnings += event.warnings
            continue
        profile = Profile({}, event=event_name, exact=False, warnings=event.warnings)
        for chain, count in event.chains.items():
            stack = SEPARATOR.join(map(frames.__getitem__, reversed(chain)))
            profile.stacks[stack] = profile.stacks.get(stack, 0) + count
            profile.accounting.unresolved += count if chain[0] in unresolved else 0
        profile.accounting.cut_off = event.missing
        names.finish(profile)
        _note_shortfalls(source.name, event, profile)
        profiles.append(profile)
    return profiles


def _note_shortfalls(name: str, event: _EventGraph, profile: Profile) -> None:
    if profile.accounting.unresolved:
        profile.warnings.append(
            unresolved_warning(name, profile.accounting.unresolved, profile.total)
        )
    if max(len(chain) - (chain[-1] == _LOST_ROOT) for chain in event.chains) == _DEFAULT_DEPTH:
        count = sum(n for chain, n in event.chains.items() if len(chain) >= _DEFAULT_DEPTH)
        profile.warnings.append(
            f"{name}: {samples(count)} stop at pmcstat's default depth, and may have lost their "
            "roots; give pmcstat -z 128, or read the binary log"
        )
