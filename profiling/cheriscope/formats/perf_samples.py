"""Adds up the samples in `perf script` text."""

import re
from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from cheriscope.formats import perf_syntax, shortfalls
from cheriscope.formats.limits import limit_stacks
from cheriscope.formats.names import image_name, unresolved_name
from cheriscope.formats.options import ReadOptions
from cheriscope.formats.perf_syntax import Heading, PerfFrame
from cheriscope.formats.source import InputFile, decode, line_blocks
from cheriscope.model.profile import TRUNCATED_ROOT

_CACHE_BYTES = 48 << 20
_MAX_CACHED_LINES = 200_000
_INDEX_BYTES = array("I").itemsize
LAST_INDEX = (1 << 8 * _INDEX_BYTES) - 1
_NO_HEADING = Heading(b"", None, None, None, b"", b"")
_BLANK_LINE = re.compile(rb"\n\n")  # Nearly twice as fast as bytes.split.
_SOURCE_LINE = re.compile(rb"\s++(?:(.*):(\d+)|\S*\[[0-9a-f]+\])(?: \(inlined\))?\s*")
_KERNEL_START = 0xFF << 56

Chain = bytes
"""An array("I") of indices into PerfReader.functions, leaf first: quicker to hash than a tuple."""


def frames_in(chain: Chain) -> "array[int]":
    return array("I", chain)


def function_key(frame: PerfFrame) -> tuple[str, str]:
    # perf names a module [ext4], and a kernel that it cannot read not at all.
    is_kernel = frame.address >= _KERNEL_START and frame.image[:1] in ("", "[")
    image = "[kernel.kallsyms]" if is_kernel and frame.image != "[vsyscall]" else frame.image
    if frame.function:
        return frame.function, image
    return unresolved_name(image, frame.address), ""


@dataclass
class EventSamples:
    weights: defaultdict[tuple[bytes, Chain], int] = field(default_factory=lambda: defaultdict(int))
    """Summed periods, by process name and chain."""
    leaves: Counter[bytes] = field(default_factory=Counter)
    """Summed periods, by the line of the sampled frame."""
    count: int = 0


