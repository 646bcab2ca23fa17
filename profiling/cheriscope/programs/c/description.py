"""Reads what `--program` or a list of C files says: how to build the program, and how to run it."""

import os
import shlex
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import msgspec

from cheriscope.building.download import Download, downloaded
from cheriscope.errors import InputError, known, unknown_name
from cheriscope.model.project import Project
from cheriscope.model.workload import Workload
from cheriscope.programs.c import trees
from cheriscope.programs.inputs import named_files
from cheriscope.resources import BENCHMARKS
from cheriscope.runs.layout import C_PROGRAM

_Name = Annotated[str, msgspec.Meta(pattern=r"^\w[\w.+-]*\Z", max_length=60)]
_LARGEST_DESCRIPTION_BYTES = 1 << 20


class WorkloadTable(msgspec.Struct, forbid_unknown_fields=True):
    arguments: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """What it reads besides the files that its arguments name."""
    summary: str = ""


class Description(msgspec.Struct, forbid_unknown_fields=True):
    """The fields of a program's TOML file."""

    build: str
    executable: str
    name: _Name | None = None
    summary: str = ""
    source: str | Download = "."
    arguments: tuple[str, ...] = ()
    """Come before each workload's."""
    workloads: dict[_Name, WorkloadTable] = {}


@dataclass(frozen=True)
class DescribedProgram:
    project: Project
    description: Description
    folder: Path
    """Where the workloads' files are."""
    origin: Path
    """Its description, or its first C file."""

    def workloads(self, names: Sequence[str], arguments: Sequence[str]) -> list[Workload]:
        """Those that are named, each a table's name or a file to give to the program. Or all."""
        tables = self.description.workloads
        if not (names or tables):
            return [self._in_place(self.project.name, self.origin, [], arguments)]
        chosen: dict[str, Workload] = {}
        for name in names or tables:
            if name in tables:
                workload = self._from_table(name, tables[name], arguments)
            elif os.path.isfile(name):  # noqa: PTH113 (Path.is_file fails on a long name.)
                workload = self._in_place(Path(name).stem, Path(name), [name], arguments)
            else:
                raise unknown_name(f"workload of {self.project.name}:", name, tables)
            if chosen.setdefault(workload.name, workload).digest != workload.digest:
                raise InputError(f"{name}: another workload is also called {workload.name!r}")
        return list(chosen.values())

    def _in_place(
        self, name: str, origin: Path, own: Sequence[str], more: Sequence[str]
    ) -> Workload:
        words = (*self.description.arguments, *own, *more)
        files = named_files(words)
        return Workload(name, "", files, words, origin=origin.absolute(), passed_on=tuple(more))

    def _from_table(self, name: str, table: WorkloadTable, more: Sequence[str]) -> Workload:
        words = (*self.description.arguments, *table.arguments)
        listed = named_files(table.files, self.folder)
        if missing := [each for each in table.files if Path(each).as_posix() not in listed]:
            raise InputError(f"workload {name}: {missing[0]}: no such file below {self.folder}")
        files = {**named_files(more), **named_files(words, self.folder), **listed}
        return Workload(name, "", files, (*words, *more), passed_on=tuple(more))


def built_in() -> Mapping[str, Path]:
    found = sorted((BENCHMARKS / "programs").glob("*/program.toml"))
    return {path.parent.name: path for path in found}


def read_description(path: Path) -> Description:
    try:
        if path.stat().st_size > _LARGEST_DESCRIPTION_BYTES:
            raise InputError(f"{path}: larger than the limit of 1 MiB")
        return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), Description)
    except OSError as error:
        raise InputError(f"{path}: cannot read: {error.strerror}") from error
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: does not describe a program: {error}") from error


def from_description(given: str) -> DescribedProgram:
    """The built-in program of that name, or else the one that a TOML file describes."""
    is_file = given.endswith(".toml") or os.sep in given
    path = Path(given) if is_file else built_in()[known("program", given, built_in())]
    description = read_description(path)
    name = description.name or path.stem
    if isinstance(description.source, str):
        folder = os.path.relpath(path.parent / description.source)
        entry = trees.snapshot(Path(folder))
    else:
        folder, entry = None, downloaded(name, description.source)
    words = ("--program", os.path.relpath(given) if is_file else given)
    project = Project(name, words, entry.name, description.build, description.executable, folder)
    return DescribedProgram(project, description, path.parent, path)


def from_files(files: Sequence[str]) -> DescribedProgram:
    """The program that these C files make, which is named after the first."""
    paths = list(dict.fromkeys(Path(os.path.abspath(name)) for name in files))  # noqa: PTH100
    folder = Path(os.path.commonpath([each.parent for each in trees.with_headers(paths)]))
    names = tuple(str(each.relative_to(folder)) for each in paths)
    sources = shlex.join(f"./{name}" for name in names)
    description = Description(f"$CC -O2 {sources} -o {C_PROGRAM} -lm -pthread", C_PROGRAM)
    project = Project(
        paths[0].stem,
        tuple(map(os.path.relpath, paths)),
        trees.snapshot(folder, names).name,
        description.build,
        description.executable,
    )
    located = replace(project, folder=os.path.relpath(folder), files=names)
    return DescribedProgram(located, description, folder, paths[0])
