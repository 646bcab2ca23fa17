"""The public API of benchmark runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from cheriscope.analysis.bench_samples import failures, samples_of, timings_of
from cheriscope.analysis.comparison import ALL, Comparison, compare
from cheriscope.analysis.statistics import Estimate, Floats
from cheriscope.api.common import (
    PathLike,
    change_of,
    configurations_of,
    folder_for,
    removing_with,
    workloads_of,
)
from cheriscope.diagnosis.faults import read_fault
from cheriscope.errors import CheriscopeError, InputError, RunError, known, unknown_name
from cheriscope.measuring.bench import BenchRequest, bench, with_stock
from cheriscope.measuring.resuming import RunOptions
from cheriscope.model.configuration import STOCK
from cheriscope.model.experiment import COUNTS, TIMING, Record, Settings, Task
from cheriscope.model.fault import CapabilityFault
from cheriscope.model.modes import DEFAULT_STAGE
from cheriscope.model.samples import Absence, Samples, Series
from cheriscope.model.workload import DEFAULT_SIZE
from cheriscope.runs.layout import STDERR, STDOUT, raw_folder
from cheriscope.runs.records import read_bench
from cheriscope.targets import HOST, open_target


class NotMeasured(CheriscopeError):
    """A figure is absent. It is raised, since a NaN would let some assertions pass."""


class Run:
    """The results in a `bench` run folder.

    A configuration is named as in `purecap@tuned`, or by its mode alone where that is unique.
    Stock hybrid, where it was added as a second baseline, is `stock`.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        self._run = read_bench(self.folder)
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
        """The mean of a group's ratios. Raises NotMeasured rather than leave a benchmark out."""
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
        return known("benchmark", name, self.benchmarks)

    def _metric(self, name: str) -> str:
        metrics = (metric.name for side in self._samples.values() for metric in side.metrics)
        return known("metric", name, dict.fromkeys(metrics))

    def _comparison(self, configuration: str, baseline: str | None) -> Comparison:
        candidate, plan = self._side(configuration), self._run.plan
        planned = (first for first, second in plan.comparisons if second == candidate.name)
        reference = self._side(baseline or next(planned, self.configurations[0]))
        key = (reference.name, candidate.name)
        if key not in self._comparisons:
            self._comparisons[key] = compare(reference, candidate, seed=plan.settings.seed)
        return self._comparisons[key]


def load_run(folder: PathLike) -> Run:
    """Read what `cheriscope bench` left in `folder`."""
    return Run(folder)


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
    env: Mapping[str, str] | None = None,
    defines: Mapping[str, int | str] | None = None,
    source: PathLike | None = None,
    patches: Sequence[PathLike] = (),
    c_modules: PathLike | None = None,
) -> Run:
    """Time and count benchmarks or scripts in each mode. The first mode is the baseline, and
    `stock` adds stock hybrid where that is tuned hybrid.

    Raises CheriscopeError if one crashes, times out or gives a known wrong answer, and in a checked
    mode CapabilityFault. Results that `out` holds are replaced;
    without it, they last as long as the Run does.
    """
    if not benchmarks or not modes or runs < 1:
        raise InputError("measure() needs a benchmark or a script, a mode, and a run")
    change = change_of(source, patches, c_modules)
    sides = configurations_of(modes, stage, heap_bytes, defines, change)
    settings = Settings(
        runs,
        warmups=int(runs > 1),
        timeout=timeout,
        simulation_limit=timeout,
        kinds=[TIMING, COUNTS],
        check_output=False,  # So that a test can compare the outputs, and show how they differ.
        environment=dict(env or {}),
    )
    pairs = [(sides[0], each) for each in sides]
    request = BenchRequest(workloads_of(benchmarks, arguments, size), pairs, settings, testing=True)
    folder = folder_for(out)
    with open_target(target) as opened:
        bench(opened, with_stock(request) if stock else request, folder, RunOptions(fresh=True))
    run = Run(folder)
    for (benchmark, configuration), reason in run.failures.items():
        raw = folder / raw_folder(Task(benchmark, configuration, TIMING))
        if fault := read_fault(raw / STDERR, sides[0]):
            raise CapabilityFault(f"{benchmark} in {configuration}", fault)
        raise RunError(f"{folder}: {benchmark} in {configuration}: {reason}")
    return removing_with(run, folder) if out is None else run
