"""Reads the c18n statistics that CheriBSD's run-time linker writes to LD_COMPARTMENT_STATS."""

import struct
from pathlib import Path

from cheriscope.errors import InputError
from cheriscope.model.crossings import LinkerStatistics

_LAYOUT = struct.Struct("<7Q")  # struct rtld_c18n_stats, in sys/cheri/c18n.h.
_VERSION = 1


def read_linker_statistics(path: Path) -> LinkerStatistics:
    try:
        with path.open("rb") as file:
            content = file.read(_LAYOUT.size + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if len(content) != _LAYOUT.size:
        raise InputError(
            f"{path}: not the run-time linker's statistics, which are {_LAYOUT.size} bytes long"
        )
    version, *fields = _LAYOUT.unpack(content)
    if version != _VERSION:
        raise InputError(f"{path}: has statistics of version {version}; only {_VERSION} is known")
    return LinkerStatistics(*fields)
