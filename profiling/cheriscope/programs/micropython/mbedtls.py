"""Obtains Mbed TLS, which gives the interpreter ssl, cryptolib, sha1 and md5."""

import os
import shutil
from functools import cache
from pathlib import Path

import msgspec

from cheriscope.building.download import TREE, Download, downloaded
from cheriscope.errors import InputError, RunError
from cheriscope.messages import warn
from cheriscope.programs.micropython.source import pin, pristine_source

_GIVEN = "MBEDTLS_SRC"
_ERROR_NAMES = "lib/mbedtls_errors"


@cache
def source() -> Path | None:
    """Its entry in the cache. None, after a warning, if no pinned release can be had."""
    releases = msgspec.convert(pin()["mbedtls"], list[Download])
    if given := os.environ.get(_GIVEN):
        address = Path(given).expanduser().absolute().as_uri()
        releases = [Download(release.sha256, url=address) for release in releases]
    for release in releases:
        try:
            return downloaded("Mbed TLS", release)
        except RunError as error:
            failure = error
    if given:
        raise InputError(f"{_GIVEN}: {failure}")
    warn(f"building without TLS: {failure}; set {_GIVEN} to the archive")
    return None


def add_to(tree: Path, entry: Path) -> None:
    """Put it where MicroPython's submodule would be. The variant's makefile looks for it there."""
    for part in ("include", "library"):
        shutil.copytree(entry / TREE / part, tree / "lib/mbedtls" / part)
    if not (tree / _ERROR_NAMES).exists():  # An older checkout lacks them.
        shutil.copytree(pristine_source() / _ERROR_NAMES, tree / _ERROR_NAMES)
