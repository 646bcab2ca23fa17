"""`sweep`: builds every point of a grid, then makes the runs that its folder still lacks."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cheriscope.analysis.sweep_figures import held_out_warning
from cheriscope.building.program import Build
from cheriscope.errors import InputError, RunError
from cheriscope.measuring import jobs, resuming
from cheriscope.measuring.resuming import RunOptions
from cheriscope.measuring.runner import Runner
from cheriscope.measuring.sweep_runs import SweepRuns
from cheriscope.messages import note, warn
from cheriscope.model.configuration import Configuration
from cheriscope.model.experiment import PlannedWorkload, Settings
from cheriscope.model.grid import HEAP, Axis, Setting, combinations
from cheriscope.model.status import BUILD_FAILED, OK
from cheriscope.model.sweep import (
    DEFAULTS,
    HEAP_SIZE,
    PEAK_MEMORY,
    SMALLEST_HEAP,
    Point,
    Rule,
    SweepPlan,
)
from cheriscope.model.workload import Workload
from cheriscope.programs import find_program
from cheriscope.runs.folder import claimed
from cheriscope.runs.records import read_sweep
from cheriscope.targets.board.link import BoardLost
from cheriscope.targets.interface import Target

MOST_CASES = 5000
"""The limit on points times workloads."""

_HEAP_AXES = (HEAP, "MICROPY_HEAP_SIZE")
_DOES_NOT_START = "does not start"
_DIGEST_DIGITS = 12


@dataclass(frozen=True)
class SweepRequest:
    workloads: Sequence[Workload]
    base: Configuration
    """The mode and the stage, whose tunables the axes override."""
    axes: Sequence[Axis]
    rule: Rule
    settings: Settings


def default_cost(target: Target) -> str:
    return "time" if target.platform.hardware else "instructions"


def default_memory(axes: Sequence[Axis], base: Configuration) -> str:
    """The measure of memory: the heap's size where that is varied, or else the smallest heap."""
    if base.project:
        return PEAK_MEMORY
    varied = any(axis.name in _HEAP_AXES and len(axis.values) > 1 for axis in axes)
    return HEAP_SIZE if varied else SMALLEST_HEAP


def sweep(target: Target, request: SweepRequest, folder: Path, options: RunOptions) -> None:
    """Measure into `folder`, going on from whatever is there."""
    _check(target, request)
    jobs.check_apart(request.workloads, folder)
    with claimed(folder, SweepPlan.KIND) as holds_run:
        old = read_sweep(folder) if holds_run and not options.fresh else None
        target.prepare()
        if old:
            # Programs and builds may change, since records are filed under their digests.
            unchanged = {
                f"the {name}": getattr(old.plan.settings, name) == getattr(request.settings, name)
                for name in ("core", "environment")
            }
            resuming.require_unchanged(folder, old.manifest, target, unchanged)
        plan, builds = _build_grid(target, request)
        if old:
            resuming.resume_run(folder, old.plan, plan, retry=options.retry)
        else:
            resuming.start_run(folder, jobs.manifest_for(target, plan, request.base))
        jobs.store_source(folder, request.base)
        run = read_sweep(folder)
        runner = Runner(target, options.workers, folder, run.records.values(), name_causes=True)
        SweepRuns(target, runner, run, builds, request.workloads).finish()


def _check(target: Target, request: SweepRequest) -> None:
    cases = len(combinations(request.axes)) * len(request.workloads)
    if cases > MOST_CASES:
        raise InputError(f"points times workloads is {cases:,}, and the limit is {MOST_CASES:,}")
    jobs.check_measurable(target, [request.base], request.settings)
    platform, metric = target.platform, request.rule.metric
    if metric.event not in (None, *platform.events) or (platform.emulated and metric.needs_a_clock):
        raise InputError(
            f"the {platform.label} has no {request.rule.cost}; use --cost instructions"
            + " or cpu_time" * (not platform.emulated)
        )
    sets_heap = any(axis.name == HEAP for axis in request.axes)
    if request.base.project and (sets_heap or request.rule.memory != PEAK_MEMORY):
        raise InputError(
            f"a C program has no heap whose size can be set; its memory is {PEAK_MEMORY}"
        )
    macros = [axis.name for axis in request.axes if axis.name != HEAP]
    find_program(request.base.project).check_macros(macros, request.base.source)
    if warning := held_out_warning([each.name for each in request.workloads if each.held_out]):
        warn(warning)


