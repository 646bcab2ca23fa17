"""The suite in benchmarks/catalogue.toml, and the way from a name or a path to a workload."""

import json
import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from cheriscope.errors import InputError, known, unknown_name
from cheriscope.model.workload import DEFAULT_SIZE, SIZES, Workload
from cheriscope.programs.micropython.driver import DRIVEN_SCRIPT, with_driver
from cheriscope.programs.micropython.scripts import from_script, scripts_in
from cheriscope.programs.micropython.source import pristine_source
from cheriscope.resources import BENCHMARKS


@dataclass(frozen=True)
class Benchmark:
    """One table of benchmarks/catalogue.toml, which describes the fields."""

    name: str
    summary: str
    upstream: str | None = None
    answer: str | None = None
    paper: bool = False
    held_out: bool = False
    apart: Sequence[str] = ()
    file: str | None = None
    constants: Mapping[str, int | str] = field(default_factory=dict)
    expected: Mapping[str, str] | None = None
    every_core: bool = False
    needs_micropython: bool = False
    needs_tuned: bool = False
    needs_lwip: bool = False

    @property
    def groups(self) -> list[str]:
        if self.apart:
            return list(self.apart)
        belongs = {
            "all": True,
            "upstream": self.upstream is not None,
            "applications": self.upstream is None,
            "paper": self.paper,
            "tuning": not self.held_out,
            "held-out": self.held_out,
        }
        return [group for group, member in belongs.items() if member]

    def program(self, size: str) -> bytes:
        path = BENCHMARKS / "workloads" / (self.file or f"bm_{self.name}.py")
        if self.upstream:
            path = pristine_source() / "tests" / "perf_bench" / self.upstream
        constants = "".join(f"{name} = {value!r}\n" for name, value in self.constants.items())
        return with_driver(constants.encode() + path.read_bytes(), size, self.answer)


@cache
def catalogue() -> dict[str, Benchmark]:
    tables = tomllib.loads((BENCHMARKS / "catalogue.toml").read_text(encoding="utf-8"))
    return {name: Benchmark(name, **fields) for name, fields in tables.items()}


def groups() -> dict[str, list[str]]:
    members: dict[str, list[str]] = {}
    for entry in catalogue().values():
        for group in entry.groups:
            members.setdefault(group, []).append(entry.name)
    return members


def resolve(name: str, arguments: Sequence[str] = (), size: str = DEFAULT_SIZE) -> Workload:
    """The catalogue's benchmark of that name, or else the script at that path."""
    known("size", size, SIZES)
    entry = _find_entry(name)
    if entry is not None:
        if arguments:
            raise InputError(f"{entry.name} takes no arguments; --size chooses its size")
        return _from_entry(entry, size)
    # Unlike Path.exists, this one answers False for a name that is too long.
    if name.endswith(".py") or os.sep in name or os.path.exists(name):  # noqa: PTH110
        return from_script(Path(name), arguments, size)
    raise unknown_name("benchmark", name, catalogue())


def resolve_all(
    names: Sequence[str], arguments: Sequence[str] = (), size: str = DEFAULT_SIZE
) -> list[Workload]:
    """The workloads that benchmarks, groups, scripts and folders of scripts name, each once."""
    chosen: dict[str, Workload] = {}
    for name in [member for given in names for member in _members(given)]:
        workload = resolve(name, arguments, size)
        if chosen.setdefault(workload.name, workload).digest != workload.digest:
            raise InputError(f"{name}: another workload is also called {workload.name!r}")
    return list(chosen.values())


def _members(name: str) -> list[str]:
    if name in groups():
        return groups()[name]
    if _find_entry(name) is None and os.path.isdir(name):  # noqa: PTH112
        return [f"{name}{os.sep}{script.name}" for script in scripts_in(Path(name))]
    return [name]


def _find_entry(name: str) -> Benchmark | None:
    for entry in catalogue().values():
        if name == entry.name or f"{name}.py" == entry.upstream:
            return entry
    return None


def _from_entry(entry: Benchmark, size: str) -> Workload:
    answers = json.loads((BENCHMARKS / "answers.json").read_text(encoding="utf-8"))
    return Workload(
        entry.name,
        DRIVEN_SCRIPT,
        {DRIVEN_SCRIPT: entry.program(size)},
        size=size,
        expected=answers[entry.name][size],
        held_out=entry.held_out,
        every_core=entry.every_core,
        needs_micropython=entry.needs_micropython or entry.expected is not None,
        needs_tuned=entry.needs_tuned,
        needs_lwip=entry.needs_lwip,
    )
