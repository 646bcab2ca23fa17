"""Loads the run folder of a profile."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cheriscope.diagnosis import PYTHON_FRAMES_MACRO
from cheriscope.diagnosis.python_frames import with_python_names
from cheriscope.diagnosis.records import read_functions
from cheriscope.errors import InputError, known
from cheriscope.model.configuration import STOCK
from cheriscope.model.profile import Profile
from cheriscope.model.profile_run import ModeRun, ProfilePlan, ProfileRun
from cheriscope.runs.folder import read_manifest
from cheriscope.runs.layout import RAW, STDERR, STDOUT
from cheriscope.runs.samplers import read_recording

_LOADER = "ld-linux"
_NOTABLE_LOADING = 0.05


def choose_mode(runs: Sequence[ProfileRun], wanted: str | None) -> str:
    """The mode to compare in these runs: the one wanted, or purecap, or the last that all have."""
    shared = [name for name in runs[0].plan.modes if all(name in r.plan.modes for r in runs)]
    if not shared:
        raise InputError(f"{' and '.join(str(run.folder) for run in runs)} have no mode in common")
    if wanted:
        return known("mode in these runs:", wanted, shared)
    return "purecap" if "purecap" in shared else shared[-1]


def read_profile_run(folder: Path, *, addresses: bool = False) -> ProfileRun:
    """Read each mode's recording. `addresses` fills each profile's cost by address too."""
    manifest = read_manifest(folder, ProfilePlan)
    plan, modes, warnings = manifest.details, [], manifest.machine_warnings
    for name, build in plan.modes.items():
        raw = folder / RAW / name
        recording = read_recording(plan.sampling.sampler, raw, addresses=addresses)
        profile = replace(recording.profile, label=manifest.label, workload=str(plan.workload))
        if PYTHON_FRAMES_MACRO in plan.defines:
            profile = with_python_names(profile, read_functions(raw / STDERR))
        modes.append(ModeRun(name, raw, build.tunables, replace(recording, profile=profile)))
        # Paths are cut to the run folder, so that the report is the same wherever that is.
        warnings += [f"{name}: {each.replace(f'{raw}/', '')}" for each in profile.warnings]

    baseline, stock = modes[0].name, None
    answer = plan.modes[baseline].answer
    warnings += [
        f"the script printed something else in {name} than in {baseline}, so it may have done"
        f" other work; see {RAW}/{name}/{STDOUT}"
        for name, build in plan.modes.items()
        if build.answer != answer
    ]
    if manifest.project and modes[0].recording.profile.exact:
        warnings += _start_up_warning(modes[0].recording.profile)
    if plan.stock:
        raw = folder / RAW / STOCK
        stock = ModeRun(STOCK, raw, plan.stock.tunables, read_recording(plan.sampling.sampler, raw))
        if plan.stock.answer != answer:
            warnings.append(
                f"the script printed something else in {STOCK} hybrid, so it may have done other"
                f" work; see {RAW}/{STOCK}/{STDOUT}"
            )
    return ProfileRun(folder, manifest, tuple(modes), tuple(warnings), stock)


def _start_up_warning(profile: Profile) -> list[str]:
    """A C program is measured whole, and loading it costs about the same in every mode."""
    loading = sum(cost for stack, cost in profile.stacks.items() if stack.startswith(_LOADER))
    share = loading / profile.total
    warning = f"{share:.0%} of the instructions load the program, which pulls ratios towards 1"
    return [f"{warning}; use a longer workload"] * (share >= _NOTABLE_LOADING)