class PerfReader:
    def __init__(self, source: InputFile, options: ReadOptions) -> None:
        self.events: defaultdict[bytes | None, EventSamples] = defaultdict(EventSamples)
        self.functions: dict[tuple[str, str], int] = {(TRUNCATED_ROOT, ""): 0}
        self.places: dict[tuple[int, str], int] = {}
        """Frames by function and source line, numbered down from LAST_INDEX."""
        self.unresolved: set[int] = set()
        self.other_processes: Counter[str] = Counter()
        self.drop_notices = self.cut_off = 0
        self._source = source
        self._strays = shortfalls.StrayLines()
        self._wants_addresses, self._wants_lines = options.addresses, options.lines
        self._wanted = options.process and options.process.encode("utf-8", "surrogateescape")
        self._frames: dict[bytes, Chain] = {}
        self._inlined_lines: set[bytes] = set()
        self._callers: dict[bytes, Chain] = {}
        self._cached_bytes = 0
        self._last_frame_line = b""
        self._heading: Heading | None = None
        self._chain: list[Chain] = []
        self._leaf = b""

    def read(self) -> None:
        number, rest = 1, b""
        for block in line_blocks(self._source):
            *records, rest = _BLANK_LINE.split(rest + block)
            number = self._add_records(number, records)
            limit_stacks(self._source.name, sum(len(e.weights) for e in self.events.values()))
            if not records:  # Samples without call chains have no blank lines between them.
                *lines, rest = rest.split(b"\n")
                number = self._add_lines(number, lines)
        *lines, last = rest.split(b"\n")
        self._add_unterminated_line(self._add_lines(number, lines), last)
        self._end_sample()
        if _NO_HEADING.event in self.events and len(self.events) > 1:
            lost = self.events.pop(_NO_HEADING.event).count
            self.cut_off += lost
            self._warn(f"{shortfalls.samples(lost)} without a heading left out, as cut off")
        self._source.warnings += self._strays.warnings(self._source.name)

    def _warn(self, message: str) -> None:
        self._source.warnings.append(f"{self._source.name}: {message}")

    def _add_records(self, number: int, records: list[bytes]) -> int:
        """Add samples, with a fast path for known frames. Return the next line's number."""
        frames, known_callers = self._frames, self._callers
        for record in records:
            first, leaf, callers = (*record.split(b"\n", 2), b"", b"")[:3]
            heading = perf_syntax.parse_heading(first) if leaf in frames else None
            if heading and leaf not in self._inlined_lines:
                chain = known_callers.get(callers) or self._join_known_frames(callers)
                if chain is not None:
                    self._end_sample()
                    self._heading, self._chain, self._leaf = heading, [frames[leaf], chain], leaf
                    number += len(chain) // _INDEX_BYTES + 3
                    continue
            number = self._add_lines(number, [*record.split(b"\n"), b""])
        return number

    def _add_lines(self, first_number: int, lines: list[bytes]) -> int:
        """Add lines one at a time. Return the next line's number."""
        for number, line in enumerate(lines, first_number):
            self._add_line(number, line)
        return first_number + len(lines)

    def _join_known_frames(self, lines: bytes) -> Chain | None:
        if not lines:
            return b""
        try:
            chain = b"".join(map(self._frames.__getitem__, lines.split(b"\n")))
        except KeyError:
            return None
        # The first chains to be seen are mostly the common ones, so none is evicted.
        if self._cached_bytes < _CACHE_BYTES:
            self._cached_bytes += len(lines) + len(chain) + 200
            self._callers[lines] = chain
        return chain

    def _add_unterminated_line(self, number: int, line: bytes) -> None:
        content, heading = line.strip(), perf_syntax.parse_heading(line)
        names_images = self._last_frame_line.rstrip().endswith(b")")
        is_whole = content.endswith(b")") or (heading and heading.event and not heading.rest)
        if is_whole or not names_images or not content or content.startswith(b"#"):
            self._add_line(number, line)
        elif self._chain and line.startswith(b"\t"):
            self._chain.append(array("I", [self.functions[TRUNCATED_ROOT, ""]]).tobytes())
            self._warn(f"line {number}: cut off within a call chain")
        else:
            if line.startswith(b"\t"):
                self._heading = None
            self.cut_off = 1
            self._warn(f"line {number}: cut off, losing a sample")

    def _add_frame(self, line: bytes) -> bool:
        if line not in self._frames:
            frame = perf_syntax.parse_frame(line)
            if frame is None:
                return False
            index = self.functions.setdefault(function_key(frame), len(self.functions))
            if not frame.function:
                self.unresolved.add(index)
            if frame.inlined:
                self._inlined_lines.add(line)
            if len(self._frames) > _MAX_CACHED_LINES:
                self._frames.clear()
            self._frames[line], self._last_frame_line = array("I", [index]).tobytes(), line
        self._chain.append(self._frames[line])
        if not self._leaf and line not in self._inlined_lines:
            self._leaf = line
        return True

    def _add_line(self, number: int, line: bytes) -> None:
        if self._heading and (line in self._frames or line[:1] == b"\t") and self._add_frame(line):
            return
        if not line.strip():
            if self._heading is _NO_HEADING:
                self._end_sample()
            return
        heading = perf_syntax.parse_heading(line)
        if line.lstrip().startswith(b"#") and not (heading and heading.pid and heading.event):
            return
        heading = heading or perf_syntax.parse_untimed_heading(line)
        indented = line[:1].isspace()
        if heading is not None:
            self._end_sample()
            self._heading = heading
        elif (indented or line.rstrip().endswith(b")")) and self._add_frame(line):
            self._heading = self._heading or _NO_HEADING
        elif source := _SOURCE_LINE.fullmatch(line[:4096]):
            if self._wants_lines and source[2] not in (None, b"0"):
                self._add_place(f"{image_name(decode(source[1]))}:{decode(source[2])}")
        else:
            self._strays.add(number, line)
            if not indented:  # A damaged heading's frames are not the last sample's.
                self._end_sample()

    def _add_place(self, place: str) -> None:
        """Give the last frame its source line. Without a chain, that frame is in the heading."""
        if not self._chain and self._heading:
            self._add_frame(self._heading.rest)
        if (
            self._chain
            and len(last := frames_in(self._chain[-1])) == 1
            and last[0] < len(self.functions)
        ):
            index = self.places.setdefault((last[0], place), LAST_INDEX - len(self.places))
            self._chain[-1] = array("I", [index]).tobytes()
            if last[0] in self.unresolved:
                self.unresolved.add(index)

    def _end_sample(self) -> None:
        heading = self._heading
        if heading is None:
            return
        if side_band := heading.side_band:
            self.drop_notices += side_band.startswith(b"PERF_RECORD_LOST")
        elif self._wanted and self._wanted not in (heading.process, heading.pid, heading.tid):
            self.other_processes[decode(heading.process)] += 1
        else:
            if not self._chain:
                self._add_frame(heading.rest)
            event, period = self.events[heading.event], int(heading.period or 1) or 1
            event.count += 1
            event.weights[heading.process, b"".join(self._chain)] += period
            if self._wants_addresses:
                event.leaves[self._leaf] += period
        self._heading, self._chain, self._leaf = None, [], b""
