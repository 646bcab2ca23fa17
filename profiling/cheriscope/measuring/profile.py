"""`profile`: builds each mode, and records the workload's stacks in it."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from cheriscope.building.cache import cache_root
from cheriscope.building.program import Instrument, Job
from cheriscope.errors import RunError
from cheriscope.files import write_atomically
from cheriscope.measuring import jobs
from cheriscope.measuring.bench_runs import ACTIVITIES
from cheriscope.measuring.runner import Runner
from cheriscope.messages import warn
from cheriscope.model.configuration import STOCK, Configuration
from cheriscope.model.experiment import TIMING, Settings, Task
from cheriscope.model.measurement import Sampling
from cheriscope.model.profile_run import ProfiledBuild, ProfiledWorkload, ProfilePlan
from cheriscope.model.workload import Workload
from cheriscope.runs.folder import replacing
from cheriscope.runs.layout import RAW, RECORD, SOURCES
from cheriscope.runs.manifest import write_manifest
from cheriscope.runs.records import record_line
from cheriscope.runs.samplers import find_sampler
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
    target: Target, request: ProfileRequest, out: Path, draw: Callable[[Path], Drawn]
) -> Drawn:
    """Replace the run in `out`, once `draw` has reported on the new one. Else the old one stays."""
    jobs.check_apart([request.workload], out)
    with replacing(out, ProfilePlan.KIND) as draft:
        recorded = recorded_jobs(target, request)
        extra = list(instrument_jobs(target, request, recorded))
        manifest = jobs.manifest_for(target, _plan(target, request, recorded))
        # A user's script may write files of its own, so it never runs twice at once.
        runner = Runner(target, _MOST_AT_ONCE if request.workload.expected else 1, draft)
        try:
            sampling, answers = _record(target, runner, request.sampling, recorded, draft / RAW)
        except JobFailed as failed:
            raise JobFailed(failed.reason, _kept(failed.log)) from failed
        _require_one_answer(request.workload, answers)
        for name, job in recorded.items():
            runner.limit_output(draft / RAW / name, whole=True)
            shutil.copyfile(job.build.path, draft / RAW / name / job.build.program.name)
        if not (draft / RAW / SOURCES).exists():  # A bundle brings its own.
            job.build.program.archive_sources(draft / RAW / SOURCES)
        plan = _with_answers(replace(manifest.details, sampling=sampling), answers)
        for kind, activity in ACTIVITIES.items():
            wanted = [each for each in extra if each.task.kind == kind]
            run = partial(_run_instrument, runner, plan, draft)
            runner.each(activity, run, wanted, timed=kind == TIMING)
        write_manifest(draft, replace(manifest, details=plan))
        return draw(draft)


def recorded_jobs(target: Target, request: ProfileRequest) -> dict[str, Job]:
    """The jobs whose stacks are recorded, by the name of their raw folder."""
    sides = {each.mode.name: each for each in request.configurations}
    baseline = request.configurations[0]
    if request.stock and len(sides) > 1 and baseline.is_tuned_hybrid:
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
    for mode in modes:
        job = recorded[mode.name]
        for kind, instrument in job.build.program.instruments.items():
            if kind in request.settings.kinds and instrument.suits_profile(workload, mode, modes):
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
        workload.name, workload.size, workload.arguments, workload.digest, workload.expected
    )
    settings = (dict(baseline.defines), request.settings.environment)
    return ProfilePlan(described, baseline.stage.name, *settings, builds, request.sampling, stock)


def _with_answers(plan: ProfilePlan, answers: Mapping[str, str]) -> ProfilePlan:
    return replace(
        plan,
        modes={name: replace(build, answer=answers[name]) for name, build in plan.modes.items()},
        stock=plan.stock and replace(plan.stock, answer=answers[STOCK]),
    )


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
