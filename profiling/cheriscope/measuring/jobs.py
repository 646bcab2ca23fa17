"""Turns configurations and workloads into builds and jobs for a target."""

import json
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from cheriscope.building.logged import job_count
from cheriscope.building.program import Build, Instrument, Job
from cheriscope.errors import InputError, RunError
from cheriscope.files import write_tree
from cheriscope.messages import step
from cheriscope.model import revocation
from cheriscope.model.architectures import MORELLO
from cheriscope.model.configuration import PATCH_CODEGEN, Configuration
from cheriscope.model.experiment import ALLOCATOR, Settings
from cheriscope.model.manifest import Manifest, PlanT
from cheriscope.model.modes import BASELINE_MODE
from cheriscope.model.platform import X86_64
from cheriscope.model.workload import Workload
from cheriscope.programs import find_program
from cheriscope.programs.other_interpreter import OtherInterpreter
from cheriscope.runs.layout import DIFF, RAW, STDOUT
from cheriscope.runs.manifest import update_manifest
from cheriscope.targets.interface import JobFailed, Target

_MOST_PLACEMENTS = 64
_SEED_LIMIT = 1 << 31  # The linker's.


def check_measurable(
    target: Target,
    configurations: Sequence[Configuration],
    settings: Settings,
    *,
    testing: bool = False,
) -> None:
    """Refuse what the target cannot measure, before anything is built or written.

    `testing` allows the modes that are only for tests.
    """
    if patched := {each.mode for each in configurations if each.patch_codegen}:
        if target.architecture != MORELLO.name:
            raise InputError(
                f"{PATCH_CODEGEN} needs a board with Morello: {target.name} runs"
                f" {target.architecture} code, not C64"
            )
        if patched == {BASELINE_MODE}:
            raise InputError(f"{PATCH_CODEGEN} has nothing to do: hybrid code is never patched")
    for each in configurations:
        if each.executable and target.architecture != X86_64:
            raise InputError("--beside is for the host: it names a program on this machine")
        is_modelled = each.mode.revoke and not each.mode.revoker and target.architecture == X86_64
        if each.project and is_modelled:
            raise InputError(
                f"mode {each.mode.name} needs a board for a C program: on the host it is"
                " MicroPython's own quarantine; checked-revoke revokes malloc's heap"
            )
    for mode in (each.mode for each in configurations):
        target.check_mode(mode)
        if not (mode.measurable or testing):
            raise InputError(
                f"mode {mode.name} is for tests, and its cost says nothing about CHERI's;"
                " use `cheriscope run`"
            )
    target.check_settings(settings)


def check_apart(workloads: Sequence[Workload], folder: Path) -> None:
    """Refuse a script that lies among the raw files which a new run would remove."""
    for script in filter(None, (each.origin for each in workloads)):
        if script.resolve().is_relative_to((folder / RAW).resolve()):
            raise InputError(f"{script}: is inside the run that would be replaced; move it")


def build_for(target: Target, configuration: Configuration) -> Build:
    program = (
        OtherInterpreter() if configuration.executable else find_program(configuration.project)
    )
    return target.build(program, configuration)


def job_for(
    build: Build, workload: Workload, settings: Settings, heap_bytes: int | None = None
) -> Job:
    """The job that runs the workload, in the configuration's heap unless another is given."""
    job = build.program.command(build, workload, heap_bytes or build.configuration.heap_bytes)
    reporting = {revocation.REPORT_VARIABLE: "1"} if build.mode.revoker else {}
    environment = {**job.environment, **reporting, **settings.environment}
    return replace(job, timeout=settings.timeout, core=settings.core, environment=environment)


def placed(target: Target, builds: Sequence[Build], runs: int, seed: int) -> list[list[Build]]:
    """For each build, one for each run: the same code, with its own link order and heap offset.

    The first is the build itself. A board's builds stay as they are.
    """
    seeds = [seed * _MOST_PLACEMENTS + run for run in range(1, min(runs, _MOST_PLACEMENTS))]
    if not (seeds and can_place(target)):
        return [[build] * runs for build in builds]

    def placements_of(build: Build) -> list[Build]:
        if build.configuration.executable:
            return [build] * runs
        others = (replace(build.configuration, placement=each % _SEED_LIMIT) for each in seeds)
        return list(islice(cycle([build, *pool.map(partial(build_for, target), others)]), runs))

    with step(f"Linking in {len(seeds) + 1} orders"), ThreadPoolExecutor(job_count()) as pool:
        return list(map(placements_of, builds))


def can_place(target: Target) -> bool:
    return target.architecture == X86_64


def instrumented(target: Target, build: Build, instrument: Instrument) -> Build:
    """The build that makes the instrument's report on `build`."""
    variant = instrument.variant(build.configuration)
    return build if variant == build.configuration else build_for(target, variant)


def with_instrument(job: Job, instrument: Instrument) -> Job:
    return replace(job, environment={**job.environment, **instrument.environment()})


def tunables_job(build: Build) -> Job | None:
    probe = build.program.tunables_probe
    return build.program.command(build, probe, build.configuration.heap_bytes) if probe else None


def tunables_of(target: Target, build: Build) -> dict[str, int]:
    """The build's settings by macro name, and "heap_bytes", if the program itself reports them."""
    if (job := tunables_job(build)) is None:
        return {}
    with tempfile.TemporaryDirectory(prefix="cheriscope-") as scratch:
        try:
            target.run(job, Path(scratch))
        except JobFailed as failed:
            raise RunError(f"the interpreter does not start: {failed.reason}") from failed
        settings: dict[str, int] = json.loads(Path(scratch, STDOUT).read_bytes())
    return dict(sorted(settings.items()))


def manifest_for(target: Target, plan: PlanT, built: Configuration) -> Manifest[PlanT]:
    facts = (target.machine(), target.versions())
    return Manifest(target.name, target.platform, plan, *facts, built.source, project=built.project)


def store_source(folder: Path, built: Configuration) -> None:
    """Make a run folder name the user's changes and keep their diff, in place of earlier ones."""
    update_manifest(folder, source=built.source and asdict(built.source))
    if built.source:
        write_tree(folder / RAW, {DIFF: find_program(built.project).difference(None, built.source)})
    else:
        (folder / RAW / DIFF).unlink(missing_ok=True)


def measurable_kinds(target: Target, built: Configuration, kinds: Sequence[str]) -> list[str]:
    """Those of the kinds that can be had. malloc's calls are counted by a library for the host."""
    on_board = target.architecture != X86_64
    return [kind for kind in kinds if not (kind == ALLOCATOR and built.project and on_board)]
