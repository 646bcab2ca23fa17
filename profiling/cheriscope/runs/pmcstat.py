"""Reads a board's sampled run back from its raw files, on any machine."""

from pathlib import Path, PurePosixPath

from cheriscope.formats import ReadOptions, read_profile
from cheriscope.model.events import INSTRUCTIONS
from cheriscope.model.measurement import Recording
from cheriscope.runs import board_files
from cheriscope.runs.layout import executable_in

SAMPLER, RECORDING = "pmcstat", "samples.pmc.gz"
_SIGNS_OF_LOSS = ("sampling was paused", "discarded")
_NOTABLE_SHARE = 0.01


def read(folder: Path, addresses: bool) -> Recording:
    facts = board_files.read_settings(folder / board_files.SURVEY)
    settings = board_files.read_settings(folder / "sampling.txt")
    options = ReadOptions(
        event_names=(settings["event"],) if "event" in settings else (),
        root=folder / board_files.ROOT,
        executable=executable_in(folder),
        # This leaves out the launcher. A program that a linker was told to run has its name.
        process=PurePosixPath(settings.get("linker") or executable_in(folder)).name,
        process_frames=False,
        addresses=addresses,
    )
    profile = read_profile(folder / RECORDING, options)
    said = board_files.text_of(folder / board_files.TOOLS_LOG).splitlines()
    profile.warnings += [line for line in said if any(sign in line for sign in _SIGNS_OF_LOSS)]
    profile.warnings += board_files.unconfirmed(folder, facts)
    measurement = board_files.measurement_in(folder, folder)
    counts = measurement.counts
    counted, total = facts.get("launcher_instructions", ""), counts.get(INSTRUCTIONS.name)
    if counted.isdecimal() and total and (launcher := int(counted)) > _NOTABLE_SHARE * total:
        profile.warnings.append(
            f"the counts include the shell that starts the workload, which alone takes {launcher:,}"
            f" instructions beside this run's {total:,}; use a longer workload"
        )
    return Recording(profile, measurement, linker=board_files.linker_statistics(folder))
