"""The reports that the interpreter can make of itself: on allocations, pauses and capabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cheriscope.building.program import Instrument
from cheriscope.diagnosis import BLOCK_SIZE, COUNTERS_MACRO, PYTHON_FRAMES_MACRO
from cheriscope.diagnosis.pauses import read_collector
from cheriscope.diagnosis.records import read_counters
from cheriscope.model.configuration import Configuration
from cheriscope.model.experiment import ALLOCATOR, CAPABILITIES, TIMING, Record
from cheriscope.model.measurement import KERNEL
from cheriscope.model.modes import BASELINE_MODE, MODES, Mode
from cheriscope.model.workload import Workload
from cheriscope.runs.capability_counts import read_counts
from cheriscope.runs.layout import STDERR

SAME_ALLOCATOR = {"c18n": "purecap", "benchmark": "purecap"}
"""Modes that run another's code and allocate as it does, so need no instrumented builds."""

_SAMPLING_VARIABLES = (b"bm_latencies", b"bm_series")


def _plainest_twin(measured: Configuration) -> Configuration:
    """The build that does the same work, so that one instrumented build serves several."""
    mode = MODES[SAME_ALLOCATOR.get(measured.mode.name, measured.mode.name)]
    kept = {name: value for name, value in measured.defines.items() if name != PYTHON_FRAMES_MACRO}
    return replace(measured, mode=mode, defines=kept, patch_codegen=False)


def _allocator_build(measured: Configuration) -> Configuration:
    twin = _plainest_twin(measured)
    return replace(twin, defines={**twin.defines, COUNTERS_MACRO: 1})


def _with_counters(tunables: Mapping[str, int], record: Record, folder: Path) -> Record:
    """Only the counters are kept: counting distorts every time."""
    counters = read_counters(folder / STDERR, tunables[BLOCK_SIZE], KERNEL)
    return Record(record.task, record.status, allocator=counters.scalars())


def _has_own_allocator(_workload: Workload, mode: Mode, modes: Sequence[Mode]) -> bool:
    return all(each.name != SAME_ALLOCATOR.get(mode.name) for each in modes)


def _capability_build(measured: Configuration) -> Configuration:
    return replace(_plainest_twin(measured), counting=True)


def _with_operations(_tunables: Mapping[str, int], record: Record, folder: Path) -> Record:
    return Record(record.task, record.status, capabilities=read_counts(folder, KERNEL).operations())


def _has_own_capabilities(workload: Workload, mode: Mode, modes: Sequence[Mode]) -> bool:
    return mode != BASELINE_MODE and _has_own_allocator(workload, mode, modes)


def _with_pauses(_tunables: Mapping[str, int], record: Record, folder: Path) -> Record:
    return replace(record, collector=read_collector(folder / STDERR))


def _has_distributions(workload: Workload, _mode: Mode, modes: Sequence[Mode]) -> bool:
    """Whether there are pauses or latencies to show, which recording would distort."""
    source = workload.files[workload.script] if workload.driven else b""
    # The driver names each variable once, so a second mention is the workload's.
    samples = any(source.count(variable) > 1 for variable in _SAMPLING_VARIABLES)
    return samples or any(mode.revoke for mode in modes)


COUNTERS = Instrument("counters", _with_counters, _has_own_allocator, variant=_allocator_build)
PAUSES = Instrument(
    "timed", _with_pauses, _has_distributions, environment={"MICROPY_REPORT_PAUSES": "1"}
)
OPERATIONS = Instrument(
    CAPABILITIES, _with_operations, _has_own_capabilities, variant=_capability_build
)
BY_KIND = {ALLOCATOR: COUNTERS, TIMING: PAUSES, CAPABILITIES: OPERATIONS}
