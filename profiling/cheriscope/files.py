"""Writes files safely, and reads parts of files that may be too large to hold."""

import os
import shutil
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from cheriscope.errors import InputError

_BLOCK_BYTES = 1 << 20
_LONGEST_LINE_BYTES = 64 << 20


@contextmanager
def writing(name: Path | str) -> Iterator[None]:
    """Name the file in any error, since the one for a full disk does not."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{name}: cannot write: {error.strerror}") from error


def as_bytes(content: str | bytes) -> bytes:
    return content.encode("utf-8", "surrogateescape") if isinstance(content, str) else content


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path`, so that an interruption leaves its earlier content whole."""
    with writing(path):
        if path.exists() and not path.is_file():
            path.write_bytes(as_bytes(content))  # A device or a pipe must not be renamed over.
            return
        destination = path.resolve()
        draft = destination.with_name(f".cheriscope-{os.getpid()}-{threading.get_ident()}.tmp")
        try:
            draft.write_bytes(as_bytes(content))
            draft.replace(destination)
        finally:
            draft.unlink(missing_ok=True)


def write_tree(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write files by their paths relative to `folder`, making the folders that they need."""
    for name, content in files.items():
        with writing(folder / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def tail(path: Path, size: int = _BLOCK_BYTES) -> bytes:
    """The last `size` bytes of a file, or nothing if there is no such file."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - size))
        return file.read(size)


def marked_lines(path: Path, mark: bytes) -> Iterator[tuple[int, bytes]]:
    """The number of each line that holds `mark`, and its text from the mark to its end."""
    number, unended = 1, b""
    try:
        with path.open("rb") as file:
            for block in iter(partial(file.read, _BLOCK_BYTES), b""):
                ended, newline, unended = (unended + block).rpartition(b"\n")
                for offset, line in enumerate(ended.split(b"\n") if mark in ended else ()):
                    if mark in line:
                        yield number + offset, line[line.index(mark) :] + newline
                number += ended.count(b"\n") + len(newline)
                start = unended.find(mark, -_LONGEST_LINE_BYTES)
                unended = unended[start:] if start >= 0 else unended[-len(mark) :]
    except OSError as error:
        raise InputError(f"{path}: cannot read: {error.strerror}") from error
    if mark in unended:
        yield number, unended
