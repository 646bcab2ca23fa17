"""`crossings`: runs anyone's C program, and counts its calls into libraries or what they pass."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cheriscope.diagnosis.crossed import read_crossed
from cheriscope.errors import InputError, RunError
from cheriscope.formats.callgrind import read_parts
from cheriscope.model.crossed import REPORT_VARIABLE, Crossed
from cheriscope.model.crossings import ANCESTORS, Site
from cheriscope.symbols.elf import ElfFile, load_elf
from cheriscope.targets.callgrind import FLAGS
from cheriscope.targets.host import Host
from cheriscope.targets.launch import ENVIRONMENT, find_tool
from cheriscope.targets.processes import describe_status

_RUN_TIME_SYMBOL = b"__c18n_state\0"
_ISOLATING_SYMBOL = b"__checked_compartment_0\0"
_SITE_FLAGS = ("--quiet", "--dump-instr=yes", "--dump-line=no", f"--separate-callers={ANCESTORS}")
# Lazy binding would send each function's first call to the loader.
_ENVIRONMENT = {"LD_BIND_NOW": "1", "GLIBC_TUNABLES": ENVIRONMENT["GLIBC_TUNABLES"]}


@dataclass(frozen=True)
class ProgramRun:
    sites: list[Site]
    instructions: int
    status: int
    uncounted_children: int


def find_program(name: str) -> ElfFile:
    """The executable that a shell would run for that name."""
    found = shutil.which(name)
    if found is None:
        hint = f"; try ./{name}" if os.sep not in name and os.access(name, os.X_OK) else ""
        raise InputError(f"{name}: no such program{hint}")
    return load_elf(Path(found).absolute())


def run_program(program: ElfFile, command: Sequence[str]) -> ProgramRun:
    """Run it with our standard input. Its output goes to standard error, clear of the results."""
    if _RUN_TIME_SYMBOL not in program.data:
        raise InputError(
            f"{command[0]}: has no trampolines; link it with `cheriscope cc --c18n`, and do not"
            " strip it"
        )
    Host().prepare()
    with tempfile.TemporaryDirectory(prefix="cheriscope-") as name:
        scratch, pattern = Path(name), name.replace("%", "%%")
        files = (f"--callgrind-out-file={pattern}/callgrind.%p", f"--log-file={pattern}/log.%p")
        tool = [find_tool("valgrind"), *FLAGS, *_SITE_FLAGS, *files]
        child = _run([*tool, program.path, *command[1:]], _ENVIRONMENT)
        status = child.returncode
        recording = scratch / f"callgrind.{child.pid}"
        if not (recording.exists() and recording.stat().st_size):
            raise RunError(f"{command[0]}: {_why_unrecorded(scratch / f'log.{child.pid}', status)}")
        parts = read_parts(recording)
        return ProgramRun(
            [site for part in parts for site in part.crossings],
            sum(int(part.totals["Ir"]) for part in parts),
            status,
            len(list(scratch.glob("log.*"))) - 1,
        )


def is_isolated(program: ElfFile) -> bool:
    """Whether the program was built with --checked --c18n."""
    return _ISOLATING_SYMBOL in program.data


def audit_program(program: ElfFile, command: Sequence[str]) -> tuple[list[Crossed], int, int]:
    """Run such a program, as `run_program` does. Returns as `read_crossed`, and its status."""
    with tempfile.TemporaryDirectory(prefix="cheriscope-") as scratch:
        report = Path(scratch, "crossed")
        status = _run([program.path, *command[1:]], {REPORT_VARIABLE: str(report)}).returncode
        if not report.exists():
            raise RunError(
                f"{command[0]}: {describe_status(status)}, and left no list; a program that calls"
                " exec or _exit leaves none"
            )
        return *read_crossed(report), status


def _run(command: Sequence[str | Path], settings: Mapping[str, str]) -> subprocess.Popen[bytes]:
    with subprocess.Popen(command, stdout=sys.stderr, env={**os.environ, **settings}) as child:
        try:
            child.wait()
        finally:
            child.kill()
    return child


def _why_unrecorded(log: Path, status: int) -> str:
    said = log.read_text(errors="replace") if log.exists() else ""
    if "debuginfo" in said:
        return "this valgrind cannot read its debugging information; compile it with -gdwarf-4"
    return f"{describe_status(status)}, and left no counts; a program that calls exec leaves none"
