"""Judges what board.sh left: whether a process ended well, and whether its mode was in effect."""

import os
import shutil
from pathlib import Path

from cheriscope.diagnosis.pauses import without_report
from cheriscope.errors import InputError, RunError
from cheriscope.formats.linker_statistics import read_linker_statistics
from cheriscope.formats.totals import read_counts, read_resource_usage
from cheriscope.model.crossings import LinkerStatistics
from cheriscope.model.measurement import Measurement
from cheriscope.model.modes import Mode
from cheriscope.model.workload import Outcome
from cheriscope.targets.board.script import protections
from cheriscope.targets.board.survey import C18N_LINKER, C18N_SYSCTL, REVOCATION_SYSCTL, Survey
from cheriscope.targets.interface import (
    STDERR,
    Job,
    JobFailed,
    JobTimedOut,
    Result,
    checked_outcome,
    failure,
)

TOOLS_LOG, ROOT = "tools.log", "root"
CROSSINGS = "crossings"
INSPECTION = ("procstat-cheri.txt", "procstat-vm.txt")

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
_QUOTED_CHARACTERS = 160


def text_of(path: Path) -> str:
    return path.read_text(errors="replace") if path.is_file() else ""


def status_in(path: Path) -> int | None:
    text = text_of(path).strip()
    return int(text) if text.isdecimal() and len(text) <= 3 else None


def last_line(path: Path) -> str:
    text = without_report(text_of(path).encode()).decode()
    line = text.strip().rpartition("\n")[2][:_QUOTED_CHARACTERS]
    return f": {line}" if line else ""


def describe_status(status: int) -> str:
    """A shell gives 128 + N for signal N."""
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
        peak_memory_bytes=usage.peak_memory_bytes,
        kernel_seconds=outcome.seconds,
    )
    return Result(measurement, outcome)


def counting_runs(folder: Path) -> list[Path]:
    return sorted(folder.glob("count-*"), key=lambda run: (len(run.name), run.name))


def counted_outcome(job: Job, folder: Path, run: Path) -> Outcome:
    """Of one counting `run` in a job's `folder`, which is where a failure's log is looked for."""
    try:
        return outcome_of(job, run)
    except JobFailed as failed:
        raise type(failed)(failed.reason, failed.log.rename(folder / failed.log.name)) from failed


def counts_in(folder: Path) -> dict[str, int]:
    """Each group of events comes from a process of its own."""
    groups = (read_counts(run / "counts.txt", cumulative=True) for run in counting_runs(folder))
    return {event: total for group in groups for event, total in group.totals.items()}


def linker_statistics(folder: Path) -> LinkerStatistics | None:
    """None without c18n, and where the release's linker keeps no statistics or counts nothing."""
    path = folder / CROSSINGS / "linker-statistics"
    statistics = read_linker_statistics(path) if path.is_file() else None
    return statistics if statistics and statistics.switches else None


def crossings_of(job: Job, folder: Path) -> int | None:
    if not job.build.mode.c18n:
        return 0
    if (folder / CROSSINGS).is_dir():
        counted_outcome(job, folder, folder / CROSSINGS)
    statistics = linker_statistics(folder)
    return statistics.crossings if statistics else None


def observed_protections(folder: Path, survey: Survey) -> dict[str, bool | None]:
    """What the kernel said of a live interpreter. None where it has no way to say."""
    table, mappings = (text_of(folder / name) for name in INSPECTION)
    rows = [line.split() for line in table.splitlines()]
    header = next((row for row in rows if row[:1] == ["PID"]), [])
    values = next((row for row in rows if row and row[0].isdecimal()), [])
    columns = dict(zip(reversed(header), reversed(values), strict=False))
    if columns.get("C") == "H":
        return {"c18n": False, "revocation": False}
    c18n: bool | None = None
    if "C18N" in columns:
        c18n = columns["C18N"].isdecimal() and int(columns["C18N"]) > 0
    if C18N_SYSCTL not in survey.facts and "/" in mappings:
        c18n = C18N_LINKER in mappings
    unstated = None if REVOCATION_SYSCTL in survey.facts else False
    revocation = {"yes": True, "no": False}.get(columns.get("QUAR", ""), unstated)
    return {"c18n": c18n, "revocation": revocation}


def confirm_protections(mode: Mode, folder: Path, survey: Survey) -> None:
    """Raise unless the inspected interpreter started, and ran as its mode says."""
    status = status_in(folder / "inspection-status")
    if status != 0:
        cause = "was not run" if status is None else describe_status(status)
        raise RunError(
            f"the {mode.name} interpreter does not start on the board: it {cause}"
            f"{last_line(folder / 'inspection.log')}"
        )
    observed = observed_protections(folder, survey)
    for name, wanted in protections(mode).items():
        if observed[name] not in (wanted, None):
            asked, found = ("on", "off") if wanted else ("off", "on")
            raise RunError(
                f"{name} was turned {asked} for mode {mode.name}, but procstat shows it {found} in"
                " the running interpreter, so the figures would be another mode's"
            )


def unconfirmed(folder: Path, survey: Survey) -> list[str]:
    return [
        f"{name} was set, but this release's procstat cannot confirm that it took effect"
        for name, state in observed_protections(folder, survey).items()
        if state is None
    ]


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
