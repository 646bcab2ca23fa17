"""A C program that is measured in MicroPython's place."""

from dataclasses import dataclass

SOURCE_ROOT = "/source"
"""Where the top of a project's tree lies, in its debugging information."""


@dataclass(frozen=True)
class Project:
    """A manifest keeps this, so it names no folder in full."""

    name: str
    words: tuple[str, ...]
    """What chooses it on a command line: `--program FILE`, or its C files."""
    entry: str
    """The copy of its source in the cache."""
    build: str
    """Shell commands that compile it with $CC, at the top of a copy of its source."""
    executable: str
    """What those commands make."""
    folder: str | None = None
    """Where its source is. None if that is downloaded."""
    files: tuple[str, ...] = ()
    """If given, only these files of the folder belong to it, and the headers that they include."""
