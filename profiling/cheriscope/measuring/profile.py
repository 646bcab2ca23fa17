"""`profile`: builds each mode, and records the workload's stacks in it."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from cheriscope.building.cache import cache_root
from cheriscope.building.program import Build, Instrument, Job
from cheriscope.errors import InputError, RunError
from cheriscope.files import write_atomically
from cheriscope.measuring import jobs
from cheriscope.measuring.bench_runs import ACTIVITIES
from cheriscope.measuring.estimate import warn_if_long
from cheriscope.measuring.resuming import is_same_machine
from cheriscope.measuring.runner import Runner
from cheriscope.messages import note, warn
from cheriscope.model.configuration import STOCK, Configuration
from cheriscope.model.experiment import CAPABILITIES, TIMING, Settings, Task
from cheriscope.model.measurement import Sampling
from cheriscope.model.platform import X86_64
from cheriscope.model.profile_run import ProfiledBuild, ProfiledWorkload, ProfilePlan
from cheriscope.model.workload import Workload
from cheriscope.runs.folder import read_manifest, replacing
from cheriscope.runs.layout import MANIFEST, RAW, RECORD, SOURCES
from cheriscope.runs.manifest import write_manifest
from cheriscope.runs.records import record_line
from cheriscope.runs.samplers import find_sampler, read_recording
from cheriscope.targets.interface import JobFailed, Target, TooManyStacks

_MOST_AT_ONCE = 3  # With callgrind's budget for each, that keeps a profile under 2 GiB.
_SIMULATION_HINT = "; simulation is slow, and --sampler perf runs at native speed"
Drawn = TypeVar("Drawn")


@dataclass(frozen=True)
class ProfileRequest:
    workload: Workload
    configurations: Sequence[Configuration]
    """One for each mode, with the baseline first."""
    sampling: Sampling
    settings: Settings
    """Its `kinds` choose which of the program's instruments may be used."""
    stock: bool = False
    """Whether to record stock hybrid too, if the baseline is tuned hybrid."""


def profile(
    target: Target,
    request: ProfileRequest,
    out: Path,
    draw: Callable[[Path], Drawn],
    earlier: Path | None = None,
) -> Drawn:
    """Replace the run in `out`, once `draw` has reported on the new one. Else the old one stays.

    Recordings that would come out the same are copied from `earlier`, which defaults to `out`.
    """
    jobs.check_apart([request.workload], out)
    with replacing(out, ProfilePlan.KIND) as draft:
        recorded = recorded_jobs(target, request)
        extra = list(instrument_jobs(target, request, recorded))
        manifest = jobs.manifest_for(
            target, _plan(target, request, recorded), request.configurations[0]
        )
        # A user's script may write files of its own, so it never runs twice at once.
        runner = Runner(target, 1 if request.workload.origin else _MOST_AT_ONCE, draft)
        try:
            sampling, answers = _reused(target, request, earlier or out, draft / RAW) or _record(
                target, runner, request.sampling, recorded, draft / RAW
            )
        except JobFailed as failed:
            raise JobFailed(failed.reason, _kept(failed.log)) from failed
        _require_one_answer(request.workload, answers)
        for name, job in recorded.items():
            runner.limit_output(draft / RAW / name, whole=True)
            shutil.copyfile(job.build.path, draft / RAW / name / job.build.program.name)
        plan = _with_answers(replace(manifest.details, sampling=sampling), answers)
        for kind, activity in ACTIVITIES.items():
            wanted = [each for each in extra if each.task.kind == kind]
            run = partial(_run_instrument, runner, plan, draft)
            runner.each(activity, run, wanted, timed=kind == TIMING)
        write_manifest(draft, replace(manifest, details=plan))
        if not (draft / RAW / SOURCES).exists():  # A bundle brings its own.
            store_sources(draft, job.build)
        return draw(draft)


def store_sources(folder: Path, build: Build) -> None:
    """Keep with a run the C that was built, and how it differs from ours."""
    (folder / RAW).mkdir(exist_ok=True)
    build.program.archive_sources(build, folder / RAW / SOURCES)
    jobs.store_source(folder, build.configuration)


def holds(target: Target, request: ProfileRequest, folder: Path) -> bool:
    """Whether the folder has a profile of this very workload, in these builds and settings."""
    if not (folder / MANIFEST).exists():
        return False
    stored, recorded = read_manifest(folder, ProfilePlan), recorded_jobs(target, request)
    plan, wanted = stored.details, _plan(target, request, recorded)
    answers = {name: build.answer for name, build in plan.modes.items()}
    answers[STOCK] = plan.stock.answer if plan.stock else None
    same_plan = plan == _with_answers(replace(wanted, sampling=plan.sampling), answers)
    same_source = stored.source == request.configurations[0].source
    # The depth may have been lowered to fit the recording.
    same_sampling = replace(plan.sampling, depth=request.sampling.depth) == request.sampling
    return same_plan and same_sampling and same_source and is_same_machine(stored, target)


def recorded_jobs(target: Target, request: ProfileRequest) -> dict[str, Job]:
    """The jobs whose stacks are recorded, by the name of their raw folder."""
    sides = {each.mode.name: each for each in request.configurations}
    baseline = request.configurations[0]
    wants_stock = request.stock and not request.workload.needs_tuned
    if wants_stock and len(sides) > 1 and baseline.is_tuned_hybrid:
        sides[STOCK] = baseline.stock()
    return {
        name: jobs.job_for(jobs.build_for(target, side), request.workload, request.settings)
        for name, side in sides.items()
    }


@dataclass(frozen=True)
class InstrumentJob:
    task: Task
    instrument: Instrument
    job: Job

    def __str__(self) -> str:
        return str(self.task)


