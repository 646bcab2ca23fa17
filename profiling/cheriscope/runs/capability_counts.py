"""Reads the capability operations that one process of a run counted."""

from pathlib import Path

from cheriscope.formats.capability_counts import read_parts
from cheriscope.model.capability_counts import CapabilityCounts
from cheriscope.model.measurement import KERNEL
from cheriscope.model.phases import phase_names

COUNTS_FILE = "capabilities.txt.gz"


def read_counts(folder: Path, scope: str) -> CapabilityCounts:
    """The counts in the measured region, or in the whole process."""
    parts, counts = read_parts(folder / COUNTS_FILE), CapabilityCounts()
    for phase, part in zip(phase_names(len(parts)), parts, strict=True):
        if phase == KERNEL or scope != KERNEL:
            counts.places.update(part.places)
    return counts
