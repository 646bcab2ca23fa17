"""`profile`: builds each mode, records the workload in it, and reports."""

import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from cheriscope.building import machine_lock
from cheriscope.building.cache import cache_root
from cheriscope.errors import RunError
from cheriscope.measuring.codegen_builds import patched_build
from cheriscope.measuring.profile_collectors import count_allocator, keep_sources
from cheriscope.messages import note, step, warn
from cheriscope.model.modes import Mode, Stage
from cheriscope.model.profile_run import INTERPRETER
from cheriscope.model.stock import STOCK, STOCK_MODE, STOCK_STAGE, changes_hybrid
from cheriscope.model.workload import Outcome, Workload
from cheriscope.reports.profile.report import Report, write_report
from cheriscope.reports.profile.timings import time_natively
from cheriscope.runs import folder as run_folder
from cheriscope.runs.folder import PROFILE, RAW, Manifest
from cheriscope.runs.samplers import find_sampler
from cheriscope.targets.interface import Job, JobFailed, Sampling, Target, TooManyStacks

_MOST_AT_ONCE = 3  # With callgrind's budget for each, that keeps a profile under 2 GiB.
_PATIENCE_SECONDS = 30
_SIMULATION_HINT = "; simulation is slow, and --sampler perf runs at native speed"


@dataclass(frozen=True)
class Request:
    workload: Workload
    modes: tuple[Mode, ...]
    """The baseline first."""
    stage: Stage
    sampling: Sampling
    defines: Mapping[str, str] = field(default_factory=dict)
    heap_bytes: int | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = None
    counters: bool = True
    """Whether to run the workload once more in each mode, to count its allocations."""
    patch_codegen: bool = False
    stock: bool = False
    """Whether to record stock hybrid too, if the baseline is tuned hybrid."""


Collector = Callable[[Target, Request, Job, Path], None]
COLLECTORS: tuple[Collector, ...] = (keep_sources, count_allocator, time_natively)
"""Each is called for each mode, once all are recorded, to add raw files to the mode's folder."""


def profile(target: Target, request: Request, out: Path) -> Report:
    """Replace the run in `out`. If anything fails, that stays as it was."""
    with run_folder.replacing(out, PROFILE) as draft:
        jobs = {draft / RAW / mode.name: job_for(target, request, mode) for mode in request.modes}
        details = _details(target, request, jobs)
        entries = {folder: details["modes"][folder.name] for folder in jobs}
        recorded = dict(jobs)
        if stock := stock_job(target, request):
            recorded[draft / RAW / STOCK] = stock
            entries[draft / RAW / STOCK] = details[STOCK] = _build_details(target, stock)
        machine, versions = target.machine(), target.versions()
        try:
            sampling, outcomes = _record(target, request.sampling, recorded)
            details["sampling"] = asdict(sampling)
            for (folder, job), outcome in zip(recorded.items(), outcomes, strict=True):
                entries[folder]["answer"] = outcome.answer
                shutil.copyfile(job.build.path, folder / INTERPRETER)
            _require_one_answer(request.workload, {f.name: each for f, each in entries.items()})
            for folder, job in jobs.items():
                for collect in COLLECTORS:
                    collect(target, request, job, folder)
        except JobFailed as failed:
            raise JobFailed(failed.reason, _kept(failed.log)) from failed
        manifest = Manifest(PROFILE, target.name, target.label, machine, versions, details)
        run_folder.write_manifest(draft, manifest)
        return write_report(draft)


def job_for(target: Target, request: Request, mode: Mode) -> Job:
    build = target.build(mode, request.stage, request.defines)
    return Job(
        patched_build(build) if request.patch_codegen else build,
        request.workload,
        heap_bytes=request.heap_bytes,
        timeout=request.timeout,
        environment=request.environment,
    )


def stock_job(target: Target, request: Request) -> Job | None:
    compared = len(request.modes) > 1 and request.modes[0] == STOCK_MODE
    if not (request.stock and compared and changes_hybrid(request.stage)):
        return None
    unchanged = replace(request, stage=STOCK_STAGE, defines={}, patch_codegen=False)
    return job_for(target, unchanged, STOCK_MODE)


