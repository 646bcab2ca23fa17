"""The public API of profiles."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cheriscope.analysis.function_costs import FunctionCost, function_costs
from cheriscope.analysis.stack_rewrites import without_clones
from cheriscope.analysis.stack_table import tabulate
from cheriscope.analysis.statistics import Floats
from cheriscope.api.common import (
    PathLike,
    change_of,
    configurations_of,
    folder_for,
    removing_with,
    workloads_of,
)
from cheriscope.errors import InputError, known
from cheriscope.measuring import profile as profiling
from cheriscope.measuring.jobs import check_measurable
from cheriscope.model.experiment import Settings
from cheriscope.model.measurement import Sampling
from cheriscope.model.modes import DEFAULT_STAGE
from cheriscope.model.workload import DEFAULT_SIZE
from cheriscope.reports.stored import write_report
from cheriscope.runs.profiles import read_profile_run
from cheriscope.targets import HOST, open_target


@dataclass(frozen=True)
class Stacks:
    """One mode's profile: `costs[i]` is the self cost of `stacks[i]`."""

    stacks: NDArray[np.object_]
    """Strings of frames from the root to the leaf, joined by semicolons."""
    costs: Floats
    event: str | None
    label: str


class Profiles:
    """The costs in a `profile` run folder, by mode and function.

    A function that never ran raises CheriscopeError, since 0 would let a mistyped name pass.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        self._run = read_profile_run(self.folder)
        self._functions: dict[str, dict[str, FunctionCost]] = {}
        self.label: str = self._run.manifest.label
        self.modes: list[str] = list(self._run.plan.modes)

    def cost(self, mode: str) -> float:
        """The whole workload's cost, in the event that was recorded or in samples of it."""
        return self._run.profile_in(mode).total

    def functions(self, mode: str) -> list[str]:
        """The functions that ran, the dearest first by own cost."""
        costs = self._costs(mode)
        return sorted(costs, key=lambda name: -costs[name].own[0])

    def own(self, function: str, mode: str) -> float:
        """The cost of the function's own instructions, with those of what it inlines."""
        return self._cost(function, mode).own[0]

    def total(self, function: str, mode: str) -> float:
        """The cost of the function and of all that it calls."""
        return self._cost(function, mode).total[0]

    def _cost(self, function: str, mode: str) -> FunctionCost:
        costs = self._costs(mode)
        return costs[known(f"function in {mode}:", function, costs)]

    def _costs(self, mode: str) -> dict[str, FunctionCost]:
        if mode not in self._functions:
            table = tabulate(self._run.profile_in(mode).stacks).rewritten(without_clones)
            self._functions[mode] = function_costs(table)
        return self._functions[mode]


def profile(
    benchmark: PathLike,
    *,
    arguments: Sequence[str] = (),
    modes: Sequence[str] = ("hybrid", "purecap"),
    stage: str = DEFAULT_STAGE.name,
    size: str = DEFAULT_SIZE,
    heap_bytes: int | None = None,
    timeout: float = math.inf,
    target: str = HOST,
    out: PathLike | None = None,
    env: Mapping[str, str] | None = None,
    defines: Mapping[str, int | str] | None = None,
    source: PathLike | None = None,
    patches: Sequence[PathLike] = (),
    c_modules: PathLike | None = None,
) -> Profiles:
    """Record cost by stack in each mode. With `out`, the page and the graphs are drawn there."""
    workloads = workloads_of([benchmark], arguments, size)
    if len(workloads) > 1:
        raise InputError(f"profile() takes one workload, and {benchmark} names {len(workloads)}")
    change = change_of(source, patches, c_modules)
    sides = configurations_of(modes, stage, heap_bytes, defines, change)
    settings = Settings(timeout=timeout, kinds=[], environment=dict(env or {}))
    folder = folder_for(out)
    with open_target(target) as opened:
        check_measurable(opened, sides, settings)
        sampling = Sampling(opened.samplers[0], caches=False)
        opened.prepare(sampling, [each.mode for each in sides])
        request = profiling.ProfileRequest(workloads[0], sides, sampling, settings)
        profiling.profile(opened, request, folder, lambda draft: out and write_report(draft))
    return removing_with(Profiles(folder), folder) if out is None else Profiles(folder)


def load_profile(folder: PathLike) -> dict[str, Stacks]:
    """Read what `cheriscope profile` left in `folder`, by mode."""
    run = read_profile_run(Path(folder))
    profiles = {mode.name: mode.recording.profile for mode in run.modes}
    return {
        name: Stacks(
            np.array(list(profile.stacks), dtype=object),
            np.array(list(profile.stacks.values()), dtype=np.float64),
            profile.event,
            run.manifest.label,
        )
        for name, profile in profiles.items()
    }
