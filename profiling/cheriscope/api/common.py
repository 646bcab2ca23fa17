"""What the public functions that measure have in common."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from cheriscope.errors import InputError
from cheriscope.model.configuration import Configuration
from cheriscope.model.source import SourceRequest
from cheriscope.model.workload import Workload
from cheriscope.programs import prepared
from cheriscope.programs.micropython.catalogue import resolve_all

PathLike = str | os.PathLike[str]
_Results = TypeVar("_Results")


def require_lists(*values: object) -> None:
    if any(isinstance(value, str) for value in values):
        raise InputError("modes and arguments are lists of strings, not strings")


def workloads_of(
    benchmarks: Sequence[PathLike], arguments: Sequence[str], size: str
) -> list[Workload]:
    require_lists(arguments)
    # A Path is never a name in the catalogue.
    names = [each if isinstance(each, str) else str(Path(each).absolute()) for each in benchmarks]
    return resolve_all(names, list(map(str, arguments)), size)


def change_of(
    source: PathLike | None, patches: Sequence[PathLike], c_modules: PathLike | None
) -> SourceRequest:
    if isinstance(patches, str | os.PathLike):
        raise InputError("patches is a list of paths, not one path")
    tree, modules = (None if each is None else Path(each) for each in (source, c_modules))
    return SourceRequest(tree, tuple(map(Path, patches)), modules)


def configurations_of(
    modes: Sequence[str],
    stage: str,
    heap_bytes: int | None,
    defines: Mapping[str, int | str] | None,
    change: SourceRequest,
) -> list[Configuration]:
    require_lists(modes)
    if not modes:
        raise InputError("modes names nothing")
    named = [Configuration.named(mode, stage, heap_bytes) for mode in dict.fromkeys(modes)]
    source = prepared(change)
    return [replace(each, defines=dict(defines or {}), source=source) for each in named]


def folder_for(out: PathLike | None) -> Path:
    return Path(tempfile.mkdtemp(prefix="cheriscope-") if out is None else out)


def removing_with(results: _Results, folder: Path) -> _Results:
    """Have a temporary folder removed when its results are no longer referred to."""
    weakref.finalize(results, shutil.rmtree, folder, ignore_errors=True)
    return results
