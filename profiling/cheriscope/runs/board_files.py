"""Reads the files that a board leaves beside a process's output."""

from collections.abc import Mapping
from pathlib import Path

from cheriscope.errors import InputError
from cheriscope.formats.linker_statistics import read_linker_statistics
from cheriscope.formats.totals import read_counts, read_statcounters
from cheriscope.model.crossings import LinkerStatistics
from cheriscope.model.events import INSTRUCTIONS
from cheriscope.model.measurement import Measurement

SURVEY, TOOLS_LOG, ROOT, CROSSINGS = "board.txt", "tools.log", "root", "crossings"
REVOCATION_SYSCTL = "security.cheri.runtime_revocation_default"
C18N_SYSCTL = "security.cheri.lib_based_c18n_default"
C18N_LINKER = "ld-elf-c18n.so.1"
_INSPECTION = ("procstat-cheri.txt", "procstat-vm.txt")


def text_of(path: Path) -> str:
    return path.read_text(errors="replace") if path.is_file() else ""


def read_settings(path: Path) -> dict[str, str]:
    """Read a file of NAME=VALUE lines."""
    try:
        text = path.read_text(errors="replace")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    pairs = (line.partition("=") for line in text.splitlines())
    return {name: value.strip() for name, equals, value in pairs if equals}


def counting_runs(folder: Path) -> list[Path]:
    return sorted(folder.glob("count-*"), key=lambda run: (len(run.name), run.name))


def answers(folder: Path) -> dict[str, str]:
    """What an inspected process said about itself. Those of the first release said nothing."""
    log = folder / "inspection.log"
    return read_settings(log) if log.is_file() else {}


def measurement_in(folder: Path, inspection: Path) -> Measurement:
    """The totals of all a job's counting runs, each of which counted one group of events."""
    counts = {event: n for run in counting_runs(folder) for event, n in _counts(run).items()}
    linker = linker_statistics(folder)
    trusted = linker and not linker.may_have_wrapped(counts.get(INSTRUCTIONS.name, 0))
    return Measurement(
        counts=counts,
        crossings=linker.crossings if linker and trusted else None,
        wrapped_pointers=answers(inspection).get("wrapped_pointers") == "1",
    )


def _counts(run: Path) -> dict[str, int]:
    if (run / "counts.txt").exists():
        return read_counts(run / "counts.txt", cumulative=True).totals
    if (run / "counts.csv").exists():
        return read_statcounters(run / "counts.csv")
    raise InputError(f"{run}: has no counts; libstatcounters writes none if a program calls _exit")


def linker_statistics(folder: Path) -> LinkerStatistics | None:
    """What the run-time linker counted. None without c18n, or if it keeps no statistics."""
    path = folder / CROSSINGS / "linker-statistics"
    statistics = read_linker_statistics(path) if path.is_file() else None
    return statistics if statistics and statistics.switches else None


def observed_protections(folder: Path, facts: Mapping[str, str]) -> dict[str, bool | None]:
    """Whether c18n and revocation were on in the inspected process. None if nothing can tell."""
    table, mappings = (text_of(folder / name) for name in _INSPECTION)
    rows = [line.split() for line in table.splitlines()]
    header = next((row for row in rows if row[:1] == ["PID"]), [])
    values = next((row for row in rows if row and row[0].isdecimal()), [])
    columns = dict(zip(reversed(header), reversed(values), strict=False))
    if columns.get("C") == "H":
        return {"c18n": False, "revocation": False}
    c18n: bool | None = None
    if "C18N" in columns:
        c18n = columns["C18N"].isdecimal() and int(columns["C18N"]) > 0
    if C18N_SYSCTL not in facts and "/" in mappings:
        c18n = C18N_LINKER in mappings
    # procstat's QUAR stays set from the `env` that started the process, so only "no" tells.
    is_off = columns.get("QUAR") == "no" or REVOCATION_SYSCTL not in facts
    said = answers(folder).get("revocation", "0" if is_off else "")
    revocation = {"1": True, "0": False}.get(said)
    return {"c18n": c18n, "revocation": revocation}


def unconfirmed(folder: Path, facts: Mapping[str, str]) -> list[str]:
    """A warning for each protection that could not be seen."""
    return [
        f"{name} was set, but this release cannot confirm that it took effect"
        for name, state in observed_protections(folder, facts).items()
        if state is None
    ]
