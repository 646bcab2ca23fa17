"""The public API of reviews."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from cheriscope.analysis.diff import CostChange, FunctionChange
from cheriscope.analysis.review import Case
from cheriscope.api.common import (
    PathLike,
    change_of,
    configurations_of,
    folder_for,
    removing_with,
    workloads_of,
)
from cheriscope.api.runs import NotMeasured
from cheriscope.errors import InputError, RunError, known
from cheriscope.measuring import review as reviewing
from cheriscope.model.experiment import Settings
from cheriscope.model.fault import CapabilityFault
from cheriscope.model.measurement import Sampling
from cheriscope.model.modes import DEFAULT_STAGE
from cheriscope.reports.review import verdict
from cheriscope.reports.stored import write_report
from cheriscope.runs.reviews import read_review
from cheriscope.targets import HOST, open_target


class Review:
    """The costs before and after a change, from a `review` run folder.

    `benchmark` may be left out where the review has only one.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        self._review = read_review(self.folder)
        self.label: str = self._review.manifest.label
        self.benchmarks: list[str] = self._review.plan.workloads
        self.modes: list[str] = self._review.plan.modes
        self.verdict: str = verdict.verdict(self._review)
        self.remarks: list[str] = verdict.remarks(self._review)
        self.other_answers: list[str] = self._review.other_answers

    def cost(self, mode: str, benchmark: str | None = None) -> CostChange:
        """The whole workload's cost."""
        return self._case(mode, benchmark).diff.total

    def own(self, function: str, mode: str, benchmark: str | None = None) -> CostChange:
        """The cost of the function's own instructions, with those of what it inlines."""
        return self._function(function, mode, benchmark).own

    def total(self, function: str, mode: str, benchmark: str | None = None) -> CostChange:
        """The cost of the function and of all that it calls."""
        return self._function(function, mode, benchmark).total

    def _function(self, name: str, mode: str, benchmark: str | None) -> FunctionChange:
        functions = {each.name: each for each in self._case(mode, benchmark).diff.functions}
        return functions[known(f"function in {mode}:", name, functions)]

    def _case(self, mode: str, benchmark: str | None) -> Case:
        if benchmark is None and len(self.benchmarks) > 1:
            raise InputError(f"name one of the benchmarks {', '.join(self.benchmarks)}")
        name = known("benchmark", benchmark or self.benchmarks[0], self.benchmarks)
        if reason := self._review.plan.failed_before.get(name):
            raise NotMeasured(f"before the change, {reason}")
        return self._review.cases[name, known("mode", mode, self.modes)]


def review(
    *benchmarks: PathLike,
    arguments: Sequence[str] = (),
    modes: Sequence[str] = reviewing.DEFAULT_MODES,
    stage: str = DEFAULT_STAGE.name,
    size: str = reviewing.DEFAULT_SIZE,
    heap_bytes: int | None = None,
    timeout: float = math.inf,
    target: str = HOST,
    out: PathLike | None = None,
    env: Mapping[str, str] | None = None,
    defines: Mapping[str, int | str] | None = None,
    source: PathLike | None = None,
    patches: Sequence[PathLike] = (),
    c_modules: PathLike | None = None,
    against: str | None = None,
    check: bool = False,
) -> Review:
    """Profile before and after a change. With `out`, the page and the graphs are drawn there.

    With `check`, the workloads also run with capabilities enforced, and may raise CapabilityFault.
    """
    workloads = workloads_of(benchmarks or reviewing.DEFAULT_WORKLOADS, arguments, size)
    change = change_of(source, patches, c_modules)
    before = reviewing.source_before(change, against, None, defines=bool(defines))
    after = configurations_of(modes, stage, heap_bytes, defines, change)
    settings = Settings(timeout=timeout, kinds=[], environment=dict(env or {}))
    folder = folder_for(out)
    with open_target(target) as opened:
        sampling = Sampling(opened.samplers[0], caches=False)
        request = reviewing.ReviewRequest(workloads, after, before, sampling, settings, check)
        reviewing.review(opened, request, folder, lambda draft: out and write_report(draft))
    found = removing_with(Review(folder), folder) if out is None else Review(folder)
    for name, result in found._review.plan.checks.items():
        if result.fault:
            raise CapabilityFault(name, result.fault)
        if result.failure:
            raise RunError(f"{name} in checked: {result.failure}")
    return found
