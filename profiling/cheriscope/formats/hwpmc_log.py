"""Reads the binary log of `pmcstat -O`, as sys/pmclog.h lays it out on 64-bit machines."""

import struct
from collections import Counter
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from cheriscope.errors import InputError
from cheriscope.formats import hwpmc_recording as log
from cheriscope.formats.hwpmc_profiles import fold_recording
from cheriscope.formats.options import ReadOptions
from cheriscope.formats.source import InputFile, blocks_of, decode
from cheriscope.model.profile import Profile
from cheriscope.symbols.elf import AARCH64, X86_64

_MAGIC = 0xEE
_HEADER_BYTES = 16
_CALLCHAIN = _MAGIC << 8 | 16
_FIRST_PC, _FIRST_CALLER = 32, 40
_NOT_ADDRESSES = 2  # A flag of AMD's instruction-based samples.
_OLD_INITIALIZE = b"\x14\x00\x02\xee"
_EVENT_FROM_TABLE = 0x200  # EV_PMU: the number indexes a table in that machine's libpmc.
_ARMV8_EVENTS = {
    0x14100 + number: name
    for number, name in {
        0x01: "L1I_CACHE_REFILL",
        0x03: "L1D_CACHE_REFILL",
        0x04: "L1D_CACHE",
        0x08: "INST_RETIRED",
        0x10: "BR_MIS_PRED",
        0x11: "CPU_CYCLES",
        0x12: "BR_PRED",
        0x13: "MEM_ACCESS",
        0x14: "L1I_CACHE",
        0x16: "L2D_CACHE",
        0x17: "L2D_CACHE_REFILL",
        0x19: "BUS_ACCESS",
    }.items()
}
_CPU_TYPES = {AARCH64: range(0x600, 0x700), X86_64: range(1, 0x100)}
# CLOSELOG is among them, since other processors' samples can follow it.
_TYPES_WITHOUT_EFFECT = (1, 7, 8, 10, 12, 13, 18, 19)


def _text(record: bytes, start: int) -> str:
    return decode(record[start:].partition(b"\0")[0])


