"""The files that a workload is given."""

from collections.abc import Sequence
from pathlib import Path

LARGEST_FILE_BYTES = 64 << 20


def named_files(arguments: Sequence[str], folder: Path = Path()) -> dict[str, bytes]:
    """The files below the folder that the arguments name, for a board to have too."""
    files = {}
    for argument in arguments:
        path = Path(argument.partition("=")[2] if argument.startswith("-") else argument)
        if path.is_absolute() or ".." in path.parts:
            continue
        try:
            if (folder / path).is_file() and (folder / path).stat().st_size <= LARGEST_FILE_BYTES:
                files[path.as_posix()] = (folder / path).read_bytes()
        except OSError:
            continue  # An argument need not be a name that the file system accepts.
    return files
