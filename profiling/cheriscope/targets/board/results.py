"""Judges what board.sh left: whether a process ended well, and whether its mode was in effect."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from cheriscope.building.program import Job
from cheriscope.errors import InputError, RunError
from cheriscope.formats.totals import read_resource_usage
from cheriscope.model.measurement import Measurement
from cheriscope.model.modes import Mode
from cheriscope.model.workload import Outcome
from cheriscope.runs import board_files
from cheriscope.runs.board_files import CROSSINGS, ROOT, TOOLS_LOG, text_of
from cheriscope.runs.layout import STDERR
from cheriscope.runs.pmcstat import RECORDING
from cheriscope.runs.printed import last_line
from cheriscope.runs.samplers import compress
from cheriscope.targets.board.script import protections
from cheriscope.targets.board.survey import Survey
from cheriscope.targets.interface import JobFailed, JobTimedOut, Result, checked_outcome, failure

_SAMPLES_LOG = "samples.pmc"
_TIMED_OUT = 124
_SIGNAL_BASE = 128
# FreeBSD's numbers, which are not this machine's.
_SIGNALS = {
    4: "SIGILL",
    5: "SIGTRAP",
    6: "SIGABRT",
    8: "SIGFPE",
    9: "SIGKILL",
    10: "SIGBUS",
    11: "SIGSEGV",
    15: "SIGTERM",
    34: "SIGPROT, a capability fault",
}


def status_in(path: Path) -> int | None:
    text = text_of(path).strip()
    return int(text) if text.isdecimal() and len(text) <= 3 else None


def describe_status(status: int) -> str:
    """Put a shell's exit status into words. It gives 128 + N for signal N."""
    if name := _SIGNALS.get(status - _SIGNAL_BASE):
        return f"was killed by signal {status - _SIGNAL_BASE} ({name})"
    return f"exited with status {status}"


def outcome_of(job: Job, folder: Path) -> Outcome:
    tools, status = status_in(folder / "tools-status"), status_in(folder / "status")
    if tools is None:
        raise RunError(f"{job}: did not finish on the board")
    if tools == _TIMED_OUT and job.timeout:
        raise failure(job, folder, f"timed out after {job.timeout:g} s", JobTimedOut)
    if tools != 0:
        cause = f"ended with status {tools}{last_line(folder / TOOLS_LOG)}"
        raise RunError(f"{job}: the board's measuring tools {cause}")
    if status is None:
        raise failure(job, folder, "ended without leaving its exit status")
    if status != 0:
        raise failure(job, folder, describe_status(status) + last_line(folder / STDERR))
    return checked_outcome(job, folder)


def timed_result(job: Job, folder: Path) -> Result:
    outcome = outcome_of(job, folder)
    usage = read_resource_usage(folder / "time.txt")
    measurement = Measurement(
        # time(1) rounds down to 10 ms, and zero is no measurement.
        wall_seconds=usage.real_seconds or None,
        cpu_seconds=(usage.user_seconds + usage.system_seconds) or None,
        # The kernel looks at a process's size on clock ticks, which a short run can miss.
        peak_memory_bytes=usage.peak_memory_bytes or None,
        kernel_seconds=outcome.seconds,
    )
    return Result(measurement, outcome)


def counted_outcome(job: Job, folder: Path, run: Path) -> Outcome:
    """The outcome of one counting `run`. If it failed, its log moves up to the job's `folder`."""
    try:
        return outcome_of(job, run)
    except JobFailed as failed:
        raise type(failed)(failed.reason, failed.log.rename(folder / failed.log.name)) from failed


def counted_measurement(job: Job, folder: Path, inspection: Path) -> Measurement:
    """The totals of the counting runs in `folder`. `inspection` has what the process said."""
    if (folder / CROSSINGS).is_dir():
        counted_outcome(job, folder, folder / CROSSINGS)
    measurement = board_files.measurement_in(folder, inspection)
    return measurement if job.build.mode.c18n else replace(measurement, crossings=0)


def confirm_counter(folder: Path, survey: Survey) -> None:
    """Raise if the inspected program saw the core miscount a known run of instructions."""
    counted = board_files.answers(folder).get("counted_for_100", "100")
    if counted != "100":
        remedy = f"; {survey.restart_guest}" if survey.emulator else ""
        raise RunError(f"this core counts {counted} for 100 instructions{remedy}")


def confirm_protections(mode: Mode, folder: Path, survey: Survey) -> None:
    """Raise unless the inspected interpreter started, and ran as its mode says."""
    status = status_in(folder / "inspection-status")
    if status != 0:
        cause = "was not run" if status is None else describe_status(status)
        raise RunError(
            f"the {mode.name} program does not start on the board: it {cause}"
            f"{last_line(folder / 'inspection.log')}"
        )
    observed = board_files.observed_protections(folder, survey.facts)
    for name, wanted in protections(mode).items():
        if observed[name] not in (wanted, None):
            asked, found = ("on", "off") if wanted else ("off", "on")
            raise RunError(
                f"{name} was turned {asked} for mode {mode.name}, but it is {found} in the"
                " running program, so the figures would be another mode's"
            )


def store_samples(job: Job, folder: Path, system_files: Path) -> None:
    """Compress a fetched run's log, and add the libraries that name its addresses."""
    if not (folder / _SAMPLES_LOG).is_file():
        raise RunError(f"{job}: pmcstat left no log")
    compress(folder / _SAMPLES_LOG, folder / RECORDING)
    (folder / _SAMPLES_LOG).unlink()
    link_tree(system_files, folder / ROOT)


def link_tree(source: Path, destination: Path) -> None:
    """Copy a folder without storing its files twice, where the file system allows."""

    def link(old: str, new: str) -> None:
        try:
            os.link(old, new)
        except FileExistsError:
            pass
        except OSError:
            shutil.copyfile(old, new)

    if source.is_dir():
        try:
            shutil.copytree(source, destination, copy_function=link, dirs_exist_ok=True)
        except shutil.Error as error:
            raise InputError(f"{source}: cannot be copied to {destination}") from error
