"""Copies a user's tree, patches and C modules into the cache. Their own files are only read."""

import hashlib
import json
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from cheriscope.building.cache import cache_key, cached, files_under
from cheriscope.building.git import GitError, git, git_lines
from cheriscope.errors import InputError
from cheriscope.files import write_tree
from cheriscope.messages import step, warn
from cheriscope.model.source import Source, SourceRequest
from cheriscope.programs import changes
from cheriscope.programs.micropython import lwip, series, source
from cheriscope.programs.micropython.source import VARIANT_FOLDER

MODULES = "c_modules"
"""The folder of a prepared tree that holds the user's C modules."""

_FACTS, _DIFF = ".source.json", ".source.diff"
_SIGN_OF_SERIES = "py/capability.h"  # One of the first patches adds it.
_VERSION_PART = re.compile(r"#define MICROPY_VERSION_(?:MAJOR|MINOR|MICRO) \(?(\d+)")
_SWITCH = re.compile(r"^\+#ifndef (MICROPY_(?:OPT|CHECK)_\w+)", re.MULTILINE)
_MOST_MODULE_BYTES = 64 << 20


def prepare(request: SourceRequest) -> Source:
    versioned = request.tree or request.modules
    commit = changes.commit_in(versioned, request.revision)
    at = commit if request.revision else None
    patches = [changes.read_patch(path) for path in request.patches]
    with (
        changes.as_of(request.tree, at) as tree,
        changes.as_of(request.modules, None if tree else at) as folder,
    ):
        modules = _module_files(folder, request.modules) if folder and request.modules else {}
        version = version_of(tree, request.tree) if tree else source.micropython_version()
        subjects = (
            git_lines(request.tree, "log", "--format=%s", commit)
            if request.tree and commit and version != source.micropython_version()
            else []
        )
        digest = hashlib.sha256(repr([patches, modules, subjects]).encode())
        for name, mode, content in source.used_files(tree) if tree else ():
            digest.update(f"{name} {mode} {len(content)}".encode(errors="replace") + content)

        def produce(draft: Path) -> None:
            source.copy_used(tree or source.patched_source(), draft)
            left_out = _add_series(draft, request.tree, subjects) if request.tree else []
            write_tree(draft / MODULES, modules)
            for path, patch in zip(request.patches, patches, strict=True):
                _apply(draft, path, patch)
            sides = _sides(source.patched_source(), draft)
            changed = changes.changed_names(*sides)
            facts = json.dumps({"left_out": left_out, "changed_files": len(changed)})
            write_tree(draft, {_FACTS: facts.encode(), _DIFF: changes.unified_diff(*sides)})

        key = cache_key(source.patched_source().name, digest.hexdigest())
        entry = cached(f"changed-{key}", produce)

    facts = json.loads((entry / _FACTS).read_text())
    if facts["left_out"]:
        warn(f"{request.tree} is built without the optimisations {', '.join(facts['left_out'])}")
    edited = bool(versioned and commit and not at and changes.has_edits(versioned))
    return Source(
        entry.name,
        version,
        request.tree.resolve().name if request.tree else None,
        commit,
        edited,
        tuple(path.name for path in request.patches),
        tuple(dict.fromkeys(name.partition("/")[0] for name in modules)),
        tuple(facts["left_out"]),
        hashlib.sha256((entry / _DIFF).read_bytes()).hexdigest(),
        facts["changed_files"],
    )


def difference(before: Source | None, after: Source | None) -> bytes:
    """The unified diff between two sources. None stands for our own."""
    if after and not before:
        return (source.tree_of(after) / _DIFF).read_bytes()
    return changes.unified_diff(*_sides(source.tree_of(before), source.tree_of(after)))


def _sides(before: Path, after: Path) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """The files of two trees, with lwIP's among them if either has changed it."""
    released = {**lwip.files_if_changed(before)[0], **lwip.files_if_changed(after)[0]}
    first, second = (
        contents(tree) | (lwip.files_if_changed(tree)[1] or released) for tree in (before, after)
    )
    return first, second


