"""Count a C program's calls into libraries, by library, function and calling site.

  cheriscope cc --c18n -O2 -gdwarf-4 program.c -o program
  cheriscope crossings -- ./program [ARGUMENTS]

The program runs under callgrind, and its output goes to standard error. Exits 1, after the report,
if it failed. For the interpreter, `cheriscope profile` gives the same tables.

On a board, let the run-time linker count, and read its file with --statistics:

  env LD_COMPARTMENT_ENABLE=1 LD_COMPARTMENT_SWITCH_COUNT=1 LD_COMPARTMENT_STATS=FILE ./program
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cheriscope.cli import values
from cheriscope.errors import InputError, RunError
from cheriscope.messages import warn
from cheriscope.model.profile import HOST_MODEL

if TYPE_CHECKING:
    from cheriscope.render.sections import Section

PASSES_ARGUMENTS_ON = True

_LINKERS_LABEL = "CheriBSD's run-time linker"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("program", nargs="?", metavar="PROGRAM", help="its arguments follow `--`, and so may it")
    add("--statistics", type=Path, metavar="FILE", help="read a board's statistics instead")
    rows = "rows in each table (default: %(default)s)"
    add("--top", type=values.positive_integer, default=20, metavar="N", help=rows)
    add("--json", action="store_true", help="print JSON, with every row")


def run(args: argparse.Namespace) -> int:
    command = [*([args.program] if args.program else []), *args.passed_on]
    if bool(command) == bool(args.statistics):
        raise InputError("give either a program or --statistics: cheriscope crossings -- ./program")
    if args.statistics:
        _read(args.statistics, args.json)
    else:
        _count(command, args.top, args.json)
    return 0


def _read(path: Path, as_json: bool) -> None:
    from cheriscope.formats.linker_statistics import read_linker_statistics
    from cheriscope.reports.crossings import statistics_section

    statistics = read_linker_statistics(path)
    if not statistics.switches:
        raise InputError(f"{path}: counts no switches; set LD_COMPARTMENT_SWITCH_COUNT=1 too")
    _show(statistics_section(statistics), str(path), _LINKERS_LABEL, [], as_json)


def _count(command: list[str], rows: int, as_json: bool) -> None:
    from cheriscope.measuring.program_crossings import run_program
    from cheriscope.reports.crossings import exact_section
    from cheriscope.targets.processes import describe_status

    ran = run_program(command)
    children = ran.uncounted_children
    warnings = [f"the crossings of child processes ({children}) are not counted"] * bool(children)
    section = exact_section(ran.sites, ran.instructions, ran.program, rows=rows)
    _show(section, command[0], HOST_MODEL, warnings, as_json)
    if ran.status:
        raise RunError(f"{command[0]} {describe_status(ran.status)}")


def _show(section: "Section", subject: str, label: str, warnings: list[str], as_json: bool) -> None:
    from cheriscope.render.sections import Picture, to_terminal

    if as_json:
        document = {"label": label, "subject": subject, **section.data, "warnings": warnings}
        print(json.dumps(document, indent=2))
    else:
        blocks = [block for block in section.blocks if not isinstance(block, Picture)]
        whole = replace(section, summary=[f"{subject}, whole process: {label}", *blocks])
        print(to_terminal([whole]), end="")
    for warning in warnings:
        warn(warning)
