"""Loads the run folder of a review."""

from pathlib import Path

import msgspec

from cheriscope.analysis.review import Review
from cheriscope.errors import InputError
from cheriscope.model.profile_run import ProfileRun
from cheriscope.model.review import AFTER, BEFORE, CodeChange, ReviewPlan
from cheriscope.runs.folder import read_manifest
from cheriscope.runs.layout import CODE_CHANGES, RAW, review_part
from cheriscope.runs.profiles import read_profile_run


def read_review(folder: Path) -> Review:
    manifest = read_manifest(folder, ReviewPlan)
    plan, path = manifest.details, folder / RAW / CODE_CHANGES
    try:
        code = msgspec.json.decode(path.read_bytes(), type=dict[str, CodeChange])
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"{path}: is missing or damaged") from error

    def profiles(side: str, names: list[str]) -> dict[str, ProfileRun]:
        return {n: read_profile_run(folder / review_part(side, n), addresses=True) for n in names}

    ran_before = [name for name in plan.workloads if name not in plan.failed_before]
    return Review(manifest, profiles(BEFORE, ran_before), profiles(AFTER, plan.workloads), code)
