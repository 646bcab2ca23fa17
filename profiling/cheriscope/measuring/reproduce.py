"""`reproduce`: measures each part of the study, going on from whatever its folder holds."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from cheriscope.errors import InputError, RunError
from cheriscope.measuring.bench import BenchRequest, bench
from cheriscope.measuring.jobs import build_for, check_measurable, store_source
from cheriscope.measuring.profile import ProfileRequest, holds, profile
from cheriscope.measuring.resuming import RunOptions
from cheriscope.messages import note, warn
from cheriscope.model import study
from cheriscope.model.architectures import MORELLO
from cheriscope.model.configuration import Configuration
from cheriscope.model.experiment import TIMING, Settings
from cheriscope.model.manifest import Manifest
from cheriscope.model.measurement import Sampling
from cheriscope.model.platform import X86_64
from cheriscope.model.source import Source
from cheriscope.model.study import BASELINE, PURECAP, Profiled, StudyPlan
from cheriscope.programs.micropython.catalogue import groups, resolve
from cheriscope.runs.folder import claimed
from cheriscope.runs.manifest import update_manifest, write_manifest
from cheriscope.runs.samplers import find_sampler
from cheriscope.targets.interface import Target

# The parts beside the main one look for effects of several times, which few runs show.
_SIDE_RUNS = {study.HEAPS_PART: 5, study.SMALL_PART: 5, study.OTHERS_PART: 3}

_Pairs = Sequence[tuple[Configuration, Configuration]]


@dataclass(frozen=True)
class StudyRequest:
    benchmarks: Sequence[str]
    """Names in the catalogue. If empty, the paper's, with a shorter look at all the others."""
    size: str
    settings: Settings
    source: Source | None = None

    def built(self, configuration: Configuration) -> Configuration:
        return replace(configuration, source=self.source)


def reproduce(
    target: Target,
    request: StudyRequest,
    folder: Path,
    options: RunOptions,
    draw_profile: Callable[[Path], object],
) -> None:
    chosen = list(request.benchmarks or groups()["paper"])
    parts = dict(_bench_parts(request, chosen))
    profiles = [each for each in study.PROFILES if each.benchmark in chosen]
    plan = StudyPlan(request.size, [*parts, *(each.part for each in profiles)])
    check_measurable(target, [BASELINE, *PURECAP.values()], request.settings)
    if target.platform.emulated or target.architecture not in (X86_64, MORELLO.name):
        raise InputError(
            f"the study needs Morello's times and stacks, or the host's, and this is"
            f" {target.platform.label}; `cheriscope bench paper` counts its instructions"
        )
    with claimed(folder, StudyPlan.KIND) as holds_run:
        if not holds_run:
            write_manifest(folder, Manifest(target.name, target.platform, plan))
        keys: dict[str, str] = {}
        for number, (name, part) in enumerate(parts.items(), 1):
            note(f"Part {number} of {len(plan.parts)}: {name}")
            _require_same_builds(target, request, keys)
            builds = bench(target, part, folder / name, options).builds
            keys = {each: build.key for each, build in builds.items()} | keys
            # Only now is it known that this request may go on from the earlier one.
            platform = asdict(target.platform)
            place = {"target": target.name, "label": platform["label"], "platform": platform}
            update_manifest(folder, details=asdict(plan), **place)
            store_source(folder, request.built(BASELINE))
        for number, profiled in enumerate(profiles, len(parts) + 1):
            note(f"Part {number} of {len(plan.parts)}: {profiled.part}")
            _require_same_builds(target, request, keys)
            wanted = _profile_part(target, request, profiled)
            if options.fresh or not holds(target, wanted, folder / profiled.part):
                target.prepare(wanted.sampling, [each.mode for each in wanted.configurations])
                profile(target, wanted, folder / profiled.part, draw_profile)


def _require_same_builds(target: Target, request: StudyRequest, keys: Mapping[str, str]) -> None:
    """Refuse to go on if the port was edited between two parts of the study."""
    for each in (BASELINE, *PURECAP.values()):
        known = keys.get(each.name)
        if known and known != build_for(target, request.built(each)).key:
            raise RunError(f"the build of {each.name} changed during the study; use --fresh")


def _bench_parts(request: StudyRequest, chosen: list[str]) -> Iterator[tuple[str, BenchRequest]]:
    def part(name: str, benchmarks: list[str], pairs: _Pairs, size: str) -> BenchRequest:
        settings = request.settings
        if name in _SIDE_RUNS:
            runs = min(settings.runs, _SIDE_RUNS[name])
            settings = replace(settings, runs=runs, warmups=0, kinds=[TIMING])
        built = [(request.built(first), request.built(second)) for first, second in pairs]
        return BenchRequest([resolve(each, size=size) for each in benchmarks], built, settings)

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


def _profile_part(target: Target, request: StudyRequest, profiled: Profiled) -> ProfileRequest:
    sampling, size = Sampling(target.samplers[0]), request.size
    if profiled.sampled:
        try:
            native = Sampling(next(s for s in target.samplers if not find_sampler(s).exact))
            target.prepare(native)
            sampling = native
        except (RunError, InputError) as error:
            warn(f"{error}; simulating {profiled.benchmark} at its small size instead")
            size = "small"
    sides = [request.built(Configuration.named(mode, profiled.stage)) for mode in profiled.modes]
    workload = resolve(profiled.benchmark, size=size)
    return ProfileRequest(workload, sides, sampling, Settings(timeout=math.inf))
