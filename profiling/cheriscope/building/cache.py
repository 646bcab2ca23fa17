"""The per-user cache: folders named by a digest of everything that went into them."""

import hashlib
import json
import os
import shutil
import stat
import tempfile
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path

from cheriscope.errors import InputError
from cheriscope.files import remove, write_atomically
from cheriscope.messages import note

_KEY_DIGITS = 16
_CONTENTS = ".contents"
"""In each entry: the ctime and the checksum of each of its files."""


def cache_root() -> Path:
    override = os.environ.get("CHERISCOPE_CACHE")
    if override:
        return Path(override).expanduser().resolve()
    import platformdirs

    return platformdirs.user_cache_path("cheriscope")


def cache_key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:_KEY_DIGITS]


def files_under(path: Path) -> list[Path]:
    """The files of a folder (or the one file), in an order that is the same everywhere."""
    found = [path] if path.is_file() else path.rglob("*")
    kept = (file for file in found if file.is_file() and "__pycache__" not in file.parts)
    return sorted(kept, key=lambda file: file.parts)


def digest_files(root: Path, files: Iterable[Path] | None = None) -> str:
    """SHA-256 over the contents and relative names of these files under `root`, or of all."""
    digest = hashlib.sha256()
    for file in files_under(root) if files is None else files:
        digest.update(os.fsencode(file.relative_to(root).as_posix()) + b"\0")
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def log_path(name: str) -> Path:
    """Where the output of making the entry `name` goes. It outlives a failed attempt."""
    return cache_root() / f"{name}.log"


def existing(name: str) -> Path | None:
    """The entry `name`, if the cache has it whole."""
    return cache_root() / name if _is_whole(cache_root() / name) else None


def cached(name: str, produce: Callable[[Path], None]) -> Path:
    """The entry `name`, which `produce` fills on first use, and again if it has been damaged."""
    if entry := existing(name):
        return entry
    entry = cache_root() / name
    from filelock import FileLock, Timeout

    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{entry.parent}: cannot create the cache ({error.strerror}); set CHERISCOPE_CACHE"
        ) from error
    lock = FileLock(cache_root() / f"{name}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        note(f"Waiting for another process to finish {name}")
        lock.acquire()
    try:
        if not _is_whole(entry):
            _fill(entry, produce)
    finally:
        lock.release()
    return entry


def _fill(entry: Path, produce: Callable[[Path], None]) -> None:
    """Fill the entry under another name and then rename it, so that it never appears half made."""
    if os.path.lexists(entry):
        note(f"{entry} is damaged, or from an earlier version; making it again")
        remove(entry)
    prefix = f"{entry.name}.draft-"
    for abandoned in entry.parent.glob(f"{prefix}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    # A fresh name, because the children of a killed build may still be writing to the last one.
    draft = Path(tempfile.mkdtemp(prefix=prefix, dir=entry.parent))
    try:
        produce(draft)
        files = (file for file in files_under(draft) if file.name != _CONTENTS)
        listed = {str(f.relative_to(draft)): [f.stat().st_ctime_ns, _checksum(f)] for f in files}
        write_atomically(draft / _CONTENTS, json.dumps(listed))
        draft.chmod(0o755)
        draft.rename(entry)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _is_whole(entry: Path) -> bool:
    """Whether every file is as it was made. Below the top, an unchanged ctime is taken as proof."""
    try:
        return all(
            (os.sep in name and os.stat(f"{entry}/{name}").st_ctime_ns == ctime)  # noqa: PTH116
            or _checksum(entry / name) == checksum
            for name, (ctime, checksum) in json.loads((entry / _CONTENTS).read_bytes()).items()
        )
    except (OSError, ValueError, TypeError, AttributeError):
        return False


def _checksum(file: Path) -> int:
    """Covers the content, and whether its owner may run it."""
    return zlib.crc32(file.read_bytes(), file.stat().st_mode & stat.S_IXUSR)
