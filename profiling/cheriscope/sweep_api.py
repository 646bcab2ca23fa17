"""The public Python API of sweeps. Import its names from `cheriscope`."""

import shutil
import tempfile
import weakref
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from cheriscope.api import PathLike, workloads_of
from cheriscope.building.logged import job_count
from cheriscope.errors import InputError
from cheriscope.measuring import sweep as workflow
from cheriscope.model.experiment import Settings
from cheriscope.model.grid import Setting, axis_of
from cheriscope.model.modes import DEFAULT_STAGE, find_mode, find_stage
from cheriscope.model.sweep import Rule, read_sweep
from cheriscope.model.workload import DEFAULT_SIZE
from cheriscope.reports.sweep.report import Report
from cheriscope.targets import HOST, open_target


class Sweep:
    """The results in a sweep's run folder, as its JSON summary has them."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        summary = Report(read_sweep(self.folder)).document()
        self.label: str = summary["label"]
        self.recommended: dict[str, Setting] | None = summary["recommended"]
        self.defaults_win: bool = summary["defaults_win"]
        self.reasons: list[str] = summary["reasons"]
        self.points: list[dict[str, Any]] = summary["points"]
        self.cliffs: list[dict[str, Any]] = summary["cliffs"]
        self.results: list[dict[str, Any]] = summary["results"]
        self.warnings: list[str] = summary["warnings"]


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
    with open_target(target) as opened:
        cost, memory = (
            cost or workflow.default_cost(opened),
            memory or workflow.default_memory(axes),
        )
        request = workflow.Request(
            workloads_of(benchmarks or ["tuning"], arguments, size),
            find_mode(mode),
            find_stage(stage),
            axes,
            Rule(cost, memory, tolerance, cliff),
            Settings(runs, timeout=timeout),
            job_count(),
        )
        folder = Path(tempfile.mkdtemp(prefix="cheriscope-") if out is None else out)
        try:
            workflow.sweep(opened, request, folder)
        except BaseException:
            if out is None:
                shutil.rmtree(folder, ignore_errors=True)
            raise
    swept = Sweep(folder)
    if out is None:
        weakref.finalize(swept, shutil.rmtree, folder, ignore_errors=True)
    return swept
