"""The metrics of a benchmark, and how each is read from one process's record."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from cheriscope.model.events import EVENTS
from cheriscope.model.experiment import ALLOCATOR, COUNTS, TIMING, Record

SECONDS, BYTES = "s", "bytes"
RESOURCES, EVENT_COUNTS, LATENCIES, ALLOCATIONS = (
    "Time and memory",
    "Events",
    "Latency",
    "Allocator",
)
_ALLOCATOR_PREFIX = "allocator_"
_PERMILLE = 1000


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


def _time(record: Record) -> float | None:
    kernel = record.outcome.seconds if record.outcome else None
    return record.measurement.wall_seconds if kernel is None else kernel


def _cpu_time(record: Record) -> float | None:
    kernel = record.outcome.cpu_seconds if record.outcome else None
    return record.measurement.cpu_seconds if kernel is None else kernel


def _cycles_per_instruction(record: Record) -> float | None:
    cycles, instructions = map(record.measurement.count, ("CPU_CYCLES", "INST_RETIRED"))
    return cycles / instructions if cycles and instructions else None


def _latency(permille: int, record: Record) -> float | None:
    """The nearest rank, if at least one latency lies beyond it."""
    latencies = sorted(record.outcome.latencies) if record.outcome else []
    rank = math.ceil(len(latencies) * permille / _PERMILLE)
    return latencies[rank - 1] if 0 < rank < len(latencies) else None


def _event_metric(name: str, event: str) -> Metric:
    def read(record: Record) -> int | None:
        return record.measurement.count(event)

    return Metric(name, EVENTS[event].summary, "", EVENT_COUNTS, COUNTS, event, read)


def _latency_metric(permille: int) -> Metric:
    percentile = f"p{permille / 10:g}"
    name, read = f"latency_{percentile.replace('.', '')}", partial(_latency, permille)
    return Metric(name, f"latency {percentile}", SECONDS, LATENCIES, read=read)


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
        *map(_latency_metric, (500, 900, 990, 999)),
    )
}


def metrics_of(records: Iterable[Record]) -> list[Metric]:
    """The fixed metrics, then one for each of the allocator's counters that was recorded."""
    counters = dict.fromkeys(counter for record in records for counter in record.allocator)
    return [*METRICS.values(), *map(_allocator_metric, counters)]