def _build_details(target: Target, job: Job) -> dict[str, Any]:
    return {
        "key": job.build.key,
        "compiler": job.build.compiler,
        "flags": job.build.flags,
        "tunables": target.tunables(job.build, job.heap_bytes),
    }


def _details(target: Target, request: Request, jobs: dict[Path, Job]) -> dict[str, Any]:
    workload = request.workload
    return {
        "workload": {
            "name": workload.name,
            "size": workload.size,
            "arguments": workload.arguments,
            "digest": workload.digest,
            "expected": workload.expected,
        },
        "stage": request.stage.name,
        "defines": dict(request.defines),
        "environment": dict(request.environment),
        "modes": {job.build.mode.name: _build_details(target, job) for job in jobs.values()},
    }


def _record(
    target: Target, sampling: Sampling, jobs: dict[Path, Job]
) -> tuple[Sampling, list[Outcome]]:
    """The jobs' outcomes, and the settings that they were all recorded with in the end."""
    while True:
        try:
            return sampling, _record_each(target, sampling, jobs)
        except TooManyStacks as excess:
            # Every mode again, as stacks cut at different depths cannot be compared.
            warn(f"{excess}; starting again with {excess.depth} callers for each")
            sampling = replace(sampling, depth=excess.depth)


def _record_each(target: Target, sampling: Sampling, jobs: dict[Path, Job]) -> list[Outcome]:
    workload = next(iter(jobs.values())).workload
    simulated = find_sampler(sampling.sampler).exact
    # Samples need the machine to themselves, and a user's script may write files of its own.
    workers = _MOST_AT_ONCE if simulated and workload.expected is not None else 1
    stopped = threading.Event()

    def record(folder: Path) -> Outcome | None:
        # Only stock's totals are used, and a simulation is quicker without stacks.
        own = replace(sampling, depth=1) if simulated and folder.name == STOCK else sampling
        try:
            return None if stopped.is_set() else target.record(jobs[folder], folder, own)
        except BaseException:
            stopped.set()
            raise

    with (
        machine_lock.machine(target.name, shared=simulated),
        step(f"Profiling {workload.name} with {sampling.sampler}") as show,
        ThreadPoolExecutor(workers) as pool,
    ):
        try:
            futures = {pool.submit(record, folder): folder.name for folder in jobs}
            _await(futures, show, _SIMULATION_HINT if simulated else "")
        except TooManyStacks:
            raise  # The others soon end too, and the target is needed again.
        except BaseException:
            stopped.set()
            target.close()
            raise
    return [outcome for future in futures if (outcome := future.result())]


def _await(futures: dict[Future[Any], str], show: Callable[[str], None], hint: str) -> None:
    """Show which are unfinished until none is, or one fails."""
    started, patience, pending = time.monotonic(), _PATIENCE_SECONDS, set(futures)
    while pending:
        names = ", ".join(name for future, name in futures.items() if future in pending)
        elapsed = time.monotonic() - started
        show(f"{names} ({elapsed:.0f} s)")
        if elapsed > patience:
            patience *= 2
            note(f"Waiting for {names} after {elapsed:.0f} s{hint}")
        done, pending = wait(pending, timeout=1, return_when=FIRST_EXCEPTION)
        for future in done:
            future.result()


def _require_one_answer(workload: Workload, modes: dict[str, Any]) -> None:
    """A plain script's output may hold times or addresses, so there the report only warns."""
    answers = {name: mode["answer"] for name, mode in modes.items()}
    if workload.driven and len(set(answers.values())) > 1:
        listed = ", ".join(f"{answer[:60]!r} in {name}" for name, answer in answers.items())
        raise RunError(f"{workload.name} gave different answers: {listed}")


def _kept(log: Path) -> Path:
    """A copy of a log that would go with the draft."""
    logs = cache_root() / "logs"
    logs.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(prefix="run-", suffix=".log", dir=logs, delete=False) as copy:
        return Path(shutil.copyfile(log, copy.name))
