"""Downloads a source archive, from this machine's Debian mirror if it has one."""

import hashlib
import os
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

import msgspec

from cheriscope.building.cache import cache_key, cached
from cheriscope.errors import InputError, RunError
from cheriscope.files import writing
from cheriscope.messages import step

TREE = "src"
"""The folder of a cache entry that holds its source."""

_TIMEOUT_SECONDS = 60


class Download(msgspec.Struct, forbid_unknown_fields=True):
    """A tar archive with one folder at its top."""

    sha256: str
    debian: str | None = None
    """Its path below a Debian mirror."""
    url: str | None = None


def downloaded(name: str, wanted: Download) -> Path:
    """The cache's entry for an archive, which is unpacked in its TREE."""

    def unpack(entry: Path, archive: Path) -> None:
        if hashlib.sha256(archive.read_bytes()).hexdigest() != wanted.sha256.lower():
            raise InputError("its SHA-256 is not the one given")
        try:
            with tarfile.open(archive) as tar:
                for member in tar:
                    parts = Path(member.name).parts[1:]
                    if member.isfile() and parts and ".." not in parts:
                        member.name = str(Path(TREE, *parts))
                        member.mode = member.mode & 0o755 | 0o600
                        member.uid, member.gid, member.uname, member.gname = (
                            os.getuid(),
                            os.getgid(),
                            "",
                            "",
                        )
                        tar.extract(member, entry)
        except tarfile.TarError as error:
            raise InputError("it is not a tar archive") from error

    def obtain(entry: Path) -> None:
        with step(f"Downloading {name}"):
            try:
                download(wanted.debian, wanted.url, entry, lambda archive: unpack(entry, archive))
            except RunError as error:
                raise RunError(f"cannot download {name} ({error})") from error

    return cached(f"tree-{cache_key(wanted.sha256)}", obtain)


def download(
    debian_path: str | None, address: str | None, tree: Path, unpack: Callable[[Path], None]
) -> None:
    """Have `unpack` fill `tree` from the first archive that it does not refuse with InputError.

    The message of the RunError that is raised otherwise lists what went wrong at each address.
    """
    import http.client
    import urllib.request

    addresses = [mirror + debian_path for mirror in apt_mirrors()] if debian_path else []
    failures = []
    for each in [*addresses, *filter(None, [address])]:
        try:
            with (
                urllib.request.urlopen(each, timeout=_TIMEOUT_SECONDS) as response,
                tempfile.NamedTemporaryFile(dir=tree, buffering=0) as archive,
            ):
                with writing(archive.name):
                    shutil.copyfileobj(response, archive)
                unpack(Path(archive.name))
        except (OSError, ValueError, http.client.HTTPException, InputError) as error:
            failures.append(f"{each}: {error}")
            shutil.rmtree(tree)
            tree.mkdir()
        else:
            return
    raise RunError("; ".join(failures) or "this machine has no Debian mirror")


def apt_mirrors() -> list[str]:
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
