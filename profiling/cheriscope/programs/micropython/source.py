"""Obtains MicroPython's source, verifies it against the pin, and applies the patch series."""

import lzma
import os
import re
import shutil
import tarfile
import tempfile
import tomllib
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from cheriscope import resources
from cheriscope.building.cache import (
    cache_key,
    cache_root,
    cached,
    digest_files,
    files_under,
    log_path,
)
from cheriscope.building.download import Download, download, downloaded
from cheriscope.building.logged import run_logged
from cheriscope.errors import InputError, RunError
from cheriscope.files import write_tree
from cheriscope.messages import step
from cheriscope.model.source import Source

VARIANT = "cheri"
OUR_VARIANT, VARIANT_FOLDER = resources.PORT / "variant", f"ports/unix/variants/{VARIANT}"
_GIVEN = "MICROPYTHON_SRC"
_MESSAGE = re.compile(rb"\A.*?^(?=diff --git |--- )", re.DOTALL | re.MULTILINE)


@cache
def pin() -> dict[str, Any]:
    return tomllib.loads((resources.PORT / "source.toml").read_text())


def micropython_version() -> str:
    return str(pin()["version"])


def pristine_source() -> Path:
    """The parts of upstream's tree that the project uses, verified and unchanged."""
    _check_given_source()
    return cached(f"source-{cache_key(pin()['digests'])}", _obtain)


def library_source(title: str, table: str, variable: str) -> Path:
    """The cache's entry for the first release in a table of source.toml that can be had.

    If the environment's `variable` names an archive, that must be one of them.
    """
    releases = msgspec.convert(pin()[table], list[Download])
    if given := os.environ.get(variable):
        address = Path(given).expanduser().absolute().as_uri()
        releases = [Download(release.sha256, url=address) for release in releases]
    for release in releases:
        try:
            return downloaded(title, release)
        except RunError as error:
            failure = error
    if given:
        raise InputError(f"{variable}: {failure}")
    raise RunError(f"{failure}; set {variable} to the archive")


def series_patches() -> list[Path]:
    return sorted(resources.PATCHES.glob("*.patch"))


def used_parts(*, tests: bool) -> list[str]:
    """The files and folders of upstream's tree that the project uses."""
    return [part for part in pin()["digests"] if tests or part != "tests"]


def tree_of(source: Source | None) -> Path:
    return cache_root() / source.entry if source else patched_source()


def patched_source() -> Path:
    """Upstream's tree with the series applied, and our variant in place."""
    _check_given_source()
    series = series_patches()
    # Rewording a patch's message changes no build.
    contents = [_MESSAGE.sub(b"", patch.read_bytes()) for patch in series]
    name = f"patched-{cache_key(pin()['digests'], contents, digest_files(OUR_VARIANT))}"

    def apply(tree: Path) -> None:
        shutil.copytree(pristine_source(), tree, dirs_exist_ok=True)
        for patch in series:
            command = ["patch", "-p1", "--forward", "--no-backup-if-mismatch", "-i", str(patch)]
            run_logged(f"applying {patch.name}", command, log_path(name), cwd=tree)
        shutil.copytree(OUR_VARIANT, tree / VARIANT_FOLDER)

    return cached(name, apply)


def _check_given_source() -> None:
    """Verify MICROPYTHON_SRC, even if the cache has the source. Once is enough until it changes."""
    if given := os.environ.get(_GIVEN):
        origin = Path(given).expanduser().absolute()
        parts = [origin / part for part in pin()["digests"]] if origin.is_dir() else [origin]
        files = (file for part in parts for file in files_under(part))
        state = [(file, file.stat().st_ctime_ns) for file in files]

        def verify(_marker: Path) -> None:
            with tempfile.TemporaryDirectory(prefix="cheriscope-") as scratch:
                _obtain(Path(scratch))

        cached(f"verified-{cache_key(pin()['digests'], origin, state)}", verify)


def _obtain(tree: Path) -> None:
    if given := os.environ.get(_GIVEN):
        if not Path(given).expanduser().exists():
            raise InputError(f"{_GIVEN}: {given}: no such file or folder")
        _take_source(Path(given).expanduser(), tree, given)
    else:
        with step(f"Downloading MicroPython {micropython_version()}"):
            _download(tree)


def _download(tree: Path) -> None:
    unpack = partial(_take_source, tree=tree, shown_as="the archive")
    try:
        download(pin()["debian_archive"], pin()["release_archive"], tree, unpack)
    except RunError as error:
        raise RunError(
            f"cannot download MicroPython ({error}); "
            f"set {_GIVEN} to a tree or an archive of version {micropython_version()}"
        ) from error


def _is_used(relative: PurePosixPath, parts: tuple[str, ...]) -> bool:
    # A tree that has been built or tested in holds products as well as sources.
    folders = relative.parts[:-1]
    if any(part in ("build", "results") or part.startswith("build-") for part in folders):
        return False
    return ".." not in folders and f"{relative}/".startswith(parts)


def used_files(origin: Path, *, tests: bool = False) -> Iterator[tuple[str, int, bytes]]:
    """The path, the mode and the content of each file that we use from a folder or an archive."""
    parts = used_parts(tests=tests)
    prefixes = tuple(f"{part}/" for part in parts)
    for relative, mode, read in _files_in(origin, parts):
        if _is_used(relative, prefixes):
            yield str(relative), 0o755 if mode & 0o100 else 0o644, read()


def copy_used(origin: Path, tree: Path, *, tests: bool = False) -> None:
    for name, mode, content in used_files(origin, tests=tests):
        write_tree(tree, {name: content})
        (tree / name).chmod(mode)


def _take_source(origin: Path, tree: Path, shown_as: str) -> None:
    """Copy the files that we use from a folder or an archive into `tree`, and verify them."""
    try:
        copy_used(origin, tree, tests=True)
    except (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError) as error:
        raise InputError(f"{shown_as}: not a whole tar or zip archive") from error
    for part, expected in pin()["digests"].items():
        files = files_under(tree / part)
        if digest_files(tree, files) != expected:
            cause = "differs from the release" if files else "is missing"
            raise InputError(f"{shown_as}: not MicroPython {micropython_version()}: {part} {cause}")


def _files_in(
    origin: Path, parts: list[str]
) -> Iterator[tuple[PurePosixPath, int, Callable[[], bytes]]]:
    """Each file's path below the top folder, its mode, and a function that reads it."""

    def below_top(name: str) -> PurePosixPath:
        return PurePosixPath(*PurePosixPath(name).parts[1:])

    if origin.is_dir():
        for file in (file for part in parts for file in files_under(origin / part)):
            yield PurePosixPath(file.relative_to(origin)), file.stat().st_mode, file.read_bytes
    elif tarfile.is_tarfile(origin):
        with tarfile.open(origin) as tar:
            for member in tar:
                if member.isfile() and (stream := tar.extractfile(member)):
                    yield below_top(member.name), member.mode, stream.read
    else:
        with zipfile.ZipFile(origin) as zipped:
            for entry in (entry for entry in zipped.infolist() if not entry.is_dir()):
                yield (
                    below_top(entry.filename),
                    entry.external_attr >> 16,
                    partial(zipped.read, entry),
                )
