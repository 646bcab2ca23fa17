"""Reads the samples that Linux perf took of the interpreter."""

from pathlib import Path

from cheriscope.formats import ReadOptions, read_profile
from cheriscope.model.measurement import Measurement, Recording
from cheriscope.runs.layout import executable_in

RECORDING = "perf-script.txt.gz"


def read(folder: Path, addresses: bool) -> Recording:
    executable = executable_in(folder) if executable_in(folder).is_file() else None
    options = ReadOptions(process_frames=False, addresses=addresses, executable=executable)
    return Recording(read_profile(folder / RECORDING, options), Measurement())
