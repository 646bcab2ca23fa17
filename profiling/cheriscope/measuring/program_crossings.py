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
from cheriscope.symbols.elf import load_elf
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
    program: Path
    sites: list[Site]
    instructions: int
    status: int
    uncounted_children: int


def run_program(command: Sequence[str]) -> ProgramRun:
    """Run it with our standard input. Its output goes to standard error, clear of the results."""
    program = _with_trampolines(command[0])
    Host().prepare()
    with tempfile.TemporaryDirectory(prefix="cheriscope-") as name:
        scratch, pattern = Path(name), name.replace("%", "%%")
        files = (f"--callgrind-out-file={pattern}/callgrind.%p", f"--log-file={pattern}/log.%p")
        tool = [find_tool("valgrind"), *FLAGS, *_SITE_FLAGS, *files]
        child = _run([*tool, program, *command[1:]], _ENVIRONMENT)
        status = child.returncode
        recording = scratch / f"callgrind.{child.pid}"
        if not (recording.exists() and recording.stat().st_size):
            raise RunError(f"{command[0]}: {_why_unrecorded(scratch / f'log.{child.pid}', status)}")
        parts = read_parts(recording)
        return ProgramRun(
            program,
            [site for part in parts for site in part.crossings],
            sum(int(part.totals["Ir"]) for part in parts),
            status,
            len(list(scratch.glob("log.*"))) - 1,
        )


def is_isolated(name: str) -> bool:
    """Whether the program was built with --checked --c18n."""
    return load_elf(_found(name)).data.find(_ISOLATING_SYMBOL) >= 0


def audit_program(command: Sequence[str]) -> tuple[list[Crossed], int, int]:
    """Run such a program, as `run_program` does. Returns as `read_crossed`, and its status."""
    with tempfile.TemporaryDirectory(prefix="cheriscope-") as scratch:
        report = Path(scratch, "crossed")
        status = _run([_found(command[0]), *command[1:]], {REPORT_VARIABLE: str(report)}).returncode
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


def _found(name: str) -> Path:
    found = shutil.which(name)
    if found is None:
        hint = f"; try ./{name}" if os.sep not in name and os.access(name, os.X_OK) else ""
        raise InputError(f"{name}: no such program{hint}")
    return Path(found).absolute()


def _with_trampolines(name: str) -> Path:
    program = _found(name)
    if load_elf(program).data.find(_RUN_TIME_SYMBOL) < 0:
        raise InputError(
            f"{name}: has no trampolines; link it with `cheriscope cc --c18n`, and do not strip it"
        )
    return program


def _why_unrecorded(log: Path, status: int) -> str:
    said = log.read_text(errors="replace") if log.exists() else ""
    if "debuginfo" in said:
        return "this valgrind cannot read its debugging information; compile it with -gdwarf-4"
    return f"{describe_status(status)}, and left no counts; a program that calls exec leaves none"
