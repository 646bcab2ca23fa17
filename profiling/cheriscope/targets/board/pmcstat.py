"""Reads a board's sampled run back from its raw files, on any machine."""

from pathlib import Path, PurePosixPath

from cheriscope.errors import RunError
from cheriscope.formats import ReadOptions, read_profile
from cheriscope.model.events import INSTRUCTIONS
from cheriscope.model.measurement import Measurement, Recording
from cheriscope.model.profile_run import INTERPRETER
from cheriscope.runs.samplers import compress
from cheriscope.targets.board import results
from cheriscope.targets.board.survey import SURVEY, Survey, read_settings
from cheriscope.targets.interface import Job

SAMPLER = "pmcstat"

_LOG, _RECORDING = "samples.pmc", "samples.pmc.gz"
_SIGNS_OF_LOSS = ("sampling was paused", "discarded")
_NOTABLE_SHARE = 0.01


def store(job: Job, folder: Path, system_files: Path) -> None:
    """Make a fetched run's folder complete in itself."""
    if not (folder / _LOG).is_file():
        raise RunError(f"{job}: pmcstat left no log")
    compress(folder / _LOG, folder / _RECORDING)
    (folder / _LOG).unlink()
    results.link_tree(system_files, folder / results.ROOT)


def read(folder: Path, addresses: bool) -> Recording:
    survey, settings = (
        Survey(read_settings(folder / SURVEY)),
        read_settings(folder / "sampling.txt"),
    )
    options = ReadOptions(
        event_names=(settings["event"],) if "event" in settings else (),
        root=folder / results.ROOT,
        executable=folder / INTERPRETER,
        # This leaves out the launcher. A program that a linker was told to run has its name.
        process=PurePosixPath(settings.get("linker") or INTERPRETER).name,
        process_frames=False,
        addresses=addresses,
    )
    profile = read_profile(folder / _RECORDING, options)
    profile.label = survey.label
    said = results.text_of(folder / results.TOOLS_LOG).splitlines()
    profile.warnings += [line for line in said if any(sign in line for sign in _SIGNS_OF_LOSS)]
    profile.warnings += results.unconfirmed(folder, survey)
    counts = results.counts_in(folder)
    launcher, total = survey.number("launcher_instructions"), counts.get(INSTRUCTIONS.name)
    if launcher and total and launcher > _NOTABLE_SHARE * total:
        profile.warnings.append(
            f"the counts include the shell that starts the workload, which alone takes {launcher:,}"
            f" instructions beside this run's {total:,}; use a longer workload"
        )
    linker = results.linker_statistics(folder)
    measurement = Measurement(counts=counts, crossings=linker.crossings if linker else None)
    return Recording(profile, measurement, linker=linker)
