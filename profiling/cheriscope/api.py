"""The public Python API. Import its names from `cheriscope`."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cheriscope.analysis import statistics
from cheriscope.analysis.bench_samples import failures, samples_of, timings_of
from cheriscope.analysis.comparison import ALL, Comparison, compare
from cheriscope.analysis.statistics import Estimate as Estimate
from cheriscope.analysis.statistics import Floats, Pair
from cheriscope.building.logged import job_count
from cheriscope.errors import CheriscopeError as CheriscopeError
from cheriscope.errors import InputError, RunError, unknown_name
from cheriscope.measuring.bench import Request, bench
from cheriscope.measuring.stock_comparisons import with_stock
from cheriscope.model.experiment import COUNTS, TIMING, Configuration, Record, Settings, Task
from cheriscope.model.modes import DEFAULT_STAGE, find_mode, find_stage
from cheriscope.model.samples import Absence, Samples, Series
from cheriscope.model.stock import STOCK
from cheriscope.model.workload import DEFAULT_SIZE, Workload
from cheriscope.programs.micropython.catalogue import resolve_all
from cheriscope.runs.records import raw_folder, read_run
from cheriscope.targets import HOST, open_target
from cheriscope.targets.interface import STDOUT

PathLike = str | os.PathLike[str]

_LISTS = "modes and arguments are lists of strings, not strings"


class NotMeasured(CheriscopeError):
    """A figure is absent. It is raised, since a NaN would let some assertions pass."""


class Run:
    """The results in a `bench` run folder.

    A configuration is named as in `purecap@tuned`, or by its mode alone where that is unique.
    Stock hybrid, where it was added as a second baseline, is `stock`.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        self._run = read_run(self.folder)
        self._samples = samples_of(self._run)
        self._comparisons: dict[tuple[str, str], Comparison] = {}
        self.label: str = self._run.manifest.label
        self.benchmarks: list[str] = list(self._run.plan.workloads)
        self.configurations: list[str] = list(self._samples)
        self.metrics: list[str] = sorted(
            {
                metric
                for side in self._samples.values()
                for (_, metric), series in side.series.items()
                if isinstance(series, Series)
            }
        )
        self.failures: dict[tuple[str, str], str] = {
            (benchmark, name): reason
            for name, side in self._samples.items()
            for benchmark, reason in failures(side).items()
        }

    def values(self, benchmark: str, metric: str, configuration: str) -> Floats:
        """One value for each process, in seconds, bytes or events. An exact count has one."""
        side = self._side(configuration)
        series = side.series.get((self._benchmark(benchmark), self._metric(metric)))
        if isinstance(series, Series):
            return np.array(series.values, dtype=np.float64)
        why = f"{series.status}: {series.reason}" if isinstance(series, Absence) else "not measured"
        raise NotMeasured(f"{metric} of {benchmark} in {side.name}: {why}")

    def latencies(self, benchmark: str, configuration: str) -> list[Floats]:
        """The seconds that each operation took, in one array for each process."""
        self.values(benchmark, "latency_p50", configuration)
        timed = self._timed(benchmark, configuration)
        return [np.array(record.outcome.latencies) for record in timed if record.outcome]

    def series(self, benchmark: str, name: str, configuration: str) -> list[Floats]:
        """A workload's `bm_series[name]` in seconds or bytes a second, one array a process."""
        self.values(benchmark, f"series_{name}", configuration)
        timed = self._timed(benchmark, configuration)
        return [np.array(record.outcome.series[name]) for record in timed if record.outcome]

    def pauses(self, benchmark: str, configuration: str) -> list[Floats]:
        """The seconds that each collection took, within 0.8% and sorted, one array a process."""
        timed = self._timed(benchmark, configuration)
        works = [record.collector for record in timed if record.collector]
        if not timed or len(works) < len(timed):
            raise NotMeasured(f"the pauses of {benchmark} in {configuration}: not measured")
        counts = (np.array(work.distribution.counts).reshape(-1, 2) for work in works)
        return [np.repeat(each[:, 0], each[:, 1].astype(int)) for each in counts]

    def ratio(
        self, benchmark: str, metric: str, configuration: str, baseline: str | None = None
    ) -> Estimate:
        """The configuration's mean over its baseline's, as the report gives it."""
        comparison = self._comparison(configuration, baseline)
        for side in (comparison.baseline, comparison.candidate):
            self.values(benchmark, metric, side.name)
        estimate = comparison.ratio(benchmark, metric)
        if estimate is None:
            raise NotMeasured(f"{metric} of {benchmark} is 0 on one side, so it has no ratio")
        return estimate

    def geometric_mean(
        self, metric: str, configuration: str, baseline: str | None = None, group: str = ALL
    ) -> Estimate:
        """Of the ratios of a group's benchmarks. Raises NotMeasured rather than leave one out."""
        comparison = self._comparison(configuration, baseline)
        if group not in (ALL, *comparison.groups):
            raise unknown_name("group", group, comparison.groups)
        summary = comparison.summaries.get((group, self._metric(metric)))
        if summary is None or summary.mean is None or summary.left_out:
            lacking = summary.left_out if summary else self.benchmarks
            raise NotMeasured(f"{metric} has no ratio for {', '.join(lacking)}")
        return summary.mean

    def output(self, benchmark: str, configuration: str) -> str:
        """What a script printed in its first timed run. For a driven benchmark, its answer."""
        task = Task(self._benchmark(benchmark), self._side(configuration).name, TIMING)
        outcome = next((each.outcome for each in self._run.records if each.task == task), None)
        if outcome is None:
            raise NotMeasured(f"{benchmark} did not finish in {task.configuration}")
        if self._run.plan.workloads[benchmark].size:
            return outcome.answer
        printed = (self.folder / raw_folder(task) / STDOUT).read_bytes()
        return printed.decode("utf-8", "surrogateescape")

    def heap_bytes(self, configuration: str) -> int:
        return self._run.plan.builds[self._side(configuration).name].heap_bytes

    def _timed(self, benchmark: str, configuration: str) -> list[Record]:
        key = (self._benchmark(benchmark), self._side(configuration).name)
        records = timings_of(self._run, self._samples).records.get(key, ())
        return sorted(records, key=lambda record: record.task.run)

    def _side(self, name: str) -> Samples:
        plan = self._run.plan
        if plan.stock and name in (STOCK, plan.stock):
            return self._samples[plan.stock]
        asked_for = (each for each in self._samples if not plan.stock_added or each != plan.stock)
        matching = [each for each in asked_for if name in (each, each.partition("@")[0])]
        if len(matching) > 1:
            raise InputError(f"{name!r} could be {' or '.join(matching)}")
        if not matching:
            raise unknown_name("configuration", name, self._samples)
        return self._samples[matching[0]]

    def _benchmark(self, name: str) -> str:
        if name not in self.benchmarks:
            raise unknown_name("benchmark", name, self.benchmarks)
        return name

    def _metric(self, name: str) -> str:
        known = [metric.name for side in self._samples.values() for metric in side.metrics]
        if name not in known:
            raise unknown_name("metric", name, dict.fromkeys(known))
        return name

    def _comparison(self, configuration: str, baseline: str | None) -> Comparison:
        candidate, plan = self._side(configuration), self._run.plan
        planned = (first for first, second in plan.comparisons if second == candidate.name)
        reference = self._side(baseline or next(planned, self.configurations[0]))
        key = (reference.name, candidate.name)
        if key not in self._comparisons:
            self._comparisons[key] = compare(reference, candidate, seed=plan.settings.seed)
        return self._comparisons[key]


