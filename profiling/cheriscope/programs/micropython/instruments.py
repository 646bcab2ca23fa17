"""Runs a job once more, in an instrumented interpreter that is never the one measured."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from cheriscope.diagnosis import COUNTERS_MACRO, PYTHON_FRAMES_MACRO
from cheriscope.diagnosis.findings import BLOCK_SIZE
from cheriscope.diagnosis.records import read_phases
from cheriscope.errors import InputError
from cheriscope.model.counters import Counters
from cheriscope.model.measurement import KERNEL
from cheriscope.model.modes import MODES
from cheriscope.programs.micropython.interpreter import Build
from cheriscope.targets.callgrind import phase_names
from cheriscope.targets.interface import STDERR, Job, Target, failure

SAME_ALLOCATOR = {"c18n": "purecap", "benchmark": "purecap"}
"""Modes that allocate exactly as another does, and so need no instrumented build of their own."""


def instrumented(
    target: Target, build: Build, defines: Mapping[str, object] | None = None
) -> Build:
    """The counting twin of `build`, which was made with `defines`."""
    mode = MODES[SAME_ALLOCATOR.get(build.mode.name, build.mode.name)]
    kept = {name: value for name, value in (defines or {}).items() if name != PYTHON_FRAMES_MACRO}
    return target.build(mode, build.stage, {**kept, COUNTERS_MACRO: 1})


def read_counters(folder: Path, block_bytes: int, scope: str) -> Counters:
    """What an instrumented run left in `folder`, for the kernel or for the whole process."""
    phases = read_phases(folder / STDERR, block_bytes)
    total = Counters(block_bytes)
    for name, phase in zip(phase_names(len(phases)), phases, strict=True):
        if scope != KERNEL or name == KERNEL:
            total.add(phase)
    return total


def count_allocations(
    target: Target, job: Job, folder: Path, defines: Mapping[str, object] | None = None
) -> dict[str, int]:
    """The scalar counters of the job's kernel. Raises JobFailed as `Target.run` does."""
    build = instrumented(target, job.build, defines)
    block_bytes = target.tunables(build, job.heap_bytes)[BLOCK_SIZE]
    target.run(replace(job, build=build), folder)
    try:
        return read_counters(folder, block_bytes, KERNEL).scalars()
    except InputError as error:
        raise failure(job, folder, "its allocator counters did not arrive whole") from error