def _build_grid(target: Target, request: SweepRequest) -> tuple[SweepPlan, dict[str, Build]]:
    """Build every point. Returns the plan, and the builds by the digests of their binaries."""
    varied = [axis for axis in request.axes if len(axis.values) > 1]
    fixed = {axis.name: axis.values[0] for axis in request.axes if axis not in varied}
    builder = _Builder(target, request.base)
    # If this one fails, no value is to blame, so the error ends the sweep.
    defaults = builder.build(_macros(fixed))
    tunables = jobs.tunables_of(target, defaults)
    points = [builder.point(DEFAULTS, {}, fixed)]
    for values in combinations(varied):
        name = " ".join(f"{axis.name}={axis.text(values[axis.name])}" for axis in varied)
        points.append(builder.point(name, values, fixed))
    for axis in varied:
        _require_effect(axis, points[1:], request.base)
    workloads = {each.name: PlannedWorkload.of(each) for each in request.workloads}
    plan = SweepPlan(
        request.base.mode.name,
        request.base.stage.name,
        list(request.axes),
        points,
        workloads,
        request.rule,
        request.settings,
        target.platform.exact_counts,
        defaults.compiler,
        tunables,
    )
    return plan, builder.by_binary


_Macros = tuple[tuple[str, Setting], ...]


def _macros(values: Mapping[str, Setting]) -> _Macros:
    return tuple((name, value) for name, value in values.items() if name != HEAP)


class _Builder:
    """Makes each set of macros once, whatever heaps it is run with."""

    def __init__(self, target: Target, base: Configuration) -> None:
        self._target, self._base = target, base
        self._made: dict[_Macros, Point] = {}
        self.by_binary: dict[str, Build] = {}

    def build(self, defines: _Macros) -> Build:
        return jobs.build_for(self._target, replace(self._base, defines=dict(defines)))

    def point(self, name: str, values: dict[str, Setting], fixed: dict[str, Setting]) -> Point:
        settings = fixed | values
        defines = _macros(settings)
        if defines not in self._made:
            self._made[defines] = self._unnamed_point(defines)
        point = self._made[defines]
        heap_bytes = int(settings.get(HEAP, point.heap_bytes))
        return replace(point, name=name, values=values, heap_bytes=heap_bytes)

    def _unnamed_point(self, defines: _Macros) -> Point:
        mode, status = self._base.mode, BUILD_FAILED
        try:
            build = self.build(defines)
            status = _DOES_NOT_START
            heap_bytes = jobs.tunables_of(self._target, build).get("heap_bytes", 0)
        except BoardLost:
            raise
        except RunError as error:
            note(str(error))
            return Point("", {}, status=status, reason=str(error))
        # A board runs one binary in several modes.
        digest = hashlib.sha256(mode.name.encode() + build.path.read_bytes()).hexdigest()
        self.by_binary[digest[:_DIGEST_DIGITS]] = build
        return Point("", {}, digest[:_DIGEST_DIGITS], heap_bytes, build.key)


def _require_effect(axis: Axis, grid: Sequence[Point], base: Configuration) -> None:
    """Refuse a macro that changes no binary, as when only code that is left out names it."""
    if axis.name == HEAP or any(point.status != OK for point in grid):
        return
    outcomes = {(point.beside(axis), point.binary) for point in grid}
    if len(outcomes) == len({point.beside(axis) for point in grid}):
        raise InputError(
            f"{axis.name} has no effect in {base.in_words}:"
            " each of its values gives the same program, byte for byte"
        )
