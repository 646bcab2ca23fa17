"""Reads the text that `pmcstat -R LOG` prints. It has no times, so file order is used."""

import re
import struct
from collections.abc import Callable

import numpy as np

from cheriscope.formats import hwpmc_recording as log
from cheriscope.formats.hwpmc_profiles import fold_recording
from cheriscope.formats.options import ReadOptions
from cheriscope.formats.shortfalls import StrayLines
from cheriscope.formats.source import InputFile, decode, feed_lines
from cheriscope.model.profile import Profile
from cheriscope.symbols.elf import AARCH64, X86_64

_TAGS_WITHOUT_EFFECT = frozenset(
    b"closelog cswval detach exit exitval thr-create thr-exit unknown userdata".split()
)
_CPU_NAMES = {AARCH64: re.compile("ARMv8", re.I), X86_64: re.compile("AMD|Intel", re.I)}
_MAX_CACHED_LINES = 200_000

_Words = list[bytes]


def _address(word: bytes) -> int:
    address = int(word, 16)
    if not 0 <= address < 1 << 64:
        raise ValueError(word)
    return address


def _id(word: bytes) -> int:
    return int(word, 0) & 0xFFFFFFFF  # The kernel's pid is printed as -1.


def _exec(words: _Words, path: str) -> tuple[bytes, log.Action]:
    if len(words) not in (3, 4):
        raise ValueError(words)
    return words[1], log.Exec(path, tuple(map(_address, words[2:])))


_CHANGES: dict[bytes, Callable[[_Words, str], tuple[bytes, log.Action]]] = {
    b"attach": lambda words, path: (words[1], log.Attach(path)),
    b"create": lambda words, name: (words[0], log.Named(name)),
    b"exec": _exec,
    b"fork": lambda words, _: (words[1], log.Fork(_id(words[0]))),
    b"map-in": lambda words, path: (words[0], log.MapIn(path, _address(words[1]))),
    b"map-out": lambda words, _: (words[0], log.MapOut(_address(words[1]), _address(words[2]))),
}


class _DumpReader:
    def __init__(self, name: str) -> None:
        self.recording = log.HwpmcLog(name)
        self.strays = StrayLines()
        self.first_incomplete: int | None = None
        self._rows: list[tuple[int, int, int, int, int]] = []
        self._samples = 0
        self._sample: tuple[int, int, int, int] | None = None
        """The sample being read: its line number, pid, pmcid and number of addresses."""
        self._addresses: list[bytes] = []
        self._address_lines: dict[bytes, bytes] = {}

    def add_lines(self, first_number: int, lines: list[bytes]) -> None:
        known, addresses = self._address_lines, self._addresses
        for number, line in enumerate(lines, first_number):
            if line in known and self._sample:
                addresses.append(known[line])
                continue
            try:
                self._add_line(number, line)
            except (ValueError, IndexError):
                self.strays.add(number, line)
        self.store_rows()

    def store_rows(self) -> None:
        if self._rows:
            self.recording.samples.append(np.array(self._rows, log.SAMPLE))
            self._rows.clear()

    def end_sample(self) -> None:
        if self._sample is not None:
            number, pid, pmcid, announced = self._sample
            if len(self._addresses) >= announced:
                chain = b"".join(self._addresses[:announced])
                callers = self.recording.callers[chain[8:]]
                self._rows.append((0, int.from_bytes(chain[:8], "little"), callers, pid, pmcid))
                self._samples += 1
            else:
                self.recording.cut_off += 1
                self.first_incomplete = self.first_incomplete or number
        self._sample = None
        self._addresses.clear()

    def _add_line(self, number: int, line: bytes) -> None:
        fields, quote, rest = line.partition(b'"')
        if not fields.strip() or fields.lstrip().startswith(b"#"):
            return
        tag, *words = fields.split()
        if tag == b"...":
            if self._sample is None or len(self._addresses) >= self._sample[3]:
                raise ValueError(line)
            if len(self._address_lines) > _MAX_CACHED_LINES:
                self._address_lines.clear()
            self._address_lines[line] = struct.pack("<Q", _address(words[0]))
            self._addresses.append(self._address_lines[line])
            return
        self.end_sample()
        text, closing_quote, _ = rest.rpartition(b'"')
        if quote != closing_quote:
            raise ValueError(line)
        self._add_record(number, tag, words, decode(text))

    def _add_record(self, number: int, tag: bytes, words: _Words, text: str) -> None:
        recording = self.recording
        if tag == b"callchain":
            self._sample = number, _id(words[0]), _id(words[1]), _id(words[3])
        elif tag in _CHANGES:
            pid, action = _CHANGES[tag](words, text)
            recording.changes.append(log.ProcessChange(0, self._samples, _id(pid), action))
        elif tag in (b"allocate", b"allocatedyn"):
            recording.allocate(f"line {number}", _id(words[0]), log.Allocation(text, True, None))
        elif tag == b"initlog":
            recording.machine = next((m for m, cpu in _CPU_NAMES.items() if cpu.match(text)), None)
        elif tag == b"drop":
            recording.drop_notices += 1
        elif tag not in _TAGS_WITHOUT_EFFECT:
            raise ValueError(tag)


def read(source: InputFile, options: ReadOptions) -> list[Profile]:
    reader = _DumpReader(source.name)
    number, last = feed_lines(source, reader.add_lines)
    reader.add_lines(number, [last])
    reader.end_sample()
    reader.store_rows()
    source.warnings += reader.strays.warnings(source.name)
    if reader.first_incomplete:
        source.warnings.append(
            f"{source.name}: line {reader.first_incomplete}: a call chain is cut off, and is left "
            f"out ({reader.recording.cut_off:,} in all)"
        )
    return fold_recording(reader.recording, options)
