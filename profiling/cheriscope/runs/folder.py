"""Run folders: raw recordings and a manifest, from which everything else is derived.

A new run is drafted inside its folder, and takes effect through one rename. Its files then move
into place, and whoever opens the folder next finishes a move that was cut short. The folder itself
is never renamed, so it may be a mount point or a shell's directory, and a user's own files stay.
"""

import fcntl
import json
import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, get_origin

from cheriscope import __version__
from cheriscope.errors import InputError
from cheriscope.files import write_atomically

FORMAT = "cheriscope run folder"
FORMAT_VERSION = 1
MANIFEST = "manifest.json"
RAW = "raw"
PROFILE, BENCH, SWEEP = "profile", "bench", "sweep"

_DRAFT = ".cheriscope-draft"
_INCOMING = ".cheriscope-incoming"


@dataclass(frozen=True)
class Manifest:
    kind: str
    """Such as PROFILE, BENCH or SWEEP."""
    target: str
    label: str
    """Where the figures come from: "host model", or "measured on" a board."""
    machine: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, Any] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    """The kind's own record: workloads, builds with their flags, and settings."""
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    cheriscope: str = __version__
    files: list[str] = field(default_factory=list)
    """The folder's entries that belong to this run, and so go when it is replaced."""

    @property
    def machine_warnings(self) -> list[str]:
        """What about the machine puts every figure in doubt, such as a debug kernel."""
        listed = self.machine.get("warnings")
        return list(map(str, listed)) if isinstance(listed, list) else []


def write_manifest(folder: Path, manifest: Manifest) -> None:
    document = {"format": FORMAT, "format_version": FORMAT_VERSION, **asdict(manifest)}
    write_atomically(folder / MANIFEST, json.dumps(document, indent=2) + "\n")


def read_manifest(folder: Path, kind: str | None = None) -> Manifest:
    """The manifest of a run folder, which must be of `kind` if that is given."""
    if (folder / _INCOMING).is_dir():
        with locked(folder):
            pass  # Taking the lock finishes the interrupted replacement.
    manifest = _parse_manifest(folder)
    if kind not in (None, manifest.kind):
        raise InputError(f"{folder}: holds a {manifest.kind} run, not a {kind} run")
    return manifest


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other cheriscope processes from writing to `folder`."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise InputError(f"{folder}: not a run folder: {error.strerror}") from error
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{folder}: another cheriscope process is writing here") from None
        except OSError:
            pass  # NFS cannot lock a folder, and is no reason to refuse the run.
        _finish_replacing(folder)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def claimed(folder: Path, kind: str) -> Iterator[Manifest | None]:
    """Create and lock `folder` for writing in place. Yields the manifest of its run, if any.

    Refuses a folder that holds anything but a run of this kind.
    """
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise InputError(f"{folder}: not a folder") from None
    except OSError as error:
        raise InputError(f"{folder}: cannot create: {error.strerror}") from error
    with locked(folder):
        try:
            _remove(folder / _DRAFT)
            if not (folder / MANIFEST).exists() and any(folder.iterdir()):
                raise InputError(f"{folder}: is not empty and not a run folder; choose another")
            yield read_manifest(folder, kind) if (folder / MANIFEST).exists() else None
        finally:
            if is_new:
                with suppress(OSError):
                    folder.rmdir()  # Succeeds only if the run left nothing.


@contextmanager
def replacing(folder: Path, kind: str) -> Iterator[Path]:
    """Yield an empty draft, to be given files and a manifest. On success it replaces the run."""
    with claimed(folder, kind):
        draft = folder / _DRAFT
        try:
            draft.mkdir()
        except OSError as error:
            raise InputError(f"{folder}: cannot write: {error.strerror}") from error
        try:
            yield draft
            names = sorted(path.name for path in draft.iterdir() if path.name != MANIFEST)
            write_manifest(draft, replace(_parse_manifest(draft), files=names))
            with _uninterrupted():
                draft.rename(folder / _INCOMING)
                _finish_replacing(folder)
        finally:
            _remove(draft)


def _finish_replacing(folder: Path) -> None:
    """Move an incoming run into place. Safe to repeat after stopping at any point."""
    incoming = folder / _INCOMING
    if (incoming / MANIFEST).exists():
        names = _parse_manifest(incoming).files
        earlier = _parse_manifest(folder).files if (folder / MANIFEST).exists() else []
        for path in list(folder.iterdir()):
            if path.name in earlier and path.name not in (*names, MANIFEST, _INCOMING):
                _remove(path)
        for path in list(incoming.iterdir()):
            if path.name != MANIFEST:
                _remove(folder / path.name)
                path.rename(folder / path.name)
        (incoming / MANIFEST).replace(folder / MANIFEST)
    _remove(incoming)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def _parse_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{folder}: not a run folder: {MANIFEST}: {error.strerror}") from error
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not JSON: {error.msg}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not JSON") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path}: not the manifest of a cheriscope run folder")
    if document.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{path}: has format version {document.get('format_version')!r}, and this cheriscope"
            f" reads version {FORMAT_VERSION}; upgrade it"
        )
    for entry in fields(Manifest):
        expected: Any = get_origin(entry.type) or entry.type
        if not isinstance(document.get(entry.name), expected):
            raise InputError(f"{path}: {entry.name!r} is missing or not a {expected.__name__}")
    return Manifest(**{entry.name: document[entry.name] for entry in fields(Manifest)})