def instrument_jobs(
    target: Target, request: ProfileRequest, recorded: Mapping[str, Job]
) -> Iterator[InstrumentJob]:
    """The extra runs that the program's instruments ask for."""
    workload, modes = request.workload, [each.mode for each in request.configurations]
    # A board's own counters see capability instructions.
    kinds = {*jobs.measurable_kinds(target, request.configurations[0], request.settings.kinds)} - (
        {CAPABILITIES} if target.architecture != X86_64 else set()
    )
    for mode in modes:
        job = recorded[mode.name]
        for kind, instrument in job.build.program.instruments.items():
            if kind in kinds and instrument.suits_profile(workload, mode, modes):
                own = replace(job, build=jobs.instrumented(target, job.build, instrument))
                task = Task(workload.name, mode.name, kind)
                yield InstrumentJob(task, instrument, jobs.with_instrument(own, instrument))


def _plan(target: Target, request: ProfileRequest, recorded: Mapping[str, Job]) -> ProfilePlan:
    workload, baseline = request.workload, request.configurations[0]
    builds = {
        name: ProfiledBuild(build.key, build.compiler, [*build.flags], tunables)
        for name, build in ((name, job.build) for name, job in recorded.items())
        for tunables in [jobs.tunables_of(target, build)]
    }
    stock = builds.pop(STOCK, None)
    described = ProfiledWorkload(
        workload.name,
        workload.size,
        workload.arguments,
        workload.digest,
        workload.expected,
        os.path.relpath(workload.origin) if workload.origin else None,
        workload.passed_on,
    )
    settings = (dict(baseline.defines), request.settings.environment)
    return ProfilePlan(
        described,
        baseline.stage.name,
        *settings,
        builds,
        request.sampling,
        stock,
        baseline.heap_bytes,
    )


def _with_answers(plan: ProfilePlan, answers: Mapping[str, str | None]) -> ProfilePlan:
    return replace(
        plan,
        modes={
            name: replace(build, answer=answers.get(name)) for name, build in plan.modes.items()
        },
        stock=plan.stock and replace(plan.stock, answer=answers[STOCK]),
    )


def _reused(
    target: Target, request: ProfileRequest, earlier: Path, raw: Path
) -> tuple[Sampling, dict[str, str]] | None:
    """Copy an earlier run's recordings, if they are whole and recording again would repeat them.

    Samples never repeat, and a user's script may read files that have changed.
    """
    sampler = request.sampling.sampler
    if request.workload.origin or not find_sampler(sampler).exact:
        return None
    try:
        if not holds(target, request, earlier):
            return None
        stored = read_manifest(earlier, ProfilePlan)
        plan = stored.details
        builds = {**plan.modes, **({STOCK: plan.stock} if plan.stock else {})}
        for name in builds:
            read_recording(sampler, earlier / RAW / name)
    except InputError:
        return None
    if stored.versions != target.versions():
        return None
    note(f"{request.workload.name} and its builds are unchanged, so the last recordings are kept")
    for name in builds:
        shutil.copytree(earlier / RAW / name, raw / name, ignore=_folders)
    return plan.sampling, {name: build.answer or "" for name, build in builds.items()}


def _folders(parent: str, names: list[str]) -> list[str]:
    return [name for name in names if Path(parent, name).is_dir()]


def _record(
    target: Target, runner: Runner, sampling: Sampling, recorded: Mapping[str, Job], raw: Path
) -> tuple[Sampling, dict[str, str]]:
    """Record every job. Returns the settings that were used in the end, and the answers."""
    exact = find_sampler(sampling.sampler).exact
    workload = next(iter(recorded.values())).workload

    def record(name: str) -> str:
        # Only stock's totals are used, and a simulation is quicker without stacks.
        own = replace(sampling, depth=1) if exact and name == STOCK else sampling
        return target.record(recorded[name], raw / name, own).answer

    if exact:
        warn_if_long(target, list(recorded.values()), sampling)
    description, hint = f"Profiling {workload.name} with {sampling.sampler}", _SIMULATION_HINT
    try:
        answers = runner.each(description, record, [*recorded], timed=not exact, hint=hint * exact)
    except TooManyStacks as excess:
        # Every mode again, as stacks cut at different depths cannot be compared.
        warn(f"{excess}; starting again with {excess.depth} callers for each")
        return _record(target, runner, replace(sampling, depth=excess.depth), recorded, raw)
    return sampling, dict(zip(recorded, answers, strict=True))


def _run_instrument(runner: Runner, plan: ProfilePlan, draft: Path, extra: InstrumentJob) -> None:
    """A failure is stored for the report to mention: the recordings are worth keeping anyway."""
    mode = extra.task.configuration
    place = Path(RAW, mode, extra.instrument.folder)
    read = partial(extra.instrument.read, plan.modes[mode].tunables)
    record = runner.attempt(extra.task, extra.job, read, place)
    write_atomically(draft / place / RECORD, record_line(record))


def _require_one_answer(workload: Workload, answers: Mapping[str, str]) -> None:
    """Refuse a benchmark whose answers differ. A plain script's may, so its report only warns."""
    if workload.driven and len(set(answers.values())) > 1:
        listed = ", ".join(f"{answer[:60]!r} in {name}" for name, answer in answers.items())
        raise RunError(f"{workload.name} gave different answers: {listed}")


def _kept(log: Path) -> Path:
    """Copy a log into the cache, since the draft that holds it is about to be removed."""
    logs = cache_root() / "logs"
    logs.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(prefix="run-", suffix=".log", dir=logs, delete=False) as copy:
        return Path(shutil.copyfile(log, copy.name))
