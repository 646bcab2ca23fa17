"""What the public functions that measure have in common."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from cheriscope.errors import InputError
from cheriscope.model.workload import Workload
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


def folder_for(out: PathLike | None) -> Path:
    return Path(tempfile.mkdtemp(prefix="cheriscope-") if out is None else out)


def removing_with(results: _Results, folder: Path) -> _Results:
    """Have a temporary folder removed when its results are no longer referred to."""
    weakref.finalize(results, shutil.rmtree, folder, ignore_errors=True)
    return results
