"""Traces a mode's overhead to the settings that cause it.

A finding needs both a symptom in the allocator's counters and a cost in the profile. Nothing here
knows the name of a benchmark or of a stage.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from cheriscope.analysis.diff import ProfileDiff
from cheriscope.analysis.sampling_noise import NoiseTest
from cheriscope.diagnosis import BLOCK_SIZE
from cheriscope.diagnosis.annotation import Loop
from cheriscope.model.counters import OTHER_FUNCTIONS, Counters
from cheriscope.model.profile import SEPARATOR, Count

ALLOCATOR = "gc_alloc"
FRAME_LIMIT = "VM_MAX_STATE_ON_STACK"
HEAP_SIZE = "MICROPY_HEAP_SIZE"
# Only an allocator with an index has this setting, and its search does not depend on block size.
_INDEXED = "MICROPY_GC_SMALL_BLOCKS"

_LEAST_OF_BASELINE = 0.03
_LEAST_OF_OVERHEAD = 0.05
_LONGER_SEARCH = 3
_MORE_COLLECTIONS = 1.25
_NEARLY = 0.9
_BLOCK_SIZES = (32, 64, 128)  # Larger blocks overflow the VFS reader's 8-bit buffer sizes.
_NAMED_FUNCTIONS = 3
_CALLER = "fun_bc_call"
# A sampler does not see a wrapper that left by a tail call.
_FRAME_CALLEES = ("m_malloc_maybe", ALLOCATOR, "m_free", "gc_free")
_FRAME_PATHS = tuple(f"{SEPARATOR}{_CALLER}{SEPARATOR}{name}{SEPARATOR}" for name in _FRAME_CALLEES)
_COLLECTOR_PATHS = tuple(f"{SEPARATOR}{name}" for name in ("gc_collect", "gc_mark", "gc_sweep"))
_SEARCH, _FRAMES, _COLLECTION, _FRAME_SEARCH = "search", "frames", "collection", "frames' search"


@dataclass(frozen=True)
class ModeEvidence:
    name: str
    counters: Counters
    tunables: Mapping[str, int]
    allocator_loop: Callable[[], Loop | None] = lambda: None
    """Finds the hot loop of gc_alloc. A function, so that the search happens only when needed."""


@dataclass(frozen=True)
class Cause:
    kind: str
    symptom: str
    """What the cost is spent on, worded to follow "goes on"."""
    evidence: str
    macro: str
    value: int
    suggested: int
    effect: str
    """What the suggested value does."""
    figures: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Finding:
    cause: Cause
    cost: Count
    """The symptom's cost beyond the baseline's."""
    share: float
    """Its share of the overhead, which exceeds 1 where something else became cheaper."""


@dataclass(frozen=True)
class Diagnosis:
    findings: list[Finding]
    """The findings, costliest first."""
    overlap: float = 0
    """The share of the overhead that two findings both count: searches for spilled frames."""
    other_searches: float = 0
    """The overhead's share in searches for other objects, if frames spill but blocks are fine."""


def diagnose(comparison: ProfileDiff, baseline: ModeEvidence, mode: ModeEvidence) -> Diagnosis:
    total = comparison.total
    if total.difference <= 0 or not total.significant:
        return Diagnosis([])
    before, after = (_symptom_costs(side.stacks) for side in comparison.as_profiles())
    noise = comparison.grains and NoiseTest.among(len(_EXPLAINERS), comparison.grains)
    least = max(_LEAST_OF_BASELINE * total.before, _LEAST_OF_OVERHEAD * total.difference)
    found = {}
    for symptom, explain in _EXPLAINERS.items():
        cost = after[symptom] - before[symptom]
        matters = cost >= least and (
            not noise or noise.exceeded_by(before[symptom], after[symptom])
        )
        if matters and (cause := explain(baseline, mode)):
            found[symptom] = Finding(cause, cost, cost / total.difference)
    ranked = sorted(found.values(), key=lambda finding: -finding.cost)
    if _FRAMES not in found:
        return Diagnosis(ranked)
    searches, for_frames = (
        (after[symptom] - before[symptom]) / total.difference
        for symptom in (_SEARCH, _FRAME_SEARCH)
    )
    if _SEARCH in found:
        return Diagnosis(ranked, overlap=for_frames)
    return Diagnosis(ranked, other_searches=searches - for_frames)


def _symptom_costs(stacks: Mapping[str, Count]) -> dict[str, Count]:
    costs: dict[str, Count] = dict.fromkeys([*_EXPLAINERS, _FRAME_SEARCH], 0)
    for stack, cost in stacks.items():
        path = f"{SEPARATOR}{stack}{SEPARATOR}"
        # Whichever request happens to find the heap full is not to blame for the collection.
        if any(part in path for part in _COLLECTOR_PATHS):
            costs[_COLLECTION] += cost
            continue
        searching = path.endswith(f"{SEPARATOR}{ALLOCATOR}{SEPARATOR}")
        for_frame = any(part in path for part in _FRAME_PATHS)
        costs[_SEARCH] += cost * searching
        costs[_FRAMES] += cost * for_frame
        costs[_FRAME_SEARCH] += cost * (searching and for_frame)
    return costs