@dataclass(frozen=True)
class Stacks:
    """One mode's profile: `costs[i]` is the self cost of `stacks[i]`."""

    stacks: NDArray[np.object_]
    """Strings of frames from the root to the leaf, joined by semicolons."""
    costs: Floats
    event: str | None
    label: str


def load_run(folder: PathLike) -> Run:
    """Read what `cheriscope bench` left in `folder`."""
    return Run(folder)


def load_profile(folder: PathLike) -> dict[str, Stacks]:
    """Read what `cheriscope profile` left in `folder`, by mode."""
    from cheriscope.reports.profile.report import load_profile_run

    run = load_profile_run(Path(folder))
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


def measure(
    *benchmarks: PathLike,
    arguments: Sequence[str] = (),
    modes: Sequence[str] = ("hybrid", "purecap", "c18n"),
    stage: str = DEFAULT_STAGE.name,
    size: str = DEFAULT_SIZE,
    heap_bytes: int | None = None,
    runs: int = 1,
    timeout: float = Settings.timeout,
    target: str = HOST,
    out: PathLike | None = None,
    stock: bool = False,
) -> Run:
    """Time and count benchmarks or scripts in each mode. The first mode is the baseline, and
    `stock` adds stock hybrid where that is tuned hybrid.

    Raises CheriscopeError if one crashes, times out or gives a known wrong answer. Results that
    `out` holds are replaced; without it, they last as long as the Run does.
    """
    if not benchmarks or not modes or runs < 1:
        raise InputError("measure() needs a benchmark or a script, a mode, and a run")
    if isinstance(modes, str):
        raise InputError(_LISTS)
    configurations = [
        Configuration(find_mode(mode).name, find_stage(stage).name, heap_bytes)
        for mode in dict.fromkeys(modes)
    ]
    request = Request(
        workloads_of(benchmarks, arguments, size),
        configurations,
        [(configurations[0], each) for each in configurations[1:]],
        Settings(
            runs,
            warmups=int(runs > 1),
            timeout=timeout,
            simulation_limit=timeout,
            kinds=[TIMING, COUNTS],
            check_output=False,  # So that a test can compare the outputs, and show how they differ.
        ),
        job_count(),
        fresh=True,
    )
    folder = Path(tempfile.mkdtemp(prefix="cheriscope-") if out is None else out)
    with open_target(target) as opened:
        bench(opened, with_stock(request) if stock else request, folder)
    run = Run(folder)
    for (benchmark, configuration), reason in run.failures.items():
        raise RunError(f"{folder}: {benchmark} in {configuration}: {reason}")
    if out is None:
        weakref.finalize(run, shutil.rmtree, folder, ignore_errors=True)
    return run


