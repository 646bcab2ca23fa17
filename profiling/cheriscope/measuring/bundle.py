"""`profile --target bundle`: packs jobs to be carried to a board, and reads their results."""

from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from cheriscope.building import morello
from cheriscope.codegen import PATCH_CODEGEN
from cheriscope.errors import InputError
from cheriscope.measuring.profile import COLLECTORS, Request, job_for, profile, stock_job
from cheriscope.model.modes import find_mode, find_stage
from cheriscope.model.workload import Workload
from cheriscope.reports.profile.report import Report
from cheriscope.runs import folder as run_folder
from cheriscope.runs.folder import MANIFEST, RAW, Manifest
from cheriscope.targets import BUNDLE
from cheriscope.targets.board.bundle import Bundle
from cheriscope.targets.board.script import workload_folder
from cheriscope.targets.interface import TUNABLES_PROBE, Job, Sampling

PROFILE_FOLDER = "profile"


def pack(bundle: Bundle, request: Request, out: Path) -> None:
    """Every job that `profile` would give a board."""
    if request.patch_codegen and not morello.find_sdk():
        raise InputError(f"{PATCH_CODEGEN} needs {morello.SDK_VARIABLE} to make a {BUNDLE}")
    with run_folder.replacing(out, BUNDLE) as draft:
        jobs = [job_for(bundle, request, mode) for mode in request.modes]
        for job in jobs:
            if request.patch_codegen:
                bundle.note_build(job.build, request.defines)
        for job in filter(None, [*jobs, stock_job(bundle, request)]):
            bundle.run(Job(job.build, TUNABLES_PROBE, request.heap_bytes), draft)
            bundle.record(job, draft, request.sampling)
        (draft / RAW).mkdir()
        for job in jobs:
            for collect in COLLECTORS:
                collect(bundle, request, job, draft / RAW / job.build.mode.name)
        bundle.save(draft)
        # The patched interpreters are in the bundle already.
        details = {
            "request": _saved(replace(request, patch_codegen=False)),
            "identity": bundle.identity,
            "builds": bundle.builds,
        }
        run_folder.write_manifest(draft, Manifest(BUNDLE, BUNDLE, "not yet run", details=details))


def unpack(folder: Path) -> Report:
    """Make a profile's run folder from a bundle that has been to a board."""
    details = run_folder.read_manifest(folder, BUNDLE).details
    try:
        request, builds = _restored(details["request"], folder), details["builds"]
        for build in builds.values():
            _ = build["key"], build["compiler"], build["flags"]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{folder / MANIFEST}: details are missing or wrong") from error
    with Bundle(folder, details.get("identity"), builds) as bundle:
        return profile(bundle, request, folder / PROFILE_FOLDER)


def _saved(request: Request) -> dict[str, Any]:
    workload = request.workload
    plain = {field.name: getattr(request, field.name) for field in fields(request)}
    return plain | {
        "workload": asdict(workload) | {"files": list(workload.files), "origin": None},
        "workload_folder": workload_folder(workload),
        "modes": [mode.name for mode in request.modes],
        "stage": request.stage.name,
        "sampling": asdict(request.sampling),
    }


def _restored(saved: dict[str, Any], folder: Path) -> Request:
    plain, workload = dict(saved), saved["workload"]
    place = plain.pop("workload_folder")
    files = {name: (folder / place / name).read_bytes() for name in workload["files"]}
    restored = Workload(**workload | {"files": files, "arguments": tuple(workload["arguments"])})
    if workload_folder(restored) != place:
        raise InputError(f"{folder / place}: has changed since the bundle was made")
    rebuilt: dict[str, Any] = {
        "workload": restored,
        "modes": tuple(map(find_mode, saved["modes"])),
        "stage": find_stage(saved["stage"]),
        "sampling": Sampling(**saved["sampling"]),
    }
    return Request(**plain | rebuilt)
