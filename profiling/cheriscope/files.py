"""Writes that replace a file whole or not at all."""

import os
import threading
from collections.abc import Mapping
from pathlib import Path

from cheriscope.errors import InputError


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path`, so that an interruption leaves its earlier content whole."""
    data = content.encode("utf-8", "surrogateescape") if isinstance(content, str) else content
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # A device or a pipe must not be renamed over.
            return
        destination = path.resolve()
        draft = destination.with_name(f".cheriscope-{os.getpid()}-{threading.get_ident()}.tmp")
        try:
            draft.write_bytes(data)
            draft.replace(destination)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from error


def write_tree(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write files by their paths relative to `folder`, making the folders that they need."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
