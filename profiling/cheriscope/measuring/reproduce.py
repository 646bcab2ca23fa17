"""`reproduce`: measures each part of the study, going on from whatever its folder holds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cheriscope.errors import InputError, RunError
from cheriscope.measuring import bench, profile
from cheriscope.messages import note, warn
from cheriscope.model import study
from cheriscope.model.experiment import TIMING, Configuration, Settings
from cheriscope.model.modes import find_mode, find_stage
from cheriscope.model.study import BASELINE, PURECAP, Profiled
from cheriscope.programs.micropython.catalogue import groups, resolve
from cheriscope.runs import folder as run_folder
from cheriscope.runs.folder import MANIFEST, Manifest
from cheriscope.runs.samplers import find_sampler
from cheriscope.targets.interface import Sampling, Target

# The parts beside the main one look for effects of several times, which few runs show.
_SIDE_RUNS = {study.HEAPS_PART: 5, study.SMALL_PART: 5, study.OTHERS_PART: 3}

_Pairs = Sequence[tuple[Configuration, Configuration]]


@dataclass(frozen=True)
class Request:
    benchmarks: Sequence[str]
    """Names in the catalogue. If empty, the paper's, with a shorter look at all the others."""
    size: str
    settings: Settings
    jobs: int = 1
    fresh: bool = False
    retry: bool = False


def reproduce(target: Target, request: Request, folder: Path) -> None:
    chosen = list(request.benchmarks or groups()["paper"])
    parts = dict(_bench_parts(request, chosen))
    profiles = [each for each in study.PROFILES if each.benchmark in chosen]
    with run_folder.claimed(folder, study.REPRODUCE) as earlier:
        details = {"size": request.size, "parts": [*parts, *(each.part for each in profiles)]}
        manifest = Manifest(study.REPRODUCE, target.name, target.label, details=details)
        keys: dict[str, str] = {}
        for number, (name, part) in enumerate(parts.items(), 1):
            note(f"Part {number} of {len(details['parts'])}: {name}")
            _require_same_builds(target, keys)
            if earlier is None and number == 1:
                run_folder.write_manifest(folder, manifest)
            builds = bench.bench(target, part, folder / name).plan.builds
            keys = {each: build.key for each, build in builds.items()} | keys
            # Only now is it known that this request may go on from the earlier one.
            files = earlier.files if earlier else []
            run_folder.write_manifest(folder, replace(manifest, files=files))
        for number, profiled in enumerate(profiles, len(parts) + 1):
            note(f"Part {number} of {len(details['parts'])}: {profiled.part}")
            _require_same_builds(target, keys)
            _profile(target, request, profiled, folder / profiled.part)


def _require_same_builds(target: Target, keys: Mapping[str, str]) -> None:
    """Each part builds for itself, so an edit to the port in between would go unnoticed."""
    for each in (BASELINE, *PURECAP.values()):
        known = keys.get(each.name)
        if known and known != target.build(find_mode(each.mode), find_stage(each.stage)).key:
            raise RunError(f"the build of {each.name} changed during the study; use --fresh")


def _bench_parts(request: Request, chosen: list[str]) -> Iterator[tuple[str, bench.Request]]:
    def part(name: str, benchmarks: list[str], pairs: _Pairs, size: str) -> bench.Request:
        settings = request.settings
        if name in _SIDE_RUNS:
            runs = min(settings.runs, _SIDE_RUNS[name])
            settings = replace(settings, runs=runs, warmups=0, kinds=[TIMING])
        return bench.Request(
            [resolve(benchmark, size=size) for benchmark in benchmarks],
            list(dict.fromkeys(each for pair in pairs for each in pair)),
            pairs,
            settings,
            request.jobs,
            request.fresh,
            request.retry,
        )

    def against_baseline(*candidates: Configuration) -> _Pairs:
        return [(BASELINE, candidate) for candidate in candidates]

    slowest = [name for name in chosen if name in study.SLOWEST]
    others = [] if request.benchmarks else [name for name in groups()["all"] if name not in chosen]
    size = request.size
    plans = {
        study.STAGES_PART: (chosen, against_baseline(*PURECAP.values(), study.DOUBLED_HEAP), size),
        study.HEAPS_PART: (slowest, list(study.SMALLER_HEAPS.values()), size),
        study.SMALL_PART: (
            slowest * (size != "small"),
            against_baseline(PURECAP["ported"]),
            "small",
        ),
        study.OTHERS_PART: (others, against_baseline(PURECAP["ported"], PURECAP["frame"]), size),
    }
    return ((name, part(name, *plan)) for name, plan in plans.items() if plan[0])


def _profile(target: Target, request: Request, profiled: Profiled, folder: Path) -> None:
    sampling, size = Sampling(target.samplers[0]), request.size
    if profiled.sampled:
        try:
            native = Sampling(next(s for s in target.samplers if not find_sampler(s).exact))
            target.prepare(native)
            sampling = native
        except (RunError, InputError) as error:
            warn(f"{error}; simulating {profiled.benchmark} at its small size instead")
            size = "small"
    wanted = profile.Request(
        resolve(profiled.benchmark, size=size),
        tuple(map(find_mode, profiled.modes)),
        find_stage(profiled.stage),
        sampling,
    )
    if request.fresh or not _holds(target, wanted, folder):
        target.prepare(sampling)
        profile.profile(target, wanted, folder)


def _holds(target: Target, wanted: profile.Request, folder: Path) -> bool:
    """Whether the folder has a profile of this very program in these very builds."""
    if not (folder / MANIFEST).exists():
        return False
    details = run_folder.read_manifest(folder).details
    keys = {mode.name: target.build(mode, wanted.stage).key for mode in wanted.modes}
    stored = {name: mode.get("key") for name, mode in details.get("modes", {}).items()}
    return stored == keys and details.get("workload", {}).get("digest") == wanted.workload.digest
