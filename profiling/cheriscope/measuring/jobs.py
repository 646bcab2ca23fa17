"""Turns configurations and workloads into builds and jobs for a target."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cheriscope.building.program import Build, Instrument, Job
from cheriscope.errors import InputError, RunError
from cheriscope.model.configuration import PATCH_CODEGEN, Configuration
from cheriscope.model.experiment import Settings
from cheriscope.model.manifest import Manifest, PlanT
from cheriscope.model.modes import BASELINE_MODE
from cheriscope.model.platform import MORELLO
from cheriscope.model.workload import Workload
from cheriscope.programs import program_of
from cheriscope.runs.layout import RAW, STDOUT
from cheriscope.targets.interface import JobFailed, Target


def check_measurable(
    target: Target, configurations: Sequence[Configuration], settings: Settings
) -> None:
    """Refuse what the target cannot measure, before anything is built or written."""
    if patched := {each.mode for each in configurations if each.patch_codegen}:
        if target.architecture != MORELLO:
            raise InputError(
                f"{PATCH_CODEGEN} needs a board: the {target.platform.label} runs"
                f" {target.architecture} code, not C64"
            )
        if patched == {BASELINE_MODE}:
            raise InputError(f"{PATCH_CODEGEN} has nothing to do: hybrid code is never patched")
    for configuration in configurations:
        target.check_mode(configuration.mode)
    target.check_settings(settings)


def check_apart(workloads: Sequence[Workload], folder: Path) -> None:
    """Refuse a script that lies among the raw files which a new run would remove."""
    for script in filter(None, (each.origin for each in workloads)):
        if script.resolve().is_relative_to((folder / RAW).resolve()):
            raise InputError(f"{script}: is inside the run that would be replaced; move it")


def build_for(target: Target, configuration: Configuration) -> Build:
    return target.build(program_of(configuration), configuration)


def job_for(
    build: Build, workload: Workload, settings: Settings, heap_bytes: int | None = None
) -> Job:
    """The job that runs the workload, in the configuration's heap unless another is given."""
    job = build.program.command(build, workload, heap_bytes or build.configuration.heap_bytes)
    return replace(
        job, timeout=settings.timeout, core=settings.core, environment=settings.environment
    )


def instrumented(target: Target, build: Build, instrument: Instrument) -> Build:
    """The build that makes the instrument's report on `build`."""
    variant = instrument.variant(build.configuration)
    return build if variant == build.configuration else build_for(target, variant)


def with_instrument(job: Job, instrument: Instrument) -> Job:
    return replace(job, environment={**job.environment, **instrument.environment})


def tunables_job(build: Build) -> Job:
    program = build.program
    return program.command(build, program.tunables_probe, build.configuration.heap_bytes)


def tunables_of(target: Target, build: Build) -> dict[str, int]:
    """The build's settings by macro name, and "heap_bytes", as the program itself reports them."""
    with tempfile.TemporaryDirectory(prefix="cheriscope-") as scratch:
        try:
            target.run(tunables_job(build), Path(scratch))
        except JobFailed as failed:
            raise RunError(f"the interpreter does not start: {failed.reason}") from failed
        settings: dict[str, int] = json.loads(Path(scratch, STDOUT).read_bytes())
    return dict(sorted(settings.items()))


def manifest_for(target: Target, plan: PlanT) -> Manifest[PlanT]:
    return Manifest(target.name, target.platform, plan, target.machine(), target.versions())
