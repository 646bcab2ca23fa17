"""Reads the files that a board leaves beside a process's output."""

from collections.abc import Mapping
from pathlib import Path

from cheriscope.errors import InputError
from cheriscope.formats.linker_statistics import read_linker_statistics
from cheriscope.formats.totals import read_counts
from cheriscope.model.crossings import LinkerStatistics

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


def counts_in(folder: Path) -> dict[str, int]:
    """The totals of all a job's counting runs, each of which counted one group of events."""
    groups = (read_counts(run / "counts.txt", cumulative=True) for run in counting_runs(folder))
    return {event: total for group in groups for event, total in group.totals.items()}


def linker_statistics(folder: Path) -> LinkerStatistics | None:
    """What the run-time linker counted. None without c18n, or if it keeps no statistics."""
    path = folder / CROSSINGS / "linker-statistics"
    statistics = read_linker_statistics(path) if path.is_file() else None
    return statistics if statistics and statistics.switches else None


def observed_protections(folder: Path, facts: Mapping[str, str]) -> dict[str, bool | None]:
    """Whether procstat saw c18n and revocation on in the interpreter. None if it cannot tell."""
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
    unstated = None if REVOCATION_SYSCTL in facts else False
    revocation = {"yes": True, "no": False}.get(columns.get("QUAR", ""), unstated)
    return {"c18n": c18n, "revocation": revocation}


def unconfirmed(folder: Path, facts: Mapping[str, str]) -> list[str]:
    """A warning for each protection that procstat cannot see."""
    return [
        f"{name} was set, but this release's procstat cannot confirm that it took effect"
        for name, state in observed_protections(folder, facts).items()
        if state is None
    ]
