"""Vary tunables over a grid, chart cost against memory, mark cliffs and recommend values.

  cheriscope sweep pystone nqueens --vary VM_MAX_STATE_ON_STACK=88..704 --vary heap=1M,4M

VALUES is a list with commas. In it, 32..256 doubles and 8..32+8 steps, and one value alone is
held fixed. Each result is stored as it arrives, and the same command goes on where it stopped,
also with more values. Arguments after `--` go to the scripts. Exits 1 if nothing can be
recommended.
"""

import argparse
import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cheriscope.cli import results, values
from cheriscope.errors import RunError
from cheriscope.messages import note, warn
from cheriscope.model.experiment import Settings
from cheriscope.model.grid import HEAP, Axis, axis_of, combinations
from cheriscope.model.modes import DEFAULT_STAGE, STAGES, find_mode, find_stage
from cheriscope.model.sweep import MEMORIES, Rule
from cheriscope.model.workload import DEFAULT_SIZE, SIZES
from cheriscope.targets import open_target

if TYPE_CHECKING:
    from cheriscope.reports.sweep.report import Report

PASSES_ARGUMENTS_ON = True

_OUTPUT = Path("flamegraphs")
_SELECTION = ("benchmarks", "passed_on", "mode", "stage", "size", "env", "target")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "benchmarks",
        nargs="*",
        default=["tuning"],
        metavar="BENCH|SCRIPT.py",
        help="names or groups from `cheriscope list`, scripts, or folders (default: tuning)",
    )
    repeated: dict[str, Any] = {"type": values.assignment, "action": "append", "default": []}
    add("--vary", "-D", "--define", metavar="NAME=VALUES", help=f"a macro, or {HEAP}", **repeated)
    add("--heap-size", metavar="VALUES", help=f"the same as --vary {HEAP}=VALUES")
    add("--mode", default="purecap", help="(default: %(default)s)")
    add("--stage", default=DEFAULT_STAGE.name, help=f"{', '.join(STAGES)} (default: %(default)s)")
    add("--size", default=DEFAULT_SIZE, help=f"{' or '.join(SIZES)} (default: %(default)s)")
    add("--env", metavar="NAME=VALUE", help="add to the scripts' environment", **repeated)
    add(
        "--cost", metavar="METRIC", help="a time or an event (default: instructions; a board: time)"
    )
    add("--memory", help=f"{', '.join(MEMORIES)} (default: the first, unless the heap is varied)")
    add(
        "--tolerance",
        type=float,
        default=Rule.tolerance,
        metavar="PERCENT",
        help="the cost that may be paid for less memory (default: %(default)s)",
    )
    add(
        "--cliff",
        type=float,
        default=Rule.cliff,
        metavar="FACTOR",
        help="the jump in one workload's cost that is a cliff (default: %(default)s)",
    )
    results.add_run_arguments(parser, Settings(), without="--warmups")
    add("--any-output", action="store_true", help="let a script's output differ between points")
    add("--out", type=Path, metavar="DIR", help=f"the run folder (default: under {_OUTPUT}/)")
    add("--no-charts", action="store_true", help="write the tables only")
    results.add_format_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from dataclasses import replace

    from cheriscope.building.logged import job_count
    from cheriscope.measuring.sweep import Request, default_cost, default_memory, sweep
    from cheriscope.programs.micropython.catalogue import resolve_all
    from cheriscope.reports.sweep.report import write_report

    given = [*args.vary, *([] if args.heap_size is None else [(HEAP, args.heap_size)])]
    axes = [axis_of(name, listed.replace(",", " ").split()) for name, listed in given]
    combinations(axes)  # Refuses too large a grid before a board is asked anything.
    mode, stage = find_mode(args.mode), find_stage(args.stage)
    settings = replace(
        results.run_settings(args), check_output=not args.any_output, environment=dict(args.env)
    )
    folder = args.out or _OUTPUT / _folder_name(args, axes)
    with open_target(args.target) as target:
        cost, memory = args.cost or default_cost(target), args.memory or default_memory(axes)
        rule = Rule(cost, memory, args.tolerance, args.cliff)
        workloads = resolve_all(args.benchmarks, args.passed_on, args.size)
        jobs = args.jobs or job_count()
        request = Request(
            workloads, mode, stage, axes, rule, settings, jobs, args.fresh, args.retry
        )
        sweep(target, request, folder)
    finished = write_report(folder, with_charts=not args.no_charts)
    _show(finished, folder, args.form)
    if finished.choice.recommended is None:
        raise RunError(f"{folder}: no point has a figure for every workload")
    return 0


def report(folder: Path, as_json: bool) -> None:
    from cheriscope.reports.sweep.report import write_report

    _show(write_report(folder), folder, "json" if as_json else "terminal")


def _show(finished: "Report", folder: Path, form: str) -> None:
    print(finished.text(form), end="", flush=True)
    for warning in finished.warnings:
        warn(warning)
    note(f"The whole report: {folder / 'index.html'}")


def _folder_name(args: argparse.Namespace, axes: list[Axis]) -> str:
    """The same for other values of the same tunables, so that a grid can be refined."""
    varied = [axis.name for axis in axes if len(axis.values) > 1]
    fixed = [axis for axis in axes if axis.name not in varied]
    selection = [getattr(args, name) for name in _SELECTION], sorted(varied), fixed
    digest = hashlib.sha256(ascii(selection).encode()).hexdigest()[:6]
    return f"sweep-{varied[0][:40]}-{digest}"
