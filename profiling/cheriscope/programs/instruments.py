"""The count of capability operations, which any program can make of itself."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cheriscope.building.program import Instrument
from cheriscope.diagnosis import PYTHON_FRAMES_MACRO
from cheriscope.model.configuration import Configuration
from cheriscope.model.experiment import CAPABILITIES, Record
from cheriscope.model.measurement import KERNEL
from cheriscope.model.modes import BASELINE_MODE, MODES, Mode
from cheriscope.model.workload import Workload
from cheriscope.runs.capability_counts import read_counts

SAME_ALLOCATOR = {"c18n": "purecap", "benchmark": "purecap"}
"""Modes that run another's code and allocate as it does, so need no instrumented builds."""


def plainest_twin(measured: Configuration) -> Configuration:
    """The build that does the same work, so that one instrumented build serves several."""
    mode = MODES[SAME_ALLOCATOR.get(measured.mode.name, measured.mode.name)]
    kept = {name: value for name, value in measured.defines.items() if name != PYTHON_FRAMES_MACRO}
    return replace(measured, mode=mode, defines=kept, patch_codegen=False)


def has_own_allocator(_workload: Workload, mode: Mode, modes: Sequence[Mode]) -> bool:
    return all(each.name != SAME_ALLOCATOR.get(mode.name) for each in modes)


def _capability_build(measured: Configuration) -> Configuration:
    return replace(plainest_twin(measured), counting=True)


def _with_operations(_tunables: Mapping[str, int], record: Record, folder: Path) -> Record:
    return Record(record.task, record.status, capabilities=read_counts(folder, KERNEL).operations())


def _has_own_capabilities(workload: Workload, mode: Mode, modes: Sequence[Mode]) -> bool:
    return mode != BASELINE_MODE and has_own_allocator(workload, mode, modes)


OPERATIONS = Instrument(
    CAPABILITIES, _with_operations, _has_own_capabilities, variant=_capability_build
)
