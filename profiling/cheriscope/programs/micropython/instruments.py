"""The two reports that the interpreter can make of itself: on allocations and on pauses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cheriscope.building.program import Instrument
from cheriscope.diagnosis import BLOCK_SIZE, COUNTERS_MACRO, PYTHON_FRAMES_MACRO
from cheriscope.diagnosis.pauses import read_collector
from cheriscope.diagnosis.records import read_counters
from cheriscope.model.configuration import Configuration
from cheriscope.model.experiment import ALLOCATOR, TIMING, Record
from cheriscope.model.measurement import KERNEL
from cheriscope.model.modes import MODES, Mode
from cheriscope.model.workload import Workload
from cheriscope.runs.layout import STDERR

SAME_ALLOCATOR = {"c18n": "purecap", "benchmark": "purecap"}
"""Modes that allocate exactly as another does, and so need no counting build of their own."""

_SAMPLING_VARIABLES = (b"bm_latencies", b"bm_series")


def _counting_build(measured: Configuration) -> Configuration:
    mode = MODES[SAME_ALLOCATOR.get(measured.mode.name, measured.mode.name)]
    kept = {name: value for name, value in measured.defines.items() if name != PYTHON_FRAMES_MACRO}
    return replace(measured, mode=mode, defines={**kept, COUNTERS_MACRO: 1}, patch_codegen=False)


def _with_counters(tunables: Mapping[str, int], record: Record, folder: Path) -> Record:
    """Only the counters are kept: counting distorts every time."""
    counters = read_counters(folder / STDERR, tunables[BLOCK_SIZE], KERNEL)
    return Record(record.task, record.status, allocator=counters.scalars())


def _has_own_allocator(_workload: Workload, mode: Mode, modes: Sequence[Mode]) -> bool:
    return all(each.name != SAME_ALLOCATOR.get(mode.name) for each in modes)


def _with_pauses(_tunables: Mapping[str, int], record: Record, folder: Path) -> Record:
    return replace(record, collector=read_collector(folder / STDERR))


def _has_distributions(workload: Workload, _mode: Mode, modes: Sequence[Mode]) -> bool:
    """Whether there are pauses or latencies to show, which recording would distort."""
    source = workload.files[workload.script] if workload.driven else b""
    # The driver names each variable once, so a second mention is the workload's.
    samples = any(source.count(variable) > 1 for variable in _SAMPLING_VARIABLES)
    return samples or any(mode.revoke for mode in modes)


COUNTERS = Instrument("counters", _with_counters, _has_own_allocator, variant=_counting_build)
PAUSES = Instrument(
    "timed", _with_pauses, _has_distributions, environment={"MICROPY_REPORT_PAUSES": "1"}
)
BY_KIND = {ALLOCATOR: COUNTERS, TIMING: PAUSES}
