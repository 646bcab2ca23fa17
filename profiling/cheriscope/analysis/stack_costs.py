"""What each arrangement of the network stack costs, from the timings of the group `lwip`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cheriscope.analysis.statistics import Estimate, Pair, mean, ratio
from cheriscope.model.configuration import OWN_STACK, SHARED_STACK, STACKS
from cheriscope.model.distribution import Distribution
from cheriscope.model.modes import MODES
from cheriscope.model.timings import Timings
from cheriscope.model.workload import Outcome

NO_COMPARTMENTS, ONLY_SHARED = "none", "shared, no compartments"
"""With OWN_STACK and SHARED_STACK, which need a mode with compartments, the arrangements."""
WORKLOADS = {1: ("lwip_throughput", "lwip_write"), 2: ("lwip_throughput_two", "lwip_write_two")}
"""By the number of applications."""

_THROUGHPUT, _WAITS = "throughput_bytes_per_second", "writes_that_waited"
_WITHOUT_COMPARTMENTS = ("purecap", "hybrid")
"""What c18n is set against, in order of preference."""


@dataclass(frozen=True)
class StackCost:
    """One configuration, with one application or two. A figure that is None was not measured."""

    configuration: str
    applications: int
    bytes_per_second: float | None
    """The median for each application."""
    write_means: tuple[float, ...]
    """For each process, the seconds that a write took, without outliers."""
    write_p99: float | None
    waited_share: float | None
    before: "StackCost | None" = None
    """What this is one step on from."""
    write_ratio: Estimate | None = None
    """A write here over one `before`."""

    @property
    def stack(self) -> str:
        return self.configuration.rpartition("+")[2]

    @property
    def has_compartments(self) -> bool:
        return MODES[self.configuration.partition("@")[0]].c18n

    @property
    def arrangement(self) -> str:
        if self.has_compartments:
            return self.stack
        return NO_COMPARTMENTS if self.stack == OWN_STACK else ONLY_SHARED

    @property
    def write_seconds(self) -> float | None:
        return mean(self.write_means) if self.write_means else None

    @property
    def added_seconds(self) -> float | None:
        if not (self.before and self.before.write_seconds and self.write_seconds):
            return None
        return self.write_seconds - self.before.write_seconds


def stack_costs(timings: Timings, seed: int) -> list[StackCost]:
    """In the order of the configurations, with each one's single application first."""
    names = [side.name for side in timings.sides if side.name.rpartition("+")[2] in STACKS]
    measured = (_measured(timings, name, count) for name in names for count in WORKLOADS)
    costs = [each for each in measured if each.bytes_per_second or each.write_means]
    return [_with_step(each, costs, seed) for each in costs]


def _outcomes(timings: Timings, workload: str, configuration: str) -> list[Outcome]:
    records = timings.records.get((workload, configuration), ())
    return [record.outcome for record in records if record.outcome]


def _measured(timings: Timings, configuration: str, applications: int) -> StackCost:
    bulk, small = (_outcomes(timings, each, configuration) for each in WORKLOADS[applications])
    small = [outcome for outcome in small if outcome.latencies]
    rates = Distribution.of(rate for each in bulk for rate in each.series.get(_THROUGHPUT, ()))
    writes = Distribution.of(seconds for each in small for seconds in each.latencies)
    means = (each.latency_distribution.box().kept_mean for each in small)
    return StackCost(
        configuration,
        applications,
        rates.box().median if rates else None,
        tuple(filter(None, means)),
        writes.percentile(990),
        sum(each.figures.get(_WAITS, 0) for each in small) / len(writes) if writes else None,
    )


def _steps_back(cost: StackCost) -> list[str]:
    """The configurations that, with one application, may be the step before this."""
    if cost.applications > 1:
        return [cost.configuration]
    if cost.stack == SHARED_STACK:
        return [cost.configuration.removesuffix(SHARED_STACK) + OWN_STACK]
    rest = cost.configuration.partition("@")[2]
    return [f"{mode}@{rest}" for mode in _WITHOUT_COMPARTMENTS] if cost.has_compartments else []


def _with_step(cost: StackCost, costs: Sequence[StackCost], seed: int) -> StackCost:
    alone = {each.configuration: each for each in costs if each.applications == 1}
    before = next((alone[name] for name in _steps_back(cost) if name in alone), None)
    if not (before and before.write_means and cost.write_means):
        return replace(cost, before=before)
    pair = Pair(before.write_means, cost.write_means)
    return replace(cost, before=before, write_ratio=ratio(pair, seed))
