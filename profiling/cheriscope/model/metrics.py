"""The metrics of a benchmark, and how each is read from one process's record."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from statistics import fmean, harmonic_mean

from cheriscope.model.collector import CollectorWork
from cheriscope.model.distribution import PERMILLES, Distribution, percentile_name
from cheriscope.model.events import EVENTS
from cheriscope.model.experiment import ALLOCATOR, COUNTS, TIMING, Record
from cheriscope.model.workload import RATE_SUFFIX

SECONDS, BYTES, PER_SECOND, BYTES_PER_SECOND = "s", "bytes", "/s", "bytes/s"
RESOURCES, EVENT_COUNTS, LATENCIES, ALLOCATIONS = (
    "Time and memory",
    "Events",
    "Latency",
    "Allocator",
)
REPORTED, COLLECTOR, CROSSINGS = "The workloads' own figures", "Collector", "Crossings"
IN_TOPICS = (COLLECTOR, CROSSINGS)
"""The families that are often 0 on one side, so that a topic of their own shows them."""
OCCASIONAL = (LATENCIES, REPORTED, *IN_TOPICS)
"""The families that only some benchmarks have, and whose spread says little about the machine."""

_ALLOCATOR_PREFIX = "allocator_"
_FIGURE_UNITS = {RATE_SUFFIX: BYTES_PER_SECOND, "_bytes": BYTES, "_seconds": SECONDS, "": ""}


@dataclass(frozen=True)
class Metric:
    name: str
    heading: str
    unit: str = ""
    family: str = RESOURCES
    """The title of the table in which it stands."""
    kind: str = TIMING
    event: str | None = None
    read: Callable[[Record], float | None] = lambda record: None
    rate: bool = False

    @property
    def needs_a_clock(self) -> bool:
        return self.unit in (SECONDS, BYTES_PER_SECOND) or self.name.endswith("_per_second")

    @property
    def higher_is_better(self) -> bool:
        return self.rate or self.unit == BYTES_PER_SECOND


def _time(record: Record) -> float | None:
    own = record.outcome.seconds if record.outcome else None
    return record.measurement.wall_seconds if own is None else own


def _cpu_time(record: Record) -> float | None:
    own = record.outcome.cpu_seconds if record.outcome else None
    return record.measurement.cpu_seconds if own is None else own


def _cycles_per_instruction(record: Record) -> float | None:
    cycles, instructions = map(record.measurement.count, ("CPU_CYCLES", "INST_RETIRED"))
    return cycles / instructions if cycles and instructions else None


def _event_metric(name: str, event: str) -> Metric:
    def read(record: Record) -> int | None:
        return record.measurement.count(event)

    return Metric(name, EVENTS[event].summary, "", EVENT_COUNTS, COUNTS, event, read)


def _percentile_metric(
    subject: str, family: str, source: Callable[[Record], Distribution | None], permille: int
) -> Metric:
    def read(record: Record) -> float | None:
        distribution = source(record)
        return distribution.percentile(permille) if distribution else None

    percentile = percentile_name(permille)
    name = f"{subject}_{percentile.replace('.', '')}"
    return Metric(name, f"{subject} {percentile}", SECONDS, family, read=read)


def _latencies(record: Record) -> Distribution | None:
    return record.outcome.latency_distribution if record.outcome else None


def _pauses(record: Record) -> Distribution | None:
    return record.collector.distribution if record.collector else None


def _collector_metric(
    name: str, heading: str, unit: str = "", read: Callable[[CollectorWork], float] | None = None
) -> Metric:
    figure = read or attrgetter(name)
    return Metric(
        name, heading, unit, COLLECTOR, read=lambda r: figure(r.collector) if r.collector else None
    )


def _sweeps_per_second(work: CollectorWork) -> float:
    return work.sweeps / work.seconds if work.sweeps else 0


def series_unit(name: str) -> str:
    return BYTES_PER_SECOND if name.endswith(RATE_SUFFIX) else SECONDS


def series_heading(name: str) -> str:
    return name.removesuffix(RATE_SUFFIX).replace("_", " ")


def _series_metric(name: str) -> Metric:
    """The mean of a workload's series. For rates it is harmonic, which gives the overall rate."""
    unit = series_unit(name)
    mean = fmean if unit == SECONDS else harmonic_mean

    def read(record: Record) -> float | None:
        values = record.outcome.series.get(name) if record.outcome else None
        return mean(values) if values else None

    return Metric(f"series_{name}", series_heading(name), unit, REPORTED, read=read)