def contents(tree: Path) -> dict[str, bytes]:
    modules = {
        str(file.relative_to(tree)): file.read_bytes() for file in files_under(tree / MODULES)
    }
    return {name: content for name, _, content in source.used_files(tree)} | modules


def version_of(tree: Path, shown_as: Path | None) -> str:
    header = tree / "py/mpconfig.h"
    numbers = _VERSION_PART.findall(header.read_text(errors="replace")) if header.is_file() else []
    if not (numbers and (tree / "ports/unix/Makefile").is_file()):
        raise InputError(f"{shown_as}: not a MicroPython tree, which has py/ and ports/unix/")
    return ".".join(numbers[:3])


def _add_series(tree: Path, shown_as: Path, subjects: list[str]) -> list[str]:
    """Give a copy of the user's tree our patches and variant. Returns the patches left out."""
    ours = [series.subject_of(patch) for patch in source.series_patches()]
    left_out = []
    # Another version that was ported with `checkout --onto` still lacks the optimisations.
    if not (tree / _SIGN_OF_SERIES).exists() or not set(subjects).isdisjoint(ours):
        with step(f"Merging the patch series into a copy of {shown_as}"):
            left_out = series.merge_into(tree, shown_as, subjects)
    switches = {patch: _SWITCH.findall(patch.read_text()) for patch in source.series_patches()}
    known = b"".join(file.read_bytes() for file in tree.glob("py/*.h")).decode(errors="replace")
    optimisations = (patch for patch in switches if patch.name >= series.FIRST_OPTIMISATION)
    left_out = [
        p for p in optimisations if p in left_out or any(s not in known for s in switches[p][:1])
    ]
    if not (tree / VARIANT_FOLDER).exists():
        shutil.copytree(source.OUR_VARIANT, tree / VARIANT_FOLDER)
    if off := [switch for patch in left_out for switch in switches[patch][:1]]:
        header = tree / VARIANT_FOLDER / "optimisations.h"
        header.write_text("".join(f"#define {name} (0)\n" for name in off) + header.read_text())
    return [patch.stem for patch in left_out]


def _apply(tree: Path, path: Path, patch: bytes) -> None:
    """Apply the parts of a patch that are built. Its tests and documents are left out."""
    parts = (*source.used_parts(tests=False), MODULES, lwip.FOLDER)
    included = [f"--include={part}/*" for part in parts]
    try:
        if git(tree, "apply", "--numstat", included[-1], stdin=patch, outside=True):
            lwip.add_source_to(tree)
        if not git(tree, "apply", "--numstat", *included, stdin=patch, outside=True):
            raise GitError("it changes no file that is built; its paths should be like a/py/gc.c")
        git(tree, "apply", "--whitespace=nowarn", *included, stdin=patch, outside=True)
    except GitError as error:
        raise InputError(
            f"{path}: does not apply: {error}; `cheriscope checkout DIR` gives the tree that it"
            " must apply to"
        ) from error


def _module_files(folder: Path, shown_as: Path) -> Mapping[str, bytes]:
    """The files of one module, or of a folder of them, by their paths in MODULES."""
    lists = [folder / "micropython.mk"] if (folder / "micropython.mk").is_file() else []
    modules = [path.parent for path in lists or sorted(folder.glob("*/micropython.mk"))]
    if not modules:
        raise InputError(f"{shown_as}: has no micropython.mk, and nor has any folder in it")
    files = {
        f"{module.resolve().name}/{file.relative_to(module)}": file
        for module in modules
        for file in files_under(module)
        if not any(part.startswith(".") for part in file.relative_to(module).parts)
    }
    if sum(file.stat().st_size for file in files.values()) > _MOST_MODULE_BYTES:
        raise InputError(f"{shown_as}: larger than the limit of {_MOST_MODULE_BYTES >> 20} MiB")
    for name in files:
        if name.endswith((".cpp", ".cc", ".cxx")):
            raise InputError(f"{shown_as}: {name} is C++, and only C can be built in every mode")
        if not re.fullmatch(r"[\w.+-]+", name.partition("/")[0], re.ASCII):
            raise InputError(f"{shown_as}: make cannot use a module's folder named like {name!r}")
    return {name: file.read_bytes() for name, file in files.items()}
