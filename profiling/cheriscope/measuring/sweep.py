"""`sweep`: builds every point of a grid, then makes the runs that its folder still lacks."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cheriscope.building.shared_objects import sharing_objects
from cheriscope.errors import InputError, RunError
from cheriscope.measuring import resuming
from cheriscope.measuring.attempts import Attempts
from cheriscope.measuring.sweep_runs import Runner
from cheriscope.messages import note, warn
from cheriscope.model.experiment import OK, TIMED_OUT, TOO_LONG, PlannedWorkload, Record, Settings
from cheriscope.model.grid import HEAP, Axis, Setting, combinations
from cheriscope.model.modes import Mode, Stage
from cheriscope.model.sweep import (
    BUILD_FAILED,
    DEFAULTS,
    HEAP_SIZE,
    SMALLEST_HEAP,
    Plan,
    Point,
    Rule,
    SweepRun,
    read_sweep,
)
from cheriscope.model.workload import Workload
from cheriscope.programs.micropython import macros
from cheriscope.programs.micropython.interpreter import Build
from cheriscope.reports.sweep.words import held_out_warning
from cheriscope.runs import folder as run_folder
from cheriscope.runs.folder import SWEEP, Manifest
from cheriscope.targets.board.link import BoardLost
from cheriscope.targets.interface import Target

MOST_CASES = 5000
"""Points times workloads."""

_HEAP_AXES = (HEAP, "MICROPY_HEAP_SIZE")
_DOES_NOT_START = "does not start"
_DIGEST_DIGITS = 12


@dataclass(frozen=True)
class Request:
    workloads: Sequence[Workload]
    mode: Mode
    stage: Stage
    axes: Sequence[Axis]
    rule: Rule
    settings: Settings
    jobs: int = 1
    fresh: bool = False
    """Discard the results that the folder holds."""
    retry: bool = False
    """Discard only its failures."""


def default_cost(target: Target) -> str:
    return "instructions" if target.exact else "time"


def default_memory(axes: Sequence[Axis]) -> str:
    """Where the heap is varied, its size is the memory that a point costs."""
    varied = any(axis.name in _HEAP_AXES and len(axis.values) > 1 for axis in axes)
    return HEAP_SIZE if varied else SMALLEST_HEAP


def sweep(target: Target, request: Request, folder: Path) -> None:
    """Measure into `folder`, going on from whatever is there."""
    _refuse_bad(target, request)
    with run_folder.claimed(folder, SWEEP) as earlier:
        stored = read_sweep(folder) if earlier and not request.fresh else None
        target.prepare()
        manifest = Manifest(SWEEP, target.name, target.label, target.machine(), target.versions())
        if stored:
            same = _sameness(stored.plan.settings, request.settings)
            resuming.require_unchanged(folder, stored.manifest, manifest, same)
        with sharing_objects():
            plan, builds = _build(target, request)
        manifest = replace(manifest, details=plan.to_json())
        if stored:
            resuming.go_on(folder, stored.manifest, manifest, _kept(stored, request))
        else:
            resuming.start(folder, earlier, manifest)
        workloads = {each.name: each for each in request.workloads}
        attempts = Attempts(target, request.jobs)
        Runner(attempts, read_sweep(folder), builds, workloads, folder).finish()


def _refuse_bad(target: Target, request: Request) -> None:
    cases = len(combinations(request.axes)) * len(request.workloads)
    if cases > MOST_CASES:
        raise InputError(f"points times workloads is {cases:,}, and the limit is {MOST_CASES:,}")
    target.check_mode(request.mode)
    if target.exact and request.rule.cost == "cycles":
        raise InputError(f"the {target.label} has no cycles; use --cost instructions or cpu_time")
    macros.require_used([axis.name for axis in request.axes if axis.name != HEAP])
    if warning := held_out_warning([each.name for each in request.workloads if each.held_out]):
        warn(warning)


def _sameness(old: Settings, new: Settings) -> dict[str, bool]:
    """Programs and builds may change, since records are filed under their digests."""
    return {"the core": old.core == new.core, "the environment": old.environment == new.environment}


def _kept(stored: SweepRun, request: Request) -> list[Record]:
    """A run that met the time-out is made again under a higher one."""
    longer = request.settings.timeout > stored.plan.settings.timeout
    return [
        record
        for record in stored.records.values()
        if record.status == OK
        or not (request.retry or (longer and record.status in (TIMED_OUT, TOO_LONG)))
    ]


def _build(target: Target, request: Request) -> tuple[Plan, dict[str, Build]]:
    """The plan, and its interpreters by the digests of their binaries."""
    varied = [axis for axis in request.axes if len(axis.values) > 1]
    fixed = {axis.name: axis.values[0] for axis in request.axes if axis not in varied}
    # If this one fails, the fault is not a value's.
    builder = _Builder(target, request)
    defaults, tunables = builder.make(_macros(fixed))
    points = [builder.point(DEFAULTS, {}, fixed)]
    for values in combinations(varied):
        name = " ".join(f"{axis.name}={axis.text(values[axis.name])}" for axis in varied)
        points.append(builder.point(name, values, fixed))
    for axis in varied:
        _require_effect(axis, points[1:], request)
    workloads = {each.name: PlannedWorkload.of(each) for each in request.workloads}
    plan = Plan(
        request.mode.name,
        request.stage.name,
        list(request.axes),
        points,
        workloads,
        request.rule,
        request.settings,
        target.exact,
        defaults.compiler,
        tunables,
    )
    return plan, builder.by_binary


_Macros = tuple[tuple[str, Setting], ...]


def _macros(values: Mapping[str, Setting]) -> _Macros:
    return tuple((name, value) for name, value in values.items() if name != HEAP)


class _Builder:
    """Makes each set of macros once, whatever heaps it is run with."""

    def __init__(self, target: Target, request: Request) -> None:
        self._target, self._request = target, request
        self._made: dict[_Macros, Point] = {}
        self.by_binary: dict[str, Build] = {}

    def make(self, defines: _Macros) -> tuple[Build, dict[str, int]]:
        build = self._target.build(self._request.mode, self._request.stage, dict(defines))
        return build, self._target.tunables(build)

    def point(self, name: str, values: dict[str, Setting], fixed: dict[str, Setting]) -> Point:
        settings = fixed | values
        defines = _macros(settings)
        if defines not in self._made:
            self._made[defines] = self._unnamed_point(defines)
        point = self._made[defines]
        heap_bytes = int(settings.get(HEAP, point.heap_bytes))
        return replace(point, name=name, values=values, heap_bytes=heap_bytes)

    def _unnamed_point(self, defines: _Macros) -> Point:
        mode, status = self._request.mode, BUILD_FAILED
        try:
            build = self._target.build(mode, self._request.stage, dict(defines))
            status = _DOES_NOT_START
            heap_bytes = self._target.tunables(build)["heap_bytes"]
        except BoardLost:
            raise
        except RunError as error:
            note(str(error))
            return Point("", {}, status=status, reason=str(error))
        # A board runs one binary in several modes.
        digest = hashlib.sha256(mode.name.encode() + build.path.read_bytes()).hexdigest()
        self.by_binary[digest[:_DIGEST_DIGITS]] = build
        return Point("", {}, digest[:_DIGEST_DIGITS], heap_bytes, build.key)


def _require_effect(axis: Axis, grid: Sequence[Point], request: Request) -> None:
    """The source may name a macro only in code that this build leaves out."""
    if axis.name == HEAP or any(point.status != OK for point in grid):
        return
    outcomes = {(point.beside(axis), point.binary) for point in grid}
    if len(outcomes) == len({point.beside(axis) for point in grid}):
        raise InputError(
            f"{axis.name} has no effect in {request.mode.name} at {request.stage.name}:"
            " each of its values gives the same interpreter, byte for byte"
        )
