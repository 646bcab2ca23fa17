"""The public API of sweeps."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from cheriscope.api.common import PathLike, folder_for, removing_with, workloads_of
from cheriscope.errors import InputError
from cheriscope.measuring import sweep as sweeping
from cheriscope.measuring.resuming import RunOptions
from cheriscope.model.configuration import Configuration
from cheriscope.model.experiment import Settings
from cheriscope.model.grid import Setting, axis_of
from cheriscope.model.modes import DEFAULT_STAGE
from cheriscope.model.sweep import Rule
from cheriscope.model.workload import DEFAULT_SIZE
from cheriscope.reports.sweep.report import report_of
from cheriscope.targets import HOST, open_target


class Sweep:
    """The results in a sweep's run folder, as its JSON summary has them."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        report = report_of(self.folder)
        summary = report.data
        self.label: str = report.label
        self.recommended: dict[str, Setting] | None = summary["recommended"]
        self.defaults_win: bool = summary["defaults_win"]
        self.reasons: list[str] = summary["reasons"]
        self.points: list[dict[str, Any]] = summary["points"]
        self.cliffs: list[dict[str, Any]] = summary["cliffs"]
        self.results: list[dict[str, Any]] = summary["results"]
        self.warnings: list[str] = list(report.warnings)


def load_sweep(folder: PathLike) -> Sweep:
    """Read what `cheriscope sweep` left in `folder`."""
    return Sweep(folder)


def sweep(
    *benchmarks: PathLike,
    vary: Mapping[str, Iterable[Setting] | Setting],
    arguments: Sequence[str] = (),
    mode: str = "purecap",
    stage: str = DEFAULT_STAGE.name,
    size: str = DEFAULT_SIZE,
    cost: str | None = None,
    memory: str | None = None,
    tolerance: float = Rule.tolerance,
    cliff: float = Rule.cliff,
    runs: int = Settings.runs,
    timeout: float = Settings.timeout,
    target: str = HOST,
    out: PathLike | None = None,
) -> Sweep:
    """Try every combination of the values in `vary`, by macro or "heap".

    It goes on from the results that `out` holds; without it, they last as long as the Sweep does.
    """
    if runs < 1:
        raise InputError("sweep() needs a run")
    axes = [
        axis_of(name, str(given).split(",") if isinstance(given, int | str) else given)
        for name, given in vary.items()
    ]
    workloads = workloads_of(benchmarks or ["tuning"], arguments, size)
    base, settings = Configuration.named(mode, stage), Settings(runs, timeout=timeout)
    with open_target(target) as opened:
        cost, memory = (
            cost or sweeping.default_cost(opened),
            memory or sweeping.default_memory(axes, base),
        )
        rule = Rule(cost, memory, tolerance, cliff)
        request = sweeping.SweepRequest(workloads, base, axes, rule, settings)
        folder = folder_for(out)
        try:
            sweeping.sweep(opened, request, folder, RunOptions())
        except BaseException:
            if out is None:
                shutil.rmtree(folder, ignore_errors=True)
            raise
    return removing_with(Sweep(folder), folder) if out is None else Sweep(folder)
