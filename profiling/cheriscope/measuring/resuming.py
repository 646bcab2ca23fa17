"""What `bench` and `sweep` do with a folder that already holds results."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from cheriscope.errors import InputError
from cheriscope.messages import note
from cheriscope.model.experiment import Record
from cheriscope.reports.bench import record_files
from cheriscope.runs import folder as run_folder
from cheriscope.runs import records as results
from cheriscope.runs.folder import RAW, Manifest

_MACHINE_IDENTITY = ("system", "processor")


def require_unchanged(folder: Path, old: Manifest, new: Manifest, same: Mapping[str, bool]) -> None:
    """Refuse another target or machine, or the first other subject that is not the `same`."""
    place = {
        "the target": (old.target, old.label) == (new.target, new.label),
        "the machine": all(old.machine.get(k) == new.machine.get(k) for k in _MACHINE_IDENTITY),
    }
    for subject, held in {**place, **same}.items():
        if not held:
            raise InputError(
                f"{folder}: holds results that cannot be mixed with these, since {subject} has"
                " changed; choose another --out, or discard them with --fresh"
            )


def go_on(folder: Path, old: Manifest, new: Manifest, kept: list[Record]) -> None:
    """Keep these results, under the new plan."""
    results.write_records(folder, kept)
    note(f"Going on from the {len(kept)} results in {folder} (--fresh starts again)")
    run_folder.write_manifest(folder, replace(old, details=new.details))


def start(folder: Path, old: Manifest | None, new: Manifest) -> None:
    """Discard whatever an old run left."""
    if old:
        results.write_records(folder, [])
        record_files(folder, old, [])
        shutil.rmtree(folder / RAW, ignore_errors=True)
    # Last, so that a kill never leaves one plan's results under another's manifest.
    run_folder.write_manifest(folder, new)
