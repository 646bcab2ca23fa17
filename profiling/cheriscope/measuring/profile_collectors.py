"""What a profile keeps for its diagnosis, besides the recordings."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cheriscope.diagnosis.source_lines import archive_sources
from cheriscope.messages import step
from cheriscope.programs.micropython.instruments import SAME_ALLOCATOR, instrumented
from cheriscope.programs.micropython.source import patched_source
from cheriscope.reports.profile.allocator import COUNTERS
from cheriscope.reports.profile.hot_code import SOURCES
from cheriscope.targets.interface import Job, JobFailed, Target

if TYPE_CHECKING:
    from cheriscope.measuring.profile import Request


def keep_sources(target: Target, request: "Request", job: Job, folder: Path) -> None:
    if not (folder.parent / SOURCES).exists():
        archive_sources(patched_source(), folder.parent / SOURCES)


def count_allocator(target: Target, request: "Request", job: Job, folder: Path) -> None:
    twin = SAME_ALLOCATOR.get(job.build.mode.name)
    if not request.counters or any(mode.name == twin for mode in request.modes):
        return
    build = instrumented(target, job.build, request.defines)
    # The recordings are worth keeping if this fails. The report then names the log that it left.
    with step(f"Counting allocations in {job.build.mode.name}"), suppress(JobFailed):
        target.run(replace(job, build=build), folder / COUNTERS)
