"""Opens a recording as a stream of bytes, however it was compressed or saved."""

import codecs
import importlib
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast

from cheriscope.errors import InputError

STANDARD_INPUT = "-"
HEAD_BYTES = 1 << 16
BLOCK_BYTES = 1 << 18  # Stays in the cache between reading and splitting.
MAX_LINE_BYTES = 1 << 26

_DECOMPRESSORS = {b"\x1f\x8b": "gzip", b"\xfd7zXZ\x00": "lzma", b"BZh91AY&SY": "bz2"}
# UTF-32 comes first, as its little-endian mark starts with UTF-16's.
_WIDE_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


@dataclass
class Source:
    name: str
    stream: BinaryIO
    """Positioned at the start, after any byte order mark. Text is ASCII-compatible."""
    head: bytes
    """A copy of the stream's first bytes."""
    warnings: list[str]


def decode(raw: bytes) -> str:
    return raw.decode("utf-8", "surrogateescape")


class _Blocks(io.RawIOBase):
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


def _joined(blocks: Iterator[bytes]) -> BinaryIO:
    return cast(BinaryIO, io.BufferedReader(_Blocks(blocks), HEAD_BYTES))


def blocks_of(stream: BinaryIO, size: int = BLOCK_BYTES) -> Iterator[bytes]:
    return iter(partial(stream.read, size), b"")


def _peek(stream: BinaryIO) -> tuple[bytes, BinaryIO]:
    """The first bytes, and a stream that still starts with them."""
    head = stream.read(HEAD_BYTES)
    if stream.seekable():
        stream.seek(-len(head), io.SEEK_CUR)
        return head, stream

    def replayed() -> Iterator[bytes]:
        yield head
        yield from blocks_of(stream)

    return head, _joined(replayed())


def _decompressed(stream: BinaryIO, module: str, name: str, warnings: list[str]) -> Iterator[bytes]:
    library = importlib.import_module(module)
    damage = getattr(library, "LZMAError", zlib.error)
    try:
        with library.open(stream) as inner:
            # read1, because read would lose what it had gathered when the data ends early.
            yield from iter(partial(inner.read1, BLOCK_BYTES), b"")
    except EOFError:
        warnings.append(f"{name}: the compressed file is cut off; reading what it holds")
    except (OSError, damage) as error:
        raise InputError(f"{name}: the compressed data is damaged: {error}") from error


def _as_utf8(stream: BinaryIO, encoding: str) -> Iterator[bytes]:
    return (text.encode() for text in codecs.iterdecode(blocks_of(stream), encoding, "replace"))


def _unwrapped(stream: BinaryIO, name: str) -> Source:
    warnings: list[str] = []
    head, stream = _peek(stream)
    for magic, module in _DECOMPRESSORS.items():
        if head.startswith(magic):
            head, stream = _peek(_joined(_decompressed(stream, module, name, warnings)))
            break
    for mark, encoding in _WIDE_ENCODINGS.items():
        if head.startswith(mark):
            head, stream = _peek(_joined(_as_utf8(stream, encoding)))
            break
    if head.startswith(codecs.BOM_UTF8):
        head = head[len(stream.read(len(codecs.BOM_UTF8))) :]
    if b"\r" in head and b"\n" not in head and b"\0" not in head:
        head, stream = _peek(_joined(block.replace(b"\r", b"\n") for block in blocks_of(stream)))
    return Source(name, stream, head, warnings)


@contextmanager
def open_source(path: Path | str) -> Iterator[Source]:
    """Open a file, or standard input for the string "-"."""
    name = "standard input" if path == STANDARD_INPUT else str(path)
    with ExitStack() as stack:
        try:
            if path == STANDARD_INPUT:
                yield _unwrapped(sys.stdin.buffer, name)
            else:
                yield _unwrapped(stack.enter_context(Path(path).open("rb")), name)
        except OSError as error:
            raise InputError(f"{error.filename or name}: cannot read: {error.strerror}") from error


def line_blocks(source: Source) -> Iterator[bytes]:
    """The text in blocks of whole lines that end in LF. Only the last line can lack its LF."""
    for block in blocks_of(source.stream):
        if not block.endswith(b"\n"):
            rest = source.stream.readline(MAX_LINE_BYTES)
            if len(rest) == MAX_LINE_BYTES:
                raise InputError(f"{source.name}: a line is over {MAX_LINE_BYTES >> 20} MiB long")
            block += rest
        yield block.replace(b"\r\n", b"\n") if b"\r" in block else block
