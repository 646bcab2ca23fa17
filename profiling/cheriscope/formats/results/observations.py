"""What was read from one file of results, and how two such files are made comparable."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from cheriscope.errors import InputError
from cheriscope.formats.results.quantities import RATES, Unit
from cheriscope.model.metrics import Metric
from cheriscope.model.samples import Samples, Series

LABEL = "measured elsewhere"
MOST_SERIES = 2000
VALUE_RANGE = (1e-30, 1e30)

Labels = tuple[tuple[str, str], ...]
"""What tells a benchmark from the others: headings, each with its value."""


def metric_key(heading: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    return re.sub(r"[\W_]+", "_", spaced.casefold()).strip("_")


def metric_of(heading: str, unit: Unit | None = None, *, rate: bool = False) -> Metric:
    base = unit[0] if unit else ""
    return Metric(metric_key(heading), heading, base, "Ratios", rate=rate or base in RATES)


@dataclass
class Results:
    name: str
    tool: str
    """Empty for a plain table."""
    reading: str
    """How the file was read, for the user to check."""
    arithmetic: bool = False
    """Whether the tool's own means are arithmetic."""
    summarised: bool = False
    """Whether the file has only means, and not the runs behind them."""
    metrics: dict[str, Metric] = field(default_factory=dict)
    values: defaultdict[tuple[Labels, str], dict[Hashable, list[float]]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    """By benchmark and metric, then by process."""
    left_out: Counter[str] = field(default_factory=Counter)
    """How many there were of each kind of thing that is no measurement."""
    warnings: list[str] = field(default_factory=list)

    def add(
        self,
        benchmark: str | Mapping[str, str],
        metric: Metric,
        value: float,
        process: Hashable = None,
    ) -> None:
        """Values of one `process` are averaged. Without one, the value stands alone."""
        labels = {"benchmark": benchmark} if isinstance(benchmark, str) else benchmark
        if value != 0 and not VALUE_RANGE[0] <= value <= VALUE_RANGE[1]:
            raise InputError(f"{self.name}: {metric.heading} is {value}: negative or out of range")
        if self.metrics.setdefault(metric.name, metric).unit != metric.unit:
            raise InputError(f"{self.name}: {metric.heading} has units of different kinds")
        runs = self.values[tuple(labels.items()), metric.name]
        runs.setdefault(len(runs) if process is None else (process,), []).append(value)
        if len(self.values) > MOST_SERIES:
            raise InputError(
                f"{self.name}: is over the limit of {MOST_SERIES} pairs of benchmark and metric"
                + "; choose columns with --by and --values" * (not self.tool)
            )


def as_samples(sides: Sequence[Results]) -> list[Samples]:
    for side in sides:
        if not side.values:
            raise InputError(f"{side.name}: holds no measurements{_omissions(side)}")
    first, second = sides
    shared = first.metrics.keys() & second.metrics.keys()
    if not shared:
        has = (f"{s.name} has {', '.join(m.heading for m in s.metrics.values())}" for s in sides)
        raise InputError(f"no measurement is in both files: {' and '.join(has)}")
    for key in shared:
        if first.metrics[key].unit != second.metrics[key].unit:
            heading = first.metrics[key].heading
            raise InputError(
                f"{heading} has one kind of unit in one file, and another in the other"
            )
    if first.tool != second.tool:
        first.warnings.append(f"one file is from {first.tool}, and the other from {second.tool}")
    headings = _telling_headings(sides)
    samples = [_samples(side, headings) for side in sides]
    if not set(samples[0].benchmarks) & set(samples[1].benchmarks):
        has = (f"{each.name} has {each.benchmarks[0]!r}" for each in samples)
        hint = "; name the columns with --by" * (not first.tool)
        raise InputError(f"no benchmark is in both files: {' and '.join(has)}{hint}")
    return samples


def _telling_headings(sides: Sequence[Results]) -> list[str]:
    """Those that name the benchmarks. One that only tells the two files apart draws a warning."""
    rows = [[dict(labels) for labels, _ in side.values] for side in sides]
    kept: list[str] = []
    for heading in dict.fromkeys(heading for side in rows for row in side for heading in row):
        first, second = ({row.get(heading, "") for row in side} for side in rows)
        if len(first) > 1 or len(second) > 1 or (first == second and not (kept and sides[0].tool)):
            kept.append(heading)
        elif first != second:
            sides[0].warnings.append(
                f"{heading} is {min(first)} in one file and {min(second)} in the other"
            )
    return kept


def _samples(side: Results, headings: Sequence[str]) -> Samples:
    series = {
        (_name(dict(labels), headings), metric): Series(tuple(map(fmean, runs.values())))
        for (labels, metric), runs in side.values.items()
    }
    if len(series) < len(side.values):
        raise InputError(f"{side.name}: two benchmarks would have one name")
    return Samples(
        side.name,
        LABEL,
        sorted({name for name, _ in series}, key=_natural_order),
        list(side.metrics.values()),
        dict(series),
        notes=[f"Left out of {side.name}{_omissions(side)}."] * bool(side.left_out),
        remarks=[side.reading],
        warnings=side.warnings,
        arithmetic=side.arithmetic,
        summarised=side.summarised,
    )


def _omissions(side: Results) -> str:
    counted = (f"{kind} ({count})" for kind, count in side.left_out.items())
    return f": {', '.join(counted)}" * bool(side.left_out)


def _name(labels: Mapping[str, str], headings: Sequence[str]) -> str:
    return ", ".join(filter(None, map(labels.get, headings))) or "all rows"


def _natural_order(name: str) -> list[tuple[int, str]]:
    return [(len(part) if part.isdigit() else 0, part) for part in re.split(r"(\d+)", name)]
