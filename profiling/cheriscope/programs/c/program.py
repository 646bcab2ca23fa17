"""A C program behind the Program protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cheriscope.building.cache import files_under
from cheriscope.building.compilers import Compiler, purecap_cc
from cheriscope.building.program import Build, Instrument, Job
from cheriscope.diagnosis.revoker import read_latencies
from cheriscope.diagnosis.source_lines import archive_sources
from cheriscope.model.configuration import Configuration
from cheriscope.model.experiment import ALLOCATOR, CAPABILITIES, Record
from cheriscope.model.project import Project
from cheriscope.model.source import Source, SourceRequest
from cheriscope.model.workload import Outcome, Workload
from cheriscope.programs import changes, macros
from cheriscope.programs.c import trees
from cheriscope.programs.c.building import build_project
from cheriscope.programs.instruments import OPERATIONS, has_own_allocator, plainest_twin
from cheriscope.runs.allocations import ALLOCATIONS_FOLDER, read_allocations
from cheriscope.runs.layout import C_PROGRAM, STDERR
from cheriscope.runs.printed import printed_outcome


def _with_allocations(_tunables: Mapping[str, int], record: Record, folder: Path) -> Record:
    return Record(record.task, record.status, allocator=read_allocations(folder).scalars())


def _preloading() -> dict[str, str]:
    # LD_PRELOAD itself cannot hold a path with a space.
    return {
        "LD_PRELOAD": "malloc-sites.so",
        "LD_LIBRARY_PATH": str(purecap_cc().parents[1] / "lib"),
    }


_ALLOCATIONS = Instrument(
    ALLOCATIONS_FOLDER, _with_allocations, has_own_allocator, plainest_twin, _preloading
)


class CProgram:
    name = C_PROGRAM
    instruments: Mapping[str, Instrument] = {ALLOCATOR: _ALLOCATIONS, CAPABILITIES: OPERATIONS}
    tunables_probe: Workload | None = None

    def __init__(self, project: Project) -> None:
        self._project = project

    def prepare_source(self, request: SourceRequest) -> Source:
        return trees.changed(self._project, request)

    def difference(self, before: Source | None, after: Source | None) -> bytes:
        sides = (trees.contents(trees.tree_of(self._project, each)) for each in (before, after))
        return changes.unified_diff(*sides)

    def check_macros(self, names: Sequence[str], source: Source | None) -> None:
        macros.require_used(names, [trees.tree_of(self._project, source)], self._project.name)

    def build(self, configuration: Configuration, compiler: Compiler) -> Build:
        path, key, flags = build_project(self._project, configuration, compiler)
        return Build(self, configuration, path, key, compiler.version, flags)

    def command(self, build: Build, workload: Workload, heap_bytes: int | None) -> Job:
        in_place = workload.arguments if workload.origin else None
        return Job(build, workload, workload.arguments, in_place)

    def outcome(self, workload: Workload, stdout: Path) -> Outcome:
        latencies = read_latencies(stdout.with_name(STDERR))
        return replace(printed_outcome(stdout), latencies=latencies)

    def ran_out_of_memory(self, stderr: Path) -> bool:
        return False

    def archive_sources(self, build: Build, archive: Path) -> None:
        """From the tree as it was built, which has the generated files too."""
        built = (build.path.parent / "src").resolve()
        tree = built if built.is_dir() else trees.tree_of(self._project, build.configuration.source)
        archive_sources(tree, (f for f in files_under(tree) if f.suffix in (".c", ".h")), archive)
