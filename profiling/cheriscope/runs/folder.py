"""Creates, locks and replaces run folders.

A new run is drafted inside its folder, and takes effect through one rename. Its files then move
into place, and whoever opens the folder next finishes a move that was cut short. The folder itself
is never renamed, so it may be a mount point or a shell's directory, and a user's own files stay.
"""

import fcntl
import os
import signal
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from cheriscope.errors import InputError
from cheriscope.files import remove, write_atomically, writing
from cheriscope.model.manifest import Manifest, PlanT
from cheriscope.runs.layout import MANIFEST, RAW, RESULTS
from cheriscope.runs.manifest import parse_header, parse_manifest, update_manifest

_DRAFT = ".cheriscope-draft"
_INCOMING = ".cheriscope-incoming"


def kind_of(folder: Path) -> str:
    return parse_header(_settled(folder)).kind


def read_manifest(folder: Path, plan: type[PlanT]) -> Manifest[PlanT]:
    """The manifest of a run folder, which must hold this kind of plan."""
    return parse_manifest(_settled(folder), plan)


def store_derived(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Write a report's files into a locked run folder, in place of the last report's."""
    owned = parse_header(folder).files
    _require_free(folder, files, owned)
    kept = [name for name in owned if (folder / name).is_dir()]
    for path in list(folder.iterdir()):
        if path.name in owned and path.name not in (*files, *kept, MANIFEST):
            path.unlink()
    if (names := sorted({*kept, *files})) != owned:
        update_manifest(folder, files=names)
    for name, content in files.items():
        write_atomically(folder / name, content)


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
def claimed(folder: Path, kind: str) -> Iterator[bool]:
    """Create and lock `folder` for writing in place. Yields whether it holds a run already.

    Refuses a folder that holds anything but a run of this kind.
    """
    made = [each for each in (folder, *folder.parents) if not os.path.lexists(each)]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise InputError(f"{folder}: not a folder") from None
    except OSError as error:
        raise InputError(f"{folder}: cannot create: {error.strerror}") from error
    with locked(folder):
        try:
            remove(folder / _DRAFT)
            if not (folder / MANIFEST).exists() and any(folder.iterdir()):
                raise InputError(f"{folder}: is not empty and not a run folder; choose another")
            yield (folder / MANIFEST).exists() and bool(parse_header(folder, kind))
        except InputError:
            if made and not any(folder.rglob(RESULTS)):  # It was refused before its first result.
                remove(folder / RAW)
                remove(folder / MANIFEST)
            raise
        finally:
            with suppress(OSError):
                for each in made:
                    each.rmdir()  # Succeeds only if the run left nothing.


@contextmanager
def replacing(folder: Path, kind: str) -> Iterator[Path]:
    """Yield an empty draft, to be given files and a manifest. On success it replaces the run."""
    with claimed(folder, kind) as holds_run:
        draft = folder / _DRAFT
        with writing(folder):
            draft.mkdir()
        try:
            yield draft
            names = sorted(path.name for path in draft.iterdir() if path.name != MANIFEST)
            _require_free(folder, names, parse_header(folder).files if holds_run else [])
            update_manifest(draft, files=names)
            with _uninterrupted():
                draft.rename(folder / _INCOMING)
                _finish_replacing(folder)
        finally:
            remove(draft)


def _require_free(folder: Path, names: Iterable[str], owned: list[str]) -> None:
    """Refuse to write under a name that one of the user's own files has."""
    for name in names:
        if name not in owned and os.path.lexists(folder / name):
            raise InputError(f"{folder / name}: is not this run's, and would be replaced; move it")


def _settled(folder: Path) -> Path:
    if (folder / _INCOMING).is_dir():
        with locked(folder):
            pass  # Taking the lock finishes the interrupted replacement.
    return folder


def _finish_replacing(folder: Path) -> None:
    """Move an incoming run into place. Safe to repeat after stopping at any point."""
    incoming = folder / _INCOMING
    if (incoming / MANIFEST).exists():
        names = parse_header(incoming).files
        earlier = parse_header(folder).files if (folder / MANIFEST).exists() else []
        for path in list(folder.iterdir()):
            if path.name in earlier and path.name not in (*names, MANIFEST, _INCOMING):
                remove(path)
        for path in list(incoming.iterdir()):
            if path.name != MANIFEST:
                remove(folder / path.name)
                path.rename(folder / path.name)
        (incoming / MANIFEST).replace(folder / MANIFEST)
    remove(incoming)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