def workloads_of(
    benchmarks: Sequence[PathLike], arguments: Sequence[str], size: str
) -> list[Workload]:
    if isinstance(arguments, str):
        raise InputError(_LISTS)
    # A Path is never a name in the catalogue.
    names = [each if isinstance(each, str) else str(Path(each).absolute()) for each in benchmarks]
    return resolve_all(names, list(map(str, arguments)), size)


def ratio(
    baseline: ArrayLike, candidate: ArrayLike, *, arithmetic: bool = False, seed: int = 0
) -> Estimate:
    """The ratio of two sides' means, with its 95% interval.

    Each side has one value for each process, or one row for each, which is averaged.
    """
    sides = []
    for name, given in (("baseline", baseline), ("candidate", candidate)):
        values = np.asarray(given, dtype=np.float64)
        if values.ndim not in (1, 2) or not values.size:
            raise InputError(f"{name} needs a value, or a row of values, for each process")
        means = values.reshape(len(values), -1).mean(axis=1)
        usable = (means >= 0).all() and means.any() if arithmetic else (means > 0).all()
        if not (usable and np.isfinite(means).all()):
            raise InputError(f"{name} holds a value that is not a finite number above 0")
        sides.append(means)
    return statistics.ratio(Pair(sides[0], sides[1], arithmetic), seed)
