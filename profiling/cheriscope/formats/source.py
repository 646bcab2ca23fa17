"""Opens a recording as a stream of bytes, however it was compressed or saved."""

import codecs
import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, cast

from cheriscope.errors import InputError
from cheriscope.formats.limits import MAX_LINE_BYTES, limit_expansion

STANDARD_INPUT = "-"
HEAD_BYTES = 1 << 16
BLOCK_BYTES = 1 << 18  # Stays in the cache between reading and splitting.

# A file that starts like this is neither compressed nor marked with an encoding. It skips the
# libraries, which would take longer to import than a small file takes to read.
_PLAIN_START = re.compile(rb"(?!BZh\d)[\0-\x7f]{3}|[\0-\x7f]*\Z")


@dataclass
class InputFile:
    name: str
    stream: BinaryIO
    """The decompressed bytes, after any byte order mark. UTF-16 and UTF-32 arrive as UTF-8."""
    head: bytes
    """A copy of the stream's first bytes."""
    warnings: list[str]


def decode(raw: bytes) -> str:
    return raw.decode("utf-8", "surrogateescape")


def decode_document(raw: bytes) -> str:
    """Decode a whole file that a person saved, in UTF-8 or a Western code page."""
    if raw.isascii():  # Saves the import.
        return raw.decode()
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(raw, ["utf-8", "cp1252", "latin-1"]).unicode_markup or ""


class _BlockReader(io.RawIOBase):
    """A readable file made of the blocks that an iterator yields."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = filter(None, blocks)
        self._pending = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        self._pending = self._pending or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._pending))
        buffer[:size] = self._pending[:size]
        self._pending = self._pending[size:]
        return size


def _as_stream(blocks: Iterator[bytes]) -> BinaryIO:
    return cast(BinaryIO, io.BufferedReader(_BlockReader(blocks), HEAD_BYTES))


def blocks_of(stream: BinaryIO) -> Iterator[bytes]:
    return iter(partial(stream.read, BLOCK_BYTES), b"")


def _peek(stream: BinaryIO) -> tuple[bytes, BinaryIO]:
    """The first bytes, and a stream that still starts with them."""
    head = stream.read(HEAD_BYTES)
    if stream.seekable():
        stream.seek(-len(head), io.SEEK_CUR)
        return head, stream
    return head, _as_stream(chain([head], blocks_of(stream)))


def _decompressed(stream: BinaryIO, head: bytes, name: str, warnings: list[str]) -> BinaryIO:
    import bz2
    import gzip

    from xopen import xopen

    compressed = expanded = 0

    def counted() -> Iterator[bytes]:
        nonlocal compressed
        for block in iter(partial(stream.read, HEAD_BYTES), b""):
            compressed += len(block)
            yield block

    packed = _as_stream(counted())
    # xopen knows bzip2 only by the mark of its default level.
    inner: Any = bz2.open(packed) if head.startswith(b"BZh") else xopen(packed, "rb", threads=0)  # noqa: SIM115
    if isinstance(inner, gzip.GzipFile):  # xopen's own reader loses the last block of a cut file.
        inner = gzip.open(packed)  # noqa: SIM115

    def blocks() -> Iterator[bytes]:
        nonlocal expanded
        try:
            # read1, because read would lose what it had gathered when the data ends early.
            for block in iter(partial(inner.read1, BLOCK_BYTES), b""):
                expanded += len(block)
                limit_expansion(name, compressed, expanded)
                yield block
        except EOFError:
            warnings.append(f"{name}: the compressed file is cut off; reading what it holds")
        except InputError:
            raise
        except Exception as error:  # Each decompressor has its own type of error.
            raise InputError(f"{name}: the compressed data is damaged: {error}") from error

    return packed if inner is packed else _as_stream(blocks())


def _as_utf8(stream: BinaryIO, head: bytes) -> BinaryIO:
    """Skip any byte order mark, and convert UTF-16 or UTF-32. Other bytes pass unchanged."""
    from bs4.dammit import EncodingDetector

    unmarked, encoding = EncodingDetector.strip_byte_order_mark(head)
    stream.read(len(head) - len(unmarked))
    if encoding is None or encoding == "utf-8":
        return stream
    return _as_stream(map(str.encode, codecs.iterdecode(blocks_of(stream), encoding, "replace")))


def _prepare_input(stream: BinaryIO, name: str) -> InputFile:
    warnings: list[str] = []
    head, stream = _peek(stream)
    if not _PLAIN_START.match(head):
        head, stream = _peek(_decompressed(stream, head, name, warnings))
    if not _PLAIN_START.match(head):
        head, stream = _peek(_as_utf8(stream, head))
    if b"\r" in head and b"\n" not in head and b"\0" not in head:
        head, stream = _peek(_as_stream(block.replace(b"\r", b"\n") for block in blocks_of(stream)))
    return InputFile(name, stream, head, warnings)


@contextmanager
def open_source(path: Path | str) -> Iterator[InputFile]:
    """Open a file, or standard input for the string "-"."""
    name = "standard input" if path == STANDARD_INPUT else str(path)
    try:
        if path == STANDARD_INPUT:
            yield _prepare_input(sys.stdin.buffer, name)
        else:
            with io.FileIO(str(Path(path))) as file:
                file.name = ""  # Or xopen would trust the extension over the content.
                yield _prepare_input(io.BufferedReader(file), name)
    except OSError as error:
        raise InputError(f"{error.filename or name}: cannot read: {error.strerror}") from error


def line_blocks(source: InputFile) -> Iterator[bytes]:
    """The text in blocks of whole lines that end in LF. Only the last line can lack its LF."""
    for block in blocks_of(source.stream):
        if not block.endswith(b"\n"):
            rest = source.stream.readline(MAX_LINE_BYTES)
            if len(rest) == MAX_LINE_BYTES:
                raise InputError(f"{source.name}: a line is over {MAX_LINE_BYTES >> 20} MiB long")
            block += rest
        yield block.replace(b"\r\n", b"\n") if b"\r" in block else block


def feed_lines(source: InputFile, add: Callable[[int, list[bytes]], None]) -> tuple[int, bytes]:
    """Call `add(first_number, lines)` for each block. Return the unended last line, numbered."""
    number, last = 1, b""
    for block in line_blocks(source):
        *lines, last = block.split(b"\n")
        add(number, lines)
        number += len(lines)
    return number, last
