"""`bench`: builds every configuration, then makes the runs that its folder still lacks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cheriscope.measuring import resuming
from cheriscope.measuring.codegen_builds import patched_build
from cheriscope.measuring.runner import Runner
from cheriscope.model.experiment import (
    ALLOCATOR,
    FAILED,
    TIMED_OUT,
    TOO_LONG,
    Configuration,
    Plan,
    PlannedBuild,
    PlannedWorkload,
    Record,
    Settings,
)
from cheriscope.model.modes import find_mode, find_stage
from cheriscope.model.workload import Workload
from cheriscope.programs.micropython.instruments import instrumented
from cheriscope.programs.micropython.interpreter import Build
from cheriscope.runs import folder as run_folder
from cheriscope.runs import records as results
from cheriscope.runs.folder import BENCH, Manifest
from cheriscope.runs.records import BenchRun
from cheriscope.targets.interface import Job, Target


@dataclass(frozen=True)
class Request:
    workloads: Sequence[Workload]
    configurations: Sequence[Configuration]
    comparisons: Sequence[tuple[Configuration, Configuration]]
    """A baseline and a candidate in each."""
    settings: Settings
    jobs: int = 1
    """How many exact counts are taken at once."""
    fresh: bool = False
    """Discard the results that the folder holds."""
    retry: bool = False
    """Discard only its failures."""
    patch_codegen: bool = False
    stock: Configuration | None = None
    stock_added: bool = False
    """As in the Plan. An added one is built without the settings' macros."""


def bench(target: Target, request: Request, folder: Path) -> BenchRun:
    """Measure into `folder`, going on from whatever is there."""
    for configuration in request.configurations:
        target.check_mode(find_mode(configuration.mode))
    with run_folder.claimed(folder, BENCH) as earlier:
        target.prepare()
        builds = {each.name: _build(target, request, each) for each in request.configurations}
        if request.patch_codegen:
            builds = {name: patched_build(build) for name, build in builds.items()}
        plan = _plan(target, request, builds)
        manifest = Manifest(
            BENCH, target.name, target.label, target.machine(), target.versions(), plan.to_json()
        )
        records: list[Record] = []
        if earlier and not request.fresh:
            stored = results.read_run(folder)
            resuming.require_unchanged(folder, earlier, manifest, _sameness(stored.plan, plan))
            records = _kept(stored, plan, request.retry)
            resuming.go_on(folder, earlier, manifest, records)
        else:
            resuming.start(folder, earlier, manifest)
        Runner(target, plan, _jobs(request, builds), folder, records).finish(request.jobs)
        return results.read_run(folder)


def _build(target: Target, request: Request, configuration: Configuration) -> Build:
    mode, stage = find_mode(configuration.mode), find_stage(configuration.stage)
    if request.stock_added and configuration == request.stock:
        return target.build(mode, stage)
    build = target.build(mode, stage, request.settings.defines)
    if ALLOCATOR in request.settings.kinds:
        instrumented(target, build, request.settings.defines)
    return build


def _plan(target: Target, request: Request, builds: Mapping[str, Build]) -> Plan:
    planned = {}
    for configuration in request.configurations:
        build = builds[configuration.name]
        tunables = target.tunables(build, configuration.heap_bytes)
        planned[configuration.name] = PlannedBuild(
            build.key, build.compiler, list(build.flags), tunables.pop("heap_bytes"), tunables
        )
    return Plan(
        {each.name: PlannedWorkload.of(each) for each in request.workloads},
        planned,
        [(baseline.name, candidate.name) for baseline, candidate in request.comparisons],
        request.settings,
        target.exact,
        request.stock.name if request.stock else None,
        request.stock_added,
    )


def _jobs(request: Request, builds: Mapping[str, Build]) -> dict[tuple[str, str], Job]:
    settings = request.settings
    return {
        (workload.name, configuration.name): Job(
            builds[configuration.name],
            workload,
            heap_bytes=configuration.heap_bytes,
            timeout=settings.timeout,
            core=settings.core,
            environment=settings.environment,
        )
        for workload in request.workloads
        for configuration in request.configurations
    }


def _sameness(old: Plan, plan: Plan) -> dict[str, bool]:
    """What must not change, if new results are to belong with the stored ones."""
    return {
        "the choice of benchmarks": old.workloads.keys() == plan.workloads.keys(),
        "the choice of modes, stages or heap": old.builds.keys() == plan.builds.keys(),
        **{
            f"the build of {name}": old.builds.get(name) == plan.builds[name]
            for name in plan.builds
        },
        **{
            f"the program, size or arguments of {name}": old.workloads.get(name) == workload
            for name, workload in plan.workloads.items()
        },
        **{
            f"the setting of {name}": getattr(old.settings, name) == getattr(plan.settings, name)
            for name in ("seed", "warmups", "core", "environment")
        },
    }


def _kept(stored: BenchRun, plan: Plan, retry: bool) -> list[Record]:
    """The records that still stand. A run that met a limit is made again under a higher one."""
    old, new = stored.plan.settings, plan.settings
    again = {
        FAILED: retry,
        TIMED_OUT: retry or new.timeout > old.timeout,
        TOO_LONG: new.timeout > old.timeout or new.simulation_limit > old.simulation_limit,
    }
    return [record for record in stored.records if not again.get(record.status)]
