"""MicroPython behind the Program protocol."""

import random
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cheriscope.building.cache import cached
from cheriscope.building.compilers import Compiler
from cheriscope.building.program import Build, Instrument, Job
from cheriscope.diagnosis.source_lines import archive_sources
from cheriscope.errors import InputError
from cheriscope.files import tail
from cheriscope.model.configuration import LWIP, Configuration
from cheriscope.model.source import Source, SourceRequest
from cheriscope.model.workload import Outcome, Workload
from cheriscope.programs.micropython import instruments, interpreter, user_source
from cheriscope.programs.micropython.outcome import read_outcome
from cheriscope.programs.micropython.source import tree_of
from cheriscope.runs.layout import INTERPRETER, SOURCES

_CACHE_LINE, _LARGEST_CACHE_WAY = 64, 128 << 10
_ARCHIVED = (
    "c_modules/**/*",
    "py/*",
    "extmod/*",
    "shared/*/*",
    "ports/unix/*",
    "ports/unix/variants/*/*",
    "lib/*/*",
)
_PRINT_TUNABLES = b"import _profiling, json\nprint(json.dumps(_profiling.tunables()))\n"


class MicroPython:
    name = INTERPRETER
    instruments: Mapping[str, Instrument] = instruments.BY_KIND
    tunables_probe: Workload | None = Workload("tunables", "main.py", {"main.py": _PRINT_TUNABLES})

    def prepare_source(self, request: SourceRequest) -> Source:
        return user_source.prepare(request)

    def difference(self, before: Source | None, after: Source | None) -> bytes:
        return user_source.difference(before, after)

    def check_macros(self, names: Sequence[str], source: Source | None) -> None:
        interpreter.require_macros([name for name in names if name != LWIP], tree_of(source))

    def build(self, configuration: Configuration, compiler: Compiler) -> Build:
        path, key, flags = interpreter.build_interpreter(configuration, compiler)
        return Build(self, configuration, path, key, compiler.version, flags)

    def command(self, build: Build, workload: Workload, heap_bytes: int | None) -> Job:
        if workload.needs_lwip and (lacked := build.configuration.lacks(workload)):
            raise InputError(f"{workload.name} needs {lacked}")

        def arguments(script: str) -> tuple[str, ...]:
            heap = ("-X", f"heapsize={heap_bytes}") if heap_bytes else ()
            return (*heap, script, *workload.arguments)

        in_place = (
            None if workload.driven or not workload.origin else arguments(str(workload.origin))
        )
        job = Job(build, workload, arguments(workload.script), in_place, heap_bytes)
        if seed := build.configuration.placement:
            offset = random.Random(seed).randrange(0, _LARGEST_CACHE_WAY, _CACHE_LINE)
            return replace(job, environment={"MICROPY_HEAP_OFFSET": str(offset)})
        return job

    def outcome(self, workload: Workload, stdout: Path) -> Outcome:
        return read_outcome(workload, stdout)

    def ran_out_of_memory(self, stderr: Path) -> bool:
        return any(line.startswith(b"MemoryError") for line in tail(stderr).splitlines())

    def archive_sources(self, build: Build, archive: Path) -> None:
        tree = tree_of(build.configuration.source)
        files = (file for pattern in _ARCHIVED for file in tree.glob(f"{pattern}.[ch]"))
        made = cached(
            f"zip-{tree.name}", lambda folder: archive_sources(tree, files, folder / SOURCES)
        )
        shutil.copyfile(made / SOURCES, archive)
