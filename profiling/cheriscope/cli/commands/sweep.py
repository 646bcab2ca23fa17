"""Vary tunables over a grid, chart cost against memory, mark cliffs and recommend values.

  cheriscope sweep pystone nqueens --vary VM_MAX_STATE_ON_STACK=88..704 --vary heap=1M,4M

VALUES is a list with commas. In it, 32..256 doubles and 8..32+8 steps, and one value alone is
held fixed. Each result is stored as it arrives, and the same command goes on where it stopped,
also with more values. Arguments after `--` go to the scripts. Exits 1 if nothing can be
recommended.
"""

import argparse
from dataclasses import replace

from cheriscope.cli import idle_flags, showing, source_flags
from cheriscope.cli import measuring_flags as flags
from cheriscope.measuring.sweep import SweepRequest, default_cost, default_memory, sweep
from cheriscope.model.configuration import Configuration
from cheriscope.model.experiment import Settings
from cheriscope.model.grid import HEAP, Axis, axis_of, combinations
from cheriscope.model.modes import DEFAULT_STAGE, STAGES
from cheriscope.model.sweep import MEMORIES, Rule
from cheriscope.reports.stored import write_report
from cheriscope.targets import open_target

PASSES_ARGUMENTS_ON = True

_SELECTION = ("benchmarks", "passed_on", "mode", "stage", "size", "env", "target")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    flags.add_workloads(parser, "tuning")
    source_flags.add_program(parser)
    subject = f"a macro, or {HEAP}"
    add("--vary", "-D", "--define", metavar="NAME=VALUES", help=subject, **flags.REPEATED)
    add("--heap-size", metavar="VALUES", help=f"the same as --vary {HEAP}=VALUES")
    add("--mode", default="purecap", help="(default: %(default)s)")
    add("--stage", default=DEFAULT_STAGE.name, help=f"{', '.join(STAGES)} (default: %(default)s)")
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
    flags.add_run_arguments(parser, Settings(), without="--warmups")
    flags.add_flags(parser, "--size", "--env", "--any-output", "--out", "--no-charts")
    source_flags.add_arguments(parser)
    showing.add_form_arguments(parser)


def run(args: argparse.Namespace) -> int:
    given = [*args.vary, *([] if args.heap_size is None else [(HEAP, args.heap_size)])]
    axes = [axis_of(name, listed.replace(",", " ").split()) for name, listed in given]
    combinations(axes)  # Refuses too large a grid before a board is asked anything.
    named = Configuration.named(args.mode, args.stage, project=source_flags.project(args))
    base = replace(named, source=source_flags.chosen(args))
    settings = flags.run_settings(
        args, check_output=not args.any_output, environment=dict(args.env)
    )
    folder = args.out or flags.OUTPUT / _folder_name(args, axes)
    with open_target(args.target) as target:
        cost, memory = args.cost or default_cost(target), args.memory or default_memory(axes, base)
        rule = Rule(cost, memory, args.tolerance, args.cliff)
        if rule.metric.event and target.platform.exact_counts:
            idle_flags.warn_idle(args, {"runs", "seed"}, "on exact counts")
        workloads = flags.workloads(args)
        request = SweepRequest(workloads, base, axes, rule, settings)
        sweep(target, request, folder, flags.run_options(args))
    report = write_report(folder, with_pictures=not args.no_charts)
    return showing.show_measured(report, args.form, folder)


def _folder_name(args: argparse.Namespace, axes: list[Axis]) -> str:
    """A name that is the same for other values of the same tunables, so that a grid can grow."""
    varied = [axis.name for axis in axes if len(axis.values) > 1]
    fixed = [axis for axis in axes if axis.name not in varied]
    given = [*(getattr(args, name) for name in _SELECTION), *source_flags.selection(args).items()]
    selection = given, sorted(varied), fixed
    return f"sweep-{varied[0][:40]}-{flags.folder_digest(selection)}"