def _figure_metric(name: str) -> Metric:
    suffix = next(filter(name.endswith, _FIGURE_UNITS))
    return Metric(
        f"figure_{name}",
        name.removesuffix(suffix).replace("_", " "),
        _FIGURE_UNITS[suffix],
        REPORTED,
        read=lambda record: record.outcome.figures.get(name) if record.outcome else None,
    )


def _allocator_metric(counter: str) -> Metric:
    return Metric(
        _ALLOCATOR_PREFIX + counter,
        counter.replace("_", " "),
        family=ALLOCATIONS,
        kind=ALLOCATOR,
        read=lambda record: record.allocator.get(counter),
    )


METRICS = {
    metric.name: metric
    for metric in (
        Metric("time", "time", SECONDS, read=_time),
        Metric("cpu_time", "CPU time", SECONDS, read=_cpu_time),
        Metric("peak_memory", "peak memory", BYTES, read=lambda r: r.measurement.peak_memory_bytes),
        _event_metric("instructions", "INST_RETIRED"),
        _event_metric("cycles", "CPU_CYCLES"),
        Metric("cpi", "cycles/instruction", "", EVENT_COUNTS, COUNTS, read=_cycles_per_instruction),
        _event_metric("l1i_accesses", "L1I_CACHE"),
        _event_metric("l1i_refills", "L1I_CACHE_REFILL"),
        _event_metric("l1d_accesses", "L1D_CACHE"),
        _event_metric("l1d_refills", "L1D_CACHE_REFILL"),
        _event_metric("l2_accesses", "L2D_CACHE"),
        _event_metric("l2_refills", "L2D_CACHE_REFILL"),
        *(_percentile_metric("latency", LATENCIES, _latencies, each) for each in PERMILLES),
    )
}


COLLECTOR_METRICS = {
    metric.name: metric
    for metric in (
        _collector_metric("collections", "collections"),
        _collector_metric("forced_collections", "forced collections"),
        _collector_metric("sweeps", "sweeps"),
        _collector_metric("sweeps_per_second", "sweeps a second", read=_sweeps_per_second),
        _collector_metric("quarantined_bytes", "quarantined", BYTES),
        _collector_metric("peak_quarantine_bytes", "peak quarantine", BYTES),
        _collector_metric("capabilities_revoked", "capabilities revoked"),
        _collector_metric("pause_total", "time paused", SECONDS, attrgetter("paused_seconds")),
        *(_percentile_metric("pause", COLLECTOR, _pauses, each) for each in PERMILLES),
        _collector_metric("pause_max", "longest pause", SECONDS, attrgetter("longest_seconds")),
    )
}

CROSSINGS_METRIC = Metric(
    "crossings", "crossings", "", CROSSINGS, COUNTS, read=lambda r: r.measurement.crossings
)


def metrics_of(records: Sequence[Record]) -> list[Metric]:
    """The fixed metrics, then any of crossings, the collector, the workloads and the allocator."""
    outcomes = [record.outcome for record in records if record.outcome]
    counters = dict.fromkeys(counter for record in records for counter in record.allocator)
    return [
        *METRICS.values(),
        *([CROSSINGS_METRIC] if any(record.measurement.crossings for record in records) else ()),
        *(COLLECTOR_METRICS.values() if any(record.collector for record in records) else ()),
        *map(_series_metric, dict.fromkeys(name for each in outcomes for name in each.series)),
        *map(_figure_metric, dict.fromkeys(name for each in outcomes for name in each.figures)),
        *map(_allocator_metric, counters),
    ]
