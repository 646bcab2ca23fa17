"""Parses the headings and frames of `perf script` text, under any choice of fields (-F)."""

import re
from functools import lru_cache
from typing import NamedTuple

from cheriscope.formats.source import decode

# A process name can hold spaces and digits, so the time is what anchors the fields.
_TIME = re.compile(rb"(?<!\S)\d++[.,]\d++:(?:\s++|$)")
_BEFORE_TIME = re.compile(
    rb"(.*?)(?:(?:^|\s++)(-?\d++)(?:/(-?\d++))?(?:\s++\[-?\d++\])?(?:\s++[KUHGgMEFSp]{1,3})?"
    rb"|\s++\[-?\d++\])?"
)
_AFTER_TIME = re.compile(
    rb"(?:(\d{1,20})(?:\s++(?=\S+:(?:\s|$))|\s*+$|\s++(?=[0-9a-f]++\s)))?(?:(\S+):(?:\s++|$))?(.*)"
)
# Without a time, only its ten columns tell a period from a process id.
_UNTIMED = re.compile(
    rb"\s*+(\S.{0,63}?)(?:\s++(-?\d++)(?:/(-?\d++))?)?(?:\s++\[-?\d++\])?"
    rb"(?:(?=[ \d]{10}\d)\s++(\d{1,20}))?(?:\s++(\S+):(?=\s|$))?\s*+((?(5).*))$"
)
_FRAME = re.compile(rb"\s*+([0-9a-f]{1,16})(?:\s++(.*))?")
# Names and paths both hold spaces and brackets, so the offset is the best divider, if there is one.
_WITH_OFFSET_AND_IMAGE = re.compile(r"(.*?)\+0x([0-9a-f]++)\s++\((.*)\)")
_WITH_OFFSET = re.compile(r"(.*?)\+0x([0-9a-f]++)")
_WITH_IMAGE = re.compile(r"(?:(.*?)\s)??\(([/\[].*|[^()]*)\)")
_MAX_LINE_BYTES = 1 << 16
_MAX_BYTES_TO_TIME = 200
_NO_SYMBOL = ("", "[unknown]")


class Heading(NamedTuple):
    process: bytes
    pid: bytes | None
    tid: bytes | None
    period: bytes | None
    event: bytes | None
    rest: bytes
    """The rest of the line: a tracepoint's fields, or the frame of a sample without a chain."""

    @property
    def side_band(self) -> bytes | None:
        """The kind of record, if this is not a sample but one that --show-*-events adds."""
        text = self.event or self.rest
        return text if text.startswith(b"PERF_RECORD_") else None


class PerfFrame(NamedTuple):
    address: int
    function: str
    """The function's name, or empty if perf found no symbol."""
    offset: int | None
    image: str
    inlined: bool


@lru_cache(maxsize=4096)
def _process_fields(text: bytes) -> tuple[bytes, ...]:
    match = _BEFORE_TIME.fullmatch(text.strip())
    return match.groups() if match else ()


@lru_cache(maxsize=256)
def _event_fields(text: bytes) -> tuple[bytes, ...]:
    match = _AFTER_TIME.match(text)
    return match.groups() if match else ()


def parse_heading(line: bytes) -> Heading | None:
    time = _TIME.search(line, 0, _MAX_BYTES_TO_TIME)
    if time is None:
        return None
    start, end = time.span()
    return Heading._make(_process_fields(line[:start]) + _event_fields(line[end:]))


def parse_untimed_heading(line: bytes) -> Heading | None:
    match = _UNTIMED.match(line, 0, _MAX_LINE_BYTES)
    if match is None:
        return None
    heading = Heading._make(match.groups())
    has_fields = all if line[:1].isspace() else any  # An indented line is more likely a frame.
    return heading if has_fields((heading.pid, heading.event)) else None


def parse_frame(line: bytes) -> PerfFrame | None:
    match = _FRAME.fullmatch(line)
    if match is None:
        return None
    function, offset, image = decode(match[2] or b"").strip(), None, ""
    if not function.endswith(")"):
        if parts := _WITH_OFFSET.fullmatch(function):
            function, offset = parts[1], int(parts[2], 16)
    elif parts := _WITH_OFFSET_AND_IMAGE.fullmatch(function):
        function, offset, image = parts[1], int(parts[2], 16), parts[3]
    elif parts := _WITH_IMAGE.fullmatch(function):
        function, image = (parts[1] or "").rstrip(), parts[2]
    inlined = image == "inlined"
    image = "" if inlined or image == "[unknown]" else image.removesuffix(" (deleted)")
    return PerfFrame(
        int(match[1], 16), "" if function in _NO_SYMBOL else function, offset, image, inlined
    )