def _words(layout: str, record: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{layout}", record, _HEADER_BYTES)


class _Scanner:
    def __init__(self, source: InputFile) -> None:
        self.recording = log.HwpmcLog(source.name)
        self._source = source
        self._version: int | None = None
        self._offset = 0
        """The file offset of the block being scanned."""
        self._samples = 0
        self._unknown_types: Counter[int] = Counter()
        self._changes: dict[int, Callable[[bytes], tuple[int, log.Action]]] = {
            6: lambda r: (_words("4xI", r)[0], log.Attach(_text(r, 24))),
            9: self._exec,
            11: lambda r: (_words("4xI", r)[0], log.Fork(_words("I", r)[0])),
            14: self._map_in,
            15: lambda r: (_words("I", r)[0], log.MapOut(*_words("8xQQ", r))),
            20: lambda r: (_words("I", r)[0], log.Named(_text(r, 24))),
        }
        self._others: dict[int, Callable[[bytes, int], None]] = {
            2: self._drop_notice,
            3: self._initialize,
            5: self._allocate,
            17: self._allocate_software,
        }

    def scan(self) -> None:
        name, warnings, rest = self._source.name, self._source.warnings, b""
        blocks = blocks_of(self._source.stream)
        for block in blocks:
            data = rest + block
            used, damaged = self._scan_block(data)
            self._offset, rest = self._offset + used, data[used:]
            if damaged:
                unread = len(rest) + sum(map(len, blocks))
                warnings.append(
                    f"{name}: byte {self._offset}: not a record of a 64-bit hwpmc log; the "
                    f"{unread:,} bytes from there on are left unread"
                )
                break
        else:
            if rest:
                self.recording.cut_off = int(rest[2:4] == _CALLCHAIN.to_bytes(2, "little"))
                loss = ", losing a sample" if self.recording.cut_off else ""
                warnings.append(f"{name}: byte {self._offset}: cut off within a record{loss}")
        for kind, number in sorted(self._unknown_types.items()):
            warnings.append(f"{name}: skipped {number:,} records of the unknown type {kind}")

    def _scan_block(self, data: bytes) -> tuple[int, bool]:
        """Read the whole records in `data`. Return the bytes used, and whether damage follows."""
        header, callers = struct.Struct("<HH").unpack_from, self.recording.callers
        starts: list[int] = []
        chains: list[int] = []
        position, size, damaged = 0, len(data), False
        while position + 4 <= size:
            length, kind = header(data, position)
            end = position + length
            if kind == _CALLCHAIN and length >= _FIRST_PC and not length & 7 and end <= size:
                starts.append(position)
                chains.append(callers[data[position + _FIRST_CALLER : end]])
            else:
                damaged = kind >> 8 != _MAGIC or length < _HEADER_BYTES or bool(length & 3)
                if damaged or end > size:
                    break
                try:
                    self._add_record(kind & 0xFF, data[position:end], position, len(starts))
                except struct.error:
                    damaged = True
                    break
            position = end
        self._add_samples(data, starts, chains)
        return position, damaged

    def _add_samples(self, data: bytes, starts: list[int], chains: list[int]) -> None:
        if not starts:
            return
        words = np.frombuffer(data, "<u4", len(data) // 4)
        first = np.array(starts) // 4

        def field(offset: int) -> NDArray[np.uint64]:
            return np.array(words.take(first + offset // 4, mode="clip"), np.uint64)

        samples = np.empty(len(starts), log.SAMPLE)
        # In halves, as records are aligned to only 4 bytes.
        samples["time"] = field(8) | field(12) << 32
        samples["leaf"] = field(_FIRST_PC) | field(_FIRST_PC + 4) << 32
        samples["pid"], samples["counter"], samples["callers"] = field(16), field(24), chains
        blank = (field(0) & 0xFFFF == _FIRST_PC) | (field(28) & _NOT_ADDRESSES != 0)
        samples["leaf"][blank] = samples["callers"][blank] = 0
        self.recording.samples.append(samples)
        self._samples += len(starts)

    def _add_record(self, kind: int, record: bytes, position: int, samples_in_block: int) -> None:
        if kind in self._changes:
            time = int.from_bytes(record[8:16], "little")
            pid, action = self._changes[kind](record)
            change = log.ProcessChange(time, self._samples + samples_in_block, pid, action)
            self.recording.changes.append(change)
        elif kind in self._others:
            self._others[kind](record, self._offset + position)
        elif kind == _CALLCHAIN & 0xFF:
            raise struct.error("not a whole number of addresses")
        elif kind not in _TYPES_WITHOUT_EFFECT:
            self._unknown_types[kind] += 1

    def _initialize(self, record: bytes, _offset: int) -> None:
        version, cpu_type = _words("II", record)
        self._version = self.recording.check_version(version)
        machines = (machine for machine, types in _CPU_TYPES.items() if cpu_type in types)
        self.recording.machine = next(machines, None)

    def _drop_notice(self, _record: bytes, _offset: int) -> None:
        self.recording.drop_notices += 1

    def _allocate(self, record: bytes, offset: int) -> None:
        pmcid, event, flags, period = _words("III4xQ", record)
        name = None if flags & _EVENT_FROM_TABLE else _ARMV8_EVENTS.get(event)
        allocation = log.Allocation(name or f"event-{event:#x}", name is not None, period)
        self.recording.allocate(f"byte {offset}", pmcid, allocation)

    def _allocate_software(self, record: bytes, offset: int) -> None:
        # The kernel writes a sampling period before the name, although its header has none.
        has_period = len(record) > 96
        pmcid, period = _words("I12xQ", record)
        name = _text(record, 40 if has_period else 32)
        allocation = log.Allocation(name, True, period if has_period else None)
        self.recording.allocate(f"byte {offset}", pmcid, allocation)

    def _exec(self, record: bytes) -> tuple[int, log.Action]:
        if self._version is None:
            raise InputError(
                f"{self._source.name}: the log's first record, its version, is missing"
            )
        layout, path_start = ("I4xQ", 32) if self._version == 9 else ("I4xQQ", 40)
        pid, *addresses = _words(layout, record)
        return pid, log.Exec(_text(record, path_start), tuple(addresses))

    def _map_in(self, record: bytes) -> tuple[int, log.Action]:
        pid, page_shift, start = _words("IB3xQ", record)
        page_bytes = 1 << (page_shift if page_shift in (14, 16) else 12)
        return pid, log.MapIn(_text(record, 32), start, page_bytes)


def read(source: InputFile, options: ReadOptions) -> list[Profile]:
    scanner = _Scanner(source)
    if source.head.startswith(_OLD_INITIALIZE):
        scanner.recording.check_version(int.from_bytes(source.head[12:16], "little"))
    scanner.scan()
    return fold_recording(scanner.recording, options)
