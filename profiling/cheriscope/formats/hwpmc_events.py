"""Decides which of a hwpmc log's counters sampled the same event, and what that is called."""

from collections import Counter
from typing import NamedTuple

from cheriscope.errors import InputError
from cheriscope.formats.hwpmc_recording import Allocation, HwpmcLog
from cheriscope.formats.options import ReadOptions

_CPU_SHIFT = 20
_ANY_CPU = 0xFFF


class SampledEvent(NamedTuple):
    name: str
    period: int | None
    system_wide: bool


def _names(recording: HwpmcLog, allocations: list[Allocation], options: ReadOptions) -> list[str]:
    names = [allocation.event for allocation in allocations]
    if options.event_names:
        if len(options.event_names) != len(names):
            raise InputError(
                f"{recording.name}: --event-names gives {len(options.event_names)}, but the log "
                f"samples {len(names)}: {', '.join(names)}"
            )
        names = list(options.event_names)
    elif options.event and len(names) == 1 and not allocations[0].named:
        names = [options.event]
    uses: Counter[str] = Counter()
    distinct = []
    for name in names:
        uses[name] += 1
        distinct.append(name if uses[name] == 1 else f"{name}#{uses[name]}")
    return distinct


def events_by_counter(
    recording: HwpmcLog, sampled: set[int], options: ReadOptions
) -> dict[int, SampledEvent]:
    """Map each counter to its event, in order of allocation. Per-processor counters share one."""
    allocations = {
        pmcid: allocation
        for pmcid, allocation in recording.counters.items()
        if pmcid in sampled or allocation.period != 0  # A period of 0 is for counting.
    }
    for pmcid in sorted(sampled - allocations.keys()):
        allocations[pmcid] = Allocation(f"counter-{pmcid:#x}", False, None)
    # Two alike on one processor are separate events, whose qualifiers the log does not keep.
    on_processor: Counter[tuple[Allocation, int]] = Counter()
    kinds = {}
    for pmcid, allocation in allocations.items():
        processor = pmcid >> _CPU_SHIFT
        on_processor[allocation, processor] += 1
        kinds[pmcid] = allocation, processor != _ANY_CPU, on_processor[allocation, processor]
    distinct = list(dict.fromkeys(kinds.values()))
    names = _names(recording, [allocation for allocation, _, _ in distinct], options)
    events = {
        kind: SampledEvent(name, kind[0].period or None, kind[1])
        for kind, name in zip(distinct, names, strict=True)
    }
    return {pmcid: events[kind] for pmcid, kind in kinds.items()}