def _small_blocks(baseline: ModeEvidence, mode: ModeEvidence) -> Cause | None:
    """Blame the block size if searches are longer and one-block requests now take several."""
    old, new = baseline.counters, mode.counters
    if _INDEXED in mode.tunables or not old.steps_per_request or not new.steps_per_request:
        return None
    old_ones, new_ones = (each.requests_within(each.block_bytes) for each in (old, new))
    enough = [size for size in _BLOCK_SIZES if new.requests_within(size) >= _NEARLY * old_ones]
    longer = new.totals["search_steps"] >= _LONGER_SEARCH * old.totals["search_steps"]
    if not longer or new_ones >= _NEARLY * old_ones or not enough:
        return None
    loop = mode.allocator_loop()
    place = f" {loop.share:.1%} of {ALLOCATOR} is in the loop at {loop}." if loop else ""
    return Cause(
        "block_size",
        f"the search loop in {ALLOCATOR}, which looks for free blocks",
        f"A request takes {new.steps_per_request:,.1f} search steps, against"
        f" {old.steps_per_request:,.1f} in {baseline.name}.{place} Only a one-block request moves"
        f" the search's starting point on, and {new_ones / new.requests:.1%} of requests fit one"
        f" block, against {old_ones / old.requests:.1%}.",
        BLOCK_SIZE,
        new.block_bytes,
        enough[0],
        f"{new.requests_within(enough[0]) / new.requests:.1%} of them would fit",
        {
            "steps_per_request": [old.steps_per_request, new.steps_per_request],
            "one_block_requests": [old_ones, new_ones],
            "requests": [old.requests, new.requests],
            "loop": loop and {"first": min(loop.addresses), "last": max(loop.addresses)},
        },
    )


def _spilled_frames(baseline: ModeEvidence, mode: ModeEvidence) -> Cause | None:
    """Blame the frame limit if frames that the baseline keeps on the C stack go to the heap."""
    old, new = baseline.counters, mode.counters
    stayed = {f for f, calls in old.functions.items() if not calls.spills} - {OTHER_FUNCTIONS}
    moved = {f: calls for f, calls in new.functions.items() if calls.spills and f in stayed}
    if not moved or FRAME_LIMIT not in mode.tunables:
        return None
    ranked = sorted(moved, key=lambda f: (-moved[f].search_steps, f))
    named = ", ".join(
        f"{f.name} ({f.place}, {moved[f].spills:,} calls)" for f in ranked[:_NAMED_FUNCTIONS]
    )
    unnamed = len(ranked) - _NAMED_FUNCTIONS
    rest = f" and {unnamed} more" if unnamed > 0 else ""
    spills = sum(calls.spills for calls in moved.values())
    steps = sum(calls.search_steps for calls in moved.values())
    return Cause(
        "frame_limit",
        f"frames that {_CALLER} spills to the heap",
        f"{new.spills:,} calls spill their frame, against {old.spills:,} in {baseline.name}."
        f" The extra ones take {steps / spills:,.1f} search steps in {ALLOCATOR} on average, and"
        f" belong to {named}{rest}.",
        FRAME_LIMIT,
        mode.tunables[FRAME_LIMIT],
        max(calls.state_bytes for calls in moved.values()),
        "the largest of those frames would fit",
        {"spilled_frames": [old.spills, new.spills], "functions": list(map(str, ranked))},
    )


def _small_heap(baseline: ModeEvidence, mode: ModeEvidence) -> Cause | None:
    """Blame the heap size if the heap fills more often, not having grown with its objects."""
    old, new = baseline.counters, mode.counters
    old_heap, new_heap = (side.tunables.get("heap_bytes") for side in (baseline, mode))
    old_volume, new_volume = (c.totals["blocks_taken"] * c.block_bytes for c in (old, new))
    old_fills, new_fills = (each.totals["failed_searches"] for each in (old, new))
    if not (old_heap and new_heap and old_volume) or new_fills <= _MORE_COLLECTIONS * old_fills:
        return None
    growth = new_volume / old_volume
    # Spilled frames swell the bytes but are freed at once, so ask no more than pointers explain.
    widening = mode.tunables.get("pointer_bytes", 1) / baseline.tunables.get("pointer_bytes", 1)
    suggested = new_heap
    while suggested < _NEARLY * min(growth, widening) * old_heap:
        suggested *= 2
    if suggested == new_heap:
        return None
    return Cause(
        "heap_size",
        "garbage collection",
        f"The heap fills {new_fills:,} times, against {old_fills:,} in {baseline.name}: the"
        f" program allocates {growth:.2f}x the bytes, in a heap of {new_heap / old_heap:.2f}x the"
        " size.",
        HEAP_SIZE,
        new_heap,
        suggested,
        "the heap would hold as many objects (--heap-size, where given, overrides the macro)",
        {"heap_fills": [old_fills, new_fills], "allocated_bytes": [old_volume, new_volume]},
    )


_EXPLAINERS = {_SEARCH: _small_blocks, _FRAMES: _spilled_frames, _COLLECTION: _small_heap}
