"""The reports that the interpreter can make of itself: on allocations, pauses and capabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cheriscope.building.program import Instrument
from cheriscope.diagnosis import BLOCK_SIZE, COUNTERS_MACRO
from cheriscope.diagnosis.pauses import read_collector
from cheriscope.diagnosis.records import read_counters
from cheriscope.model.configuration import Configuration
from cheriscope.model.experiment import ALLOCATOR, CAPABILITIES, TIMING, Record
from cheriscope.model.measurement import KERNEL
from cheriscope.model.modes import Mode
from cheriscope.model.workload import Workload
from cheriscope.programs.instruments import OPERATIONS, has_own_allocator, plainest_twin
from cheriscope.runs.layout import STDERR

_SAMPLING_VARIABLES = (b"bm_latencies", b"bm_series")


def _allocator_build(measured: Configuration) -> Configuration:
    twin = plainest_twin(measured)
    return replace(twin, defines={**twin.defines, COUNTERS_MACRO: 1})


def _with_counters(tunables: Mapping[str, int], record: Record, folder: Path) -> Record:
    """Only the counters are kept: counting distorts every time."""
    counters = read_counters(folder / STDERR, tunables[BLOCK_SIZE], KERNEL)
    return Record(record.task, record.status, allocator=counters.scalars())


def _with_pauses(_tunables: Mapping[str, int], record: Record, folder: Path) -> Record:
    return replace(record, collector=read_collector(folder / STDERR))


def _has_distributions(workload: Workload, _mode: Mode, modes: Sequence[Mode]) -> bool:
    """Whether there are pauses or latencies to show, which recording would distort."""
    source = workload.files[workload.script] if workload.driven else b""
    # The driver names each variable once, so a second mention is the workload's.
    samples = any(source.count(variable) > 1 for variable in _SAMPLING_VARIABLES)
    return samples or any(mode.revoke for mode in modes)


COUNTERS = Instrument("counters", _with_counters, has_own_allocator, variant=_allocator_build)
PAUSES = Instrument(
    "timed", _with_pauses, _has_distributions, environment=lambda: {"MICROPY_REPORT_PAUSES": "1"}
)
BY_KIND = {ALLOCATOR: COUNTERS, TIMING: PAUSES, CAPABILITIES: OPERATIONS}
