"""The one rule for a folder that already holds results: reuse those that still stand."""

import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from cheriscope.building.logged import job_count
from cheriscope.errors import InputError
from cheriscope.messages import note
from cheriscope.model.experiment import BenchPlan, Record
from cheriscope.model.manifest import Manifest, Plan
from cheriscope.model.status import OK, TIMED_OUT, TOO_LONG
from cheriscope.model.sweep import SweepPlan
from cheriscope.runs.folder import store_derived
from cheriscope.runs.layout import MANIFEST, RAW, RESULTS
from cheriscope.runs.manifest import update_manifest, write_manifest
from cheriscope.runs.records import keep_records
from cheriscope.targets.interface import Target

_MACHINE_IDENTITY = ("system", "processor")


@dataclass(frozen=True)
class RunOptions:
    """The choices that change how results are obtained, but not what they mean."""

    workers: int = field(default_factory=job_count)
    """How many runs that are not timed are made at once."""
    fresh: bool = False
    """Discard the results that the folder holds."""
    retry: bool = False
    """Discard only its failures."""


def is_same_machine(old: Manifest[Plan], target: Target) -> bool:
    machine = target.machine()
    return all(old.machine.get(key) == machine.get(key) for key in _MACHINE_IDENTITY)


def require_unchanged(
    folder: Path, old: Manifest[Plan], target: Target, unchanged: Mapping[str, bool]
) -> None:
    """Refuse to go on if the target, the machine or one of the named things has changed."""
    place = {
        "the target": (old.target, old.label) == (target.name, target.platform.label),
        "the machine": is_same_machine(old, target),
    }
    for subject, is_same in {**place, **unchanged}.items():
        if not is_same:
            raise InputError(
                f"{folder}: holds results that cannot be mixed with these, since {subject} has"
                " changed; choose another --out, or discard them with --fresh"
            )


def resume_run(
    folder: Path, old: BenchPlan | SweepPlan, new: BenchPlan | SweepPlan, *, retry: bool
) -> None:
    """Save the kept records and the new plan. A run is redone if its limit has risen."""
    longer = new.settings.timeout > old.settings.timeout
    redone = {
        TIMED_OUT: longer,
        TOO_LONG: longer or new.settings.simulation_limit > old.settings.simulation_limit,
    }

    def stands(record: Record) -> bool:
        return record.status == OK or not (retry or redone.get(record.status))

    kept = keep_records(folder, stands)
    note(f"Going on from the {kept} results in {folder} (--fresh starts again)")
    update_manifest(folder, details=asdict(new))


def start_run(folder: Path, manifest: Manifest[Plan]) -> None:
    """Discard whatever an old run left, and save the new plan."""
    if (folder / MANIFEST).exists():
        (folder / RESULTS).unlink(missing_ok=True)
        store_derived(folder, {})
        shutil.rmtree(folder / RAW, ignore_errors=True)
    # Last, so that a kill never leaves one plan's results under another's manifest.
    write_manifest(folder, manifest)
