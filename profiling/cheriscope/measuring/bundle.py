"""`profile --target bundle`: packs jobs to be carried to a board, and reads their results."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from cheriscope.building import cheribsd
from cheriscope.errors import InputError
from cheriscope.measuring import jobs, profile
from cheriscope.measuring.profile import Drawn, ProfileRequest
from cheriscope.model.architectures import MORELLO
from cheriscope.model.bundle import BundledRequest, BundledWorkload, BundlePlan
from cheriscope.model.configuration import PATCH_CODEGEN, Configuration
from cheriscope.model.experiment import ALLOCATOR, TIMING, Settings
from cheriscope.model.manifest import Manifest
from cheriscope.model.workload import Workload
from cheriscope.runs.folder import read_manifest, replacing
from cheriscope.runs.manifest import write_manifest
from cheriscope.targets.board.bundle import Bundle
from cheriscope.targets.board.script import workload_folder

PROFILE_FOLDER = "profile"


def pack(bundle: Bundle, request: ProfileRequest, out: Path) -> None:
    """Write every job that `profile` would give a board into the folder `out`."""
    if request.configurations[0].patch_codegen and not cheribsd.find_sdk(MORELLO):
        raise InputError(f"{PATCH_CODEGEN} needs {cheribsd.SDK_VARIABLE} to make a {bundle.name}")
    with replacing(out, BundlePlan.KIND) as draft:
        recorded = profile.recorded_jobs(bundle, request)
        for job in recorded.values():
            if probe := jobs.tunables_job(job.build):
                bundle.run(probe, draft)
            bundle.record(job, draft, request.sampling)
        for extra in profile.instrument_jobs(bundle, request, recorded):
            bundle.run(extra.job, draft)
        bundle.save(draft)
        plan = BundlePlan(_saved(request), bundle.identity, bundle.builds)
        write_manifest(
            draft,
            Manifest(bundle.name, bundle.platform, plan, project=request.configurations[0].project),
        )
        profile.store_sources(draft, job.build)


def unpack(folder: Path, draw: Callable[[Path], Drawn]) -> Drawn:
    """Make a profile's run folder from a bundle that has been to a board, as `profile` does."""
    manifest = read_manifest(folder, BundlePlan)
    plan = manifest.details
    request = _restored(manifest, folder)
    with Bundle(folder, plan.identity, plan.builds) as bundle:
        return profile.profile(bundle, request, folder / PROFILE_FOLDER, draw)


def _saved(request: ProfileRequest) -> BundledRequest:
    workload, baseline, settings = request.workload, request.configurations[0], request.settings
    fields: dict[str, Any] = vars(workload) | {"files": list(workload.files), "origin": None}
    return BundledRequest(
        BundledWorkload(**fields),
        workload_folder(workload),
        [each.mode.name for each in request.configurations],
        baseline.stage.name,
        request.sampling,
        dict(baseline.defines),
        baseline.heap_bytes,
        settings.environment,
        None if settings.timeout == math.inf else settings.timeout,
        counters=ALLOCATOR in settings.kinds,
        stock=request.stock,
    )


def _restored(manifest: Manifest[BundlePlan], folder: Path) -> ProfileRequest:
    saved = manifest.details.request
    place = folder / saved.workload_folder
    files = {name: (place / name).read_bytes() for name in saved.workload.files}
    fields: dict[str, Any] = vars(saved.workload) | {"files": files}
    workload = Workload(**fields)
    if workload_folder(workload) != saved.workload_folder:
        raise InputError(f"{place}: has changed since the bundle was made")
    configurations = [
        replace(
            Configuration.named(mode, saved.stage, saved.heap_bytes, manifest.project),
            defines=saved.defines,
            source=manifest.source,
        )
        for mode in saved.modes
    ]
    kinds = [TIMING, ALLOCATOR] if saved.counters else [TIMING]
    settings = Settings(
        timeout=saved.timeout or math.inf, kinds=kinds, environment=saved.environment
    )
    return ProfileRequest(workload, configurations, saved.sampling, settings, saved.stock)
