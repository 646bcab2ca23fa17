"""A user's changes to any program's source: its revisions, its patches, and the difference."""

import codecs
import difflib
import re
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

from cheriscope.building.git import commit_of, git
from cheriscope.errors import InputError
from cheriscope.files import write_tree

Contents = Mapping[str, bytes]
"""A tree's files, by their paths from its top."""


def commit_in(folder: Path | None, revision: str | None) -> str | None:
    """The commit that the revision names, or else that the folder is at, if git tracks it."""
    commit = commit_of(folder, revision or "HEAD") if folder and folder.is_dir() else None
    if revision and not commit:
        raise InputError(f"{folder}: git knows no revision {revision!r} of it")
    return commit


def has_edits(folder: Path) -> bool:
    return bool(git(folder, "status", "--porcelain", "."))


@contextmanager
def as_of(folder: Path | None, commit: str | None) -> Iterator[Path | None]:
    """The folder itself, or a temporary copy of it at a commit."""
    if folder and not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    if not (folder and commit):
        yield folder
        return
    with tempfile.TemporaryDirectory(prefix="cheriscope-") as scratch:
        copy = Path(scratch, folder.resolve().name)
        with tarfile.open(fileobj=BytesIO(git(folder, "archive", commit))) as archive:
            for member in archive:
                if member.isfile() and (file := archive.extractfile(member)):
                    write_tree(copy, {member.name: file.read()})
                    (copy / member.name).chmod(member.mode)
        yield copy


def read_patch(path: Path) -> bytes:
    try:
        patch = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        raise InputError(f"{path}: cannot read: {error.strerror}") from error
    # The patch's own lines end in CRLF only if an editor saved it so.
    return patch.replace(b"\r\n", b"\n") if re.search(rb"(?m)^@@ .*\r$", patch) else patch


def changed_names(before: Contents, after: Contents) -> list[str]:
    return sorted(name for name in {*before, *after} if before.get(name) != after.get(name))


def unified_diff(before: Contents, after: Contents) -> bytes:
    lines: list[bytes] = []
    for name in changed_names(before, after):
        labels = [
            f"{prefix}/{name}".encode(errors="surrogateescape") if name in side else b"/dev/null"
            for prefix, side in (("a", before), ("b", after))
        ]
        old, new = (BytesIO(side.get(name, b"")).readlines() for side in (before, after))
        lines += difflib.diff_bytes(difflib.unified_diff, old, new, labels[0], labels[1])
    unended = b"\n\\ No newline at end of file\n"
    return b"".join(line if line.endswith(b"\n") else line + unended for line in lines)
