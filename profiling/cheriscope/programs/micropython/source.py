"""Obtains MicroPython's source, verifies it against the pin, and applies the patch series."""

import os
import re
import shutil
import subprocess
import tomllib
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from cheriscope import resources
from cheriscope.building.cache import (
    cache_key,
    cached,
    digest_files,
    digest_folder,
    files_under,
    log_path,
)
from cheriscope.building.logged import run_logged
from cheriscope.errors import InputError, RunError
from cheriscope.messages import step

VARIANT = "cheri"
_DOWNLOAD_TIMEOUT_SECONDS = 60
_MESSAGE = re.compile(rb"\A.*?^(?=diff --git |--- )", re.DOTALL | re.MULTILINE)


@cache
def _pin() -> dict[str, Any]:
    return tomllib.loads((resources.PORT / "source.toml").read_text())


def micropython_version() -> str:
    return str(_pin()["version"])


def pristine_source() -> Path:
    """The parts of upstream's tree that the project uses, verified and unchanged."""
    return cached(f"source-{cache_key(_pin()['digests'])}", _obtain)


def patch_series() -> list[Path]:
    return sorted(resources.PATCHES.glob("*.patch"))


def patched_source() -> Path:
    """Upstream's tree with the series applied, and our variant in place."""
    series = patch_series()
    variant = resources.PORT / "variant"
    # Rewording a patch's message changes no build.
    contents = [_MESSAGE.sub(b"", patch.read_bytes()) for patch in series]
    name = f"patched-{cache_key(_pin()['digests'], contents, digest_folder(variant))}"

    def apply(tree: Path) -> None:
        shutil.copytree(pristine_source(), tree, dirs_exist_ok=True)
        for patch in series:
            command = ["patch", "-p1", "--forward", "--no-backup-if-mismatch", "-i", str(patch)]
            run_logged(f"applying {patch.name}", command, log_path(name), cwd=tree)
        shutil.copytree(variant, tree / "ports/unix/variants" / VARIANT)

    return cached(name, apply)


def _obtain(tree: Path) -> None:
    given = os.environ.get("MICROPYTHON_SRC")
    if not given:
        with step(f"Downloading MicroPython {micropython_version()}"):
            _download(tree)
        return
    origin = Path(given).expanduser()
    if origin.is_dir():
        _copy_tree(origin, tree)
    elif origin.is_file():
        _unpack(origin, tree, given)
    else:
        raise InputError(f"MICROPYTHON_SRC: {given}: no such file or folder")
    _verify(tree, given)


def _download(tree: Path) -> None:
    import http.client
    import urllib.request

    addresses = [mirror + _pin()["debian_archive"] for mirror in _apt_mirrors()]
    failures = []
    for address in [*addresses, _pin()["release_archive"]]:
        archive = tree / "archive"
        try:
            with (
                urllib.request.urlopen(address, timeout=_DOWNLOAD_TIMEOUT_SECONDS) as response,
                archive.open("wb") as file,
            ):
                shutil.copyfileobj(response, file)
            _unpack(archive, tree, "the archive")
            archive.unlink()
            _verify(tree, "the archive")
        except (OSError, http.client.HTTPException, InputError) as error:
            failures.append(f"{address}: {error}")
            shutil.rmtree(tree)
            tree.mkdir()
        else:
            return
    raise RunError(
        f"cannot download MicroPython ({'; '.join(failures)}); "
        f"set MICROPYTHON_SRC to a tree or an archive of version {micropython_version()}"
    )


def _apt_mirrors() -> list[str]:
    """The Debian archives that this machine's apt uses."""
    if not shutil.which("apt-get"):
        return []
    command = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    listed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    if not listed:  # Labels are known only after `apt-get update`.
        command = [*command[:-1], "--no-release-info", "Component: main"]
        listed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    mirrors: list[str] = []
    for address in dict.fromkeys(listed.split()):
        if address.startswith("mirror+file:"):
            mirror_list = Path(address.removeprefix("mirror+file:")).read_text()
            mirrors += [line.split()[0] for line in mirror_list.splitlines() if "://" in line]
        else:
            mirrors.append(address)
    usable = (mirror for mirror in mirrors if mirror.startswith(("http:", "https:", "file:")))
    return [mirror.rstrip("/") + "/" for mirror in usable]


def _is_used(relative: PurePosixPath) -> bool:
    # A tree that has been built or tested in holds products as well as sources.
    folders = relative.parts[:-1]
    if any(part in ("build", "results") or part.startswith("build-") for part in folders):
        return False
    return ".." not in folders and any(map(relative.is_relative_to, _pin()["digests"]))


def _store(destination: Path, content: bytes, mode: int) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    destination.write_bytes(content)
    destination.chmod(0o755 if mode & 0o100 else 0o644)


def _copy_tree(origin: Path, tree: Path) -> None:
    for part in _pin()["digests"]:
        for file in files_under(origin / part):
            relative = file.relative_to(origin)
            if _is_used(PurePosixPath(relative)):
                _store(tree / relative, file.read_bytes(), file.stat().st_mode)


def _unpack(archive: Path, tree: Path, shown_as: str) -> None:
    import lzma
    import tarfile
    import zipfile
    import zlib

    def below_top(name: str) -> PurePosixPath:
        return PurePosixPath(*PurePosixPath(name).parts[1:])

    try:
        if not tarfile.is_tarfile(archive):
            with zipfile.ZipFile(archive) as zipped:
                for entry in zipped.infolist():
                    if not entry.is_dir() and _is_used(relative := below_top(entry.filename)):
                        _store(tree / relative, zipped.read(entry), entry.external_attr >> 16)
            return
        with tarfile.open(archive) as tar:
            for member in tar:
                relative = below_top(member.name)
                if member.isfile() and _is_used(relative) and (file := tar.extractfile(member)):
                    _store(tree / relative, file.read(), member.mode)
    except (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError) as error:
        raise InputError(f"{shown_as}: not a whole tar or zip archive") from error


def _verify(tree: Path, shown_as: str) -> None:
    for part, expected in _pin()["digests"].items():
        files = files_under(tree / part)
        if digest_files(tree, files) != expected:
            cause = "differs from the release" if files else "is missing"
            raise InputError(f"{shown_as}: not MicroPython {micropython_version()}: {part} {cause}")
