"""Count a C program's calls into libraries, by library, function and calling site.

  cheriscope cc --c18n -O2 -gdwarf-4 program.c -o program
  cheriscope crossings -- ./program [ARGUMENTS]

The program runs under callgrind, and its output goes to standard error. Exits 1, after the report,
if it failed. For the interpreter, `cheriscope profile` gives the same tables.

A program that was built with `cc --checked --c18n` runs natively instead. Its report lists the
capabilities that crossed each boundary, and marks those far wider than what the callee used.

On a board, let the run-time linker count, and read its file with --statistics:

  env LD_COMPARTMENT_ENABLE=1 LD_COMPARTMENT_SWITCH_COUNT=1 LD_COMPARTMENT_STATS=FILE ./program
"""

import argparse
from pathlib import Path

from cheriscope.cli import idle_flags, showing, values
from cheriscope.errors import InputError, RunError
from cheriscope.formats.linker_statistics import read_linker_statistics
from cheriscope.measuring.program_crossings import (
    audit_program,
    find_program,
    is_isolated,
    run_program,
)
from cheriscope.model.platform import HOST_MODEL
from cheriscope.reports.crossed import crossed_report
from cheriscope.reports.crossings import crossings_report, exact_section, statistics_section
from cheriscope.symbols.elf import ElfFile
from cheriscope.targets.processes import describe_status

PASSES_ARGUMENTS_ON = True

_LINKERS_LABEL = "CheriBSD's run-time linker"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("program", nargs="?", metavar="PROGRAM", help="its arguments follow `--`, and so may it")
    add("--statistics", type=Path, metavar="FILE", help="read a board's statistics instead")
    rows = "rows in each table; JSON has all (default: %(default)s)"
    add("--top", type=values.positive_integer, default=20, metavar="N", help=rows)
    showing.add_form_arguments(parser, "json")


def run(args: argparse.Namespace) -> int:
    command = [*([args.program] if args.program else []), *args.passed_on]
    if bool(command) == bool(args.statistics):
        raise InputError("give either a program or --statistics: cheriscope crossings -- ./program")
    if args.statistics:
        idle_flags.warn_idle(args, {"top"}, "with --statistics")
        _read(args.statistics, args.form)
        return 0
    program = find_program(command[0])
    status = (_audit if is_isolated(program) else _count)(program, command, args.top, args.form)
    if status:
        raise RunError(f"{command[0]} {describe_status(status)}")
    return 0


def _read(path: Path, form: str) -> None:
    statistics = read_linker_statistics(path)
    if not statistics.switches:
        raise InputError(f"{path}: counts no switches; set LD_COMPARTMENT_SWITCH_COUNT=1 too")
    showing.show(crossings_report(statistics_section(statistics), str(path), _LINKERS_LABEL), form)


def _count(program: ElfFile, command: list[str], rows: int, form: str) -> int:
    ran = run_program(program, command)
    children = ran.uncounted_children
    warnings = [f"the crossings of child processes ({children}) are not counted"] * bool(children)
    section = exact_section(ran.sites, ran.instructions, program.path, rows=rows)
    showing.show(crossings_report(section, command[0], HOST_MODEL, warnings), form)
    return ran.status


def _audit(program: ElfFile, command: list[str], rows: int, form: str) -> int:
    crossed, not_followed, status = audit_program(program, command)
    showing.show(crossed_report(command[0], crossed, not_followed, rows), form)
    return status
