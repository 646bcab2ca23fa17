"""Obtains Mbed TLS, which gives the interpreter ssl, cryptolib, sha1 and md5."""

import shutil
from functools import cache
from pathlib import Path

from cheriscope.building.download import TREE
from cheriscope.errors import RunError
from cheriscope.messages import warn
from cheriscope.programs.micropython.source import library_source, pristine_source

_ERROR_NAMES = "lib/mbedtls_errors"


@cache
def source() -> Path | None:
    """Its entry in the cache. None, after a warning, if no pinned release can be had."""
    try:
        return library_source("Mbed TLS", "mbedtls", "MBEDTLS_SRC")
    except RunError as error:
        warn(f"building without TLS: {error}")
        return None


def add_to(tree: Path, entry: Path) -> None:
    """Put it where MicroPython's submodule would be. The variant's makefile looks for it there."""
    for part in ("include", "library"):
        shutil.copytree(entry / TREE / part, tree / "lib/mbedtls" / part)
    if not (tree / _ERROR_NAMES).exists():  # An older checkout lacks them.
        shutil.copytree(pristine_source() / _ERROR_NAMES, tree / _ERROR_NAMES)
