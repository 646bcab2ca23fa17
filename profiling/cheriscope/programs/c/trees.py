"""Copies a C program's source into the cache. The user's own files are only read."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from cheriscope.building.cache import cache_key, cache_root, cached, digest_files
from cheriscope.building.download import TREE
from cheriscope.building.git import GitError, git
from cheriscope.errors import InputError
from cheriscope.model.project import Project
from cheriscope.model.source import Source, SourceRequest
from cheriscope.programs import changes
from cheriscope.runs.layout import MANIFEST

_INCLUDE = re.compile(rb'^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*include[ \t]*"([^"\n\0]+)"', re.MULTILINE)
_COMPILED = (b"\x7fELF", b"!<arch>\n", b"!<thin>\n")
_NO_SOURCE = (".git", ".hg", ".svn", "__pycache__")
# Each marks a folder that another tool made: a virtual environment, CMake's build, and a cache.
_MARKS_OF_PRODUCTS = ("pyvenv.cfg", "CMakeCache.txt", "CACHEDIR.TAG")
_MOST_BYTES, _MOST_FILES = 1 << 30, 100_000


def tree_of(project: Project, source: Source | None) -> Path:
    return cache_root() / (source or project).entry / TREE


def snapshot(folder: Path, only: Sequence[str] = ()) -> Path:
    """The cache's entry for the source in a folder, or for `only` these files and their headers."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    folder = Path(os.path.abspath(folder))  # noqa: PTH100 (Path.resolve would follow links.)
    files = with_headers([folder / name for name in only]) if only else _source_files(folder)
    inside = sorted(file for file in files if file.is_relative_to(folder))

    def copy(entry: Path) -> None:
        (entry / TREE).mkdir()
        for file in inside:
            place = entry / TREE / file.relative_to(folder)
            place.parent.mkdir(parents=True, exist_ok=True)
            # With its date, by which make decides whether to generate `configure` again.
            shutil.copy2(file, place)
            place.chmod(place.stat().st_mode | 0o200)

    executable = [os.access(file, os.X_OK) for file in inside]
    return cached(f"tree-{cache_key(digest_files(folder, inside), executable)}", copy)


def with_headers(files: Sequence[Path]) -> list[Path]:
    """These files, and all that they include by a path in quotation marks."""
    found = list(files)
    for file in found:
        try:
            included = _INCLUDE.findall(file.read_bytes())
        except OSError as error:
            raise InputError(f"{os.path.relpath(file)}: cannot read: {error.strerror}") from error
        paths = (Path(os.path.normpath(file.parent / os.fsdecode(name))) for name in included)
        found += dict.fromkeys(path for path in paths if path not in found and path.is_file())
    return found


def _source_files(folder: Path) -> list[Path]:
    """All but what a build left: make would take an old object file for every mode's."""
    files, size = [], 0
    for file in _files_below(folder):
        with file.open("rb") as opened:
            if opened.read(8).startswith(_COMPILED):
                continue
        files.append(file)
        size += file.stat().st_size
        if size > _MOST_BYTES or len(files) > _MOST_FILES:
            raise InputError(
                f"{folder}: holds more than the limit of {_MOST_BYTES >> 30} GiB or"
                f" {_MOST_FILES:,} files; set `source` to the program's own folder"
            )
    return files


def _files_below(top: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(top):
        folders[:] = (name for name in folders if _holds_source(Path(parent, name)))
        yield from filter(Path.is_file, (Path(parent, name) for name in names))


def _holds_source(folder: Path) -> bool:
    is_run = (folder / MANIFEST).exists() and (folder / "raw").is_dir()
    is_made = is_run or any((folder / mark).exists() for mark in _MARKS_OF_PRODUCTS)
    return not (is_made or folder.name in _NO_SOURCE or folder == cache_root())


def changed(project: Project, request: SourceRequest) -> Source:
    """The project's source as another tree has it, at a revision, or with patches."""
    if request.modules:
        raise InputError("--c-modules is for MicroPython, and not for a C program")
    commit = changes.commit_in(request.tree, request.revision)
    patches = [changes.read_patch(path) for path in request.patches]
    with changes.as_of(request.tree, commit if request.revision else None) as folder:
        base = snapshot(folder, project.files) if folder else cache_root() / project.entry

    def apply(entry: Path) -> None:
        shutil.copytree(base / TREE, entry / TREE)
        for path, patch in zip(request.patches, patches, strict=True):
            try:
                git(entry / TREE, "apply", "--whitespace=nowarn", stdin=patch, outside=True)
            except GitError as error:
                raise InputError(f"{path}: does not apply to {project.name}: {error}") from error

    entry = cached(f"tree-{cache_key(base.name, patches)}", apply) if patches else base
    sides = contents(tree_of(project, None)), contents(entry / TREE)
    return Source(
        entry.name,
        "",
        request.tree.resolve().name if request.tree else project.name,
        commit,
        bool(request.tree and commit and not request.revision and changes.has_edits(request.tree)),
        tuple(path.name for path in request.patches),
        modules=(),
        left_out=(),
        diff=hashlib.sha256(changes.unified_diff(*sides)).hexdigest(),
        changed_files=len(changes.changed_names(*sides)),
    )


def contents(tree: Path) -> changes.Contents:
    return {file.relative_to(tree).as_posix(): file.read_bytes() for file in _files_below(tree)}


def check_out(project: Project, folder: Path) -> None:
    """Make a git repository of the project's source, with one commit."""
    shutil.copytree(tree_of(project, None), folder, dirs_exist_ok=True)
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "add", "--all", "--force")
    git(folder, "commit", "--quiet", f"--message=Import {project.name}")
