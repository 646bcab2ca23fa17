"""Compare two recordings or profile folders: a ranked table, and a differential flame graph.

Costs are compared as they are, since both sides usually did the same work. Red is overhead and
blue is saving; differences within sampling noise stay neutral. One file is read as two-column
folded stacks. The exit status is 1 only when --fail-above trips.
"""

import argparse
import gc
import json
import os
import sys
from pathlib import Path

from cheriscope.analysis.diff import ProfileDiff
from cheriscope.analysis.diff_gate import apply_gate, require_one_workload
from cheriscope.cli import drawing, idle_flags, outputs, reading, showing, values
from cheriscope.errors import InputError
from cheriscope.formats.folded import format_two_column
from cheriscope.messages import note, warn
from cheriscope.model.profile import Profile
from cheriscope.render import tables
from cheriscope.render.diff_table import comparison_record, comparison_table, flat_table
from cheriscope.render.flame import draw_comparison

_TABLE_ROWS = 20
_TEXT_FORMS = {"terminal": tables.to_terminal, "markdown": tables.to_markdown}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument
    flag(
        "before",
        metavar="BEFORE",
        help="a recording, a run folder of `profile`, or - for standard input",
    )
    flag("after", metavar="AFTER", nargs="?", help="the same; leave out for a two-column file")
    flag("--mode", help="of run folders (default: purecap, or else the last that both have)")
    flag("-o", "--output", metavar="OUT", help="also draw the graph, as .svg or .html")
    flag("--two-column", metavar="OUT", help="also write FlameGraph's two-column format")
    showing.add_form_arguments(parser, "markdown", "csv", "json")
    flag(
        "--top",
        metavar="N",
        type=values.number_from(0, 10**9),
        help=f"the rows to print, or 0 for all (default: {_TABLE_ROWS}; all in JSON and CSV)",
    )
    flag(
        "--fail-above",
        metavar="PERCENT",
        type=values.percentage,
        help="exit 1 if the total rose by more than this, beyond noise; with --normalise, if any "
        "function's self cost rose by more than this much of the total",
    )
    drawing.add_comparing_arguments(parser)
    drawing.add_drawing_arguments(parser)
    reading.add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    files = [file for file in (args.before, args.after) if file is not None]
    piped = [args.output, args.two_column].count(outputs.STANDARD_STREAM)
    if files.count(outputs.STANDARD_STREAM) > 1:
        raise InputError("only one of BEFORE and AFTER can be standard input")
    if piped + (args.form != "terminal") > 1:
        raise InputError("only one result can go to standard output; give the others file names")
    gc.disable()  # As in `flame`.
    drawing.check_graph_name(args.output)
    outputs.check_outputs(args, [args.output, args.two_column], *files)
    if args.output is None:
        pictorial = {"widths", *idle_flags.flags_of(drawing.add_drawing_arguments)} - {"unit"}
        idle_flags.warn_idle(args, pictorial, "without -o")

    if any(Path(file).is_dir() for file in files if file != outputs.STANDARD_STREAM):
        sides, names = _from_folders(files, args)
    elif args.mode:
        raise InputError("--mode is for run folders, not for files")
    elif args.after is None:
        sides, names = reading.read_columns(args.before, args, 2), drawing.column_names(args.before)
        if len(sides) != 2:
            raise InputError(f"{args.before}: holds one profile; name a second to compare it with")
    else:
        sides, names = [_one_profile(file, args) for file in files], _names(*files)
    comparison = drawing.compare(sides, names, args)
    if args.fail_above is not None and not args.force:
        require_one_workload(comparison)

    outputs.require_replaceable(args.output, args.two_column)
    if args.output is not None:
        options = drawing.flame_options(args, " → ".join(names))
        drawing.write_graph(args.output, draw_comparison(comparison, options), str(options.title))
    if args.two_column is not None:
        outputs.write_output(args.two_column, format_two_column(*comparison.as_profiles()))
    return _report(comparison, args, quiet=piped > 0)


def _from_folders(
    files: list[str], args: argparse.Namespace
) -> tuple[list[Profile], tuple[str, str]]:
    """One mode's profile from each run folder. The other side may be a file."""
    from cheriscope.runs.profiles import choose_mode, read_profile_run

    if len(files) == 1:
        raise InputError(f"{files[0]}: is one run folder; name a second to compare it with")
    runs = {file: read_profile_run(Path(file)) for file in files if Path(file).is_dir()}
    mode = choose_mode(list(runs.values()), args.mode)
    sides, names = [], []
    for file, name in zip(files, _names(*files), strict=True):
        run = runs.get(file)
        sides.append(run.profile_in(mode) if run else _one_profile(file, args))
        names.append(f"{name} ({mode})" if run else name)
        for warning in run.warnings if run else ():
            warn(f"{file}: {warning}")
        if run and run.manifest.source:
            note(f"Source of {file}: {run.manifest.source}.")
    return sides, (names[0], names[1])


def _one_profile(file: str, args: argparse.Namespace) -> Profile:
    profile, *others = reading.read_columns(file, args, args.columns)
    if others:
        raise InputError(
            f"{file}: has two counts on each line; compare it alone, or give --columns 1 if its "
            "names end in numbers"
        )
    return profile


def _report(comparison: ProfileDiff, args: argparse.Namespace, *, quiet: bool) -> int:
    gate = None if args.fail_above is None else apply_gate(comparison, args.fail_above)
    if args.form == "json":
        print(json.dumps(comparison_record(comparison, args.by, args.top or None, gate), indent=2))
    elif args.form == "csv":
        sys.stdout.write(tables.to_csv(flat_table(comparison, args.by, args.top or None)))
    elif not quiet:
        top = _TABLE_ROWS if args.top is None else args.top or None
        table = comparison_table(comparison, args.by, top, gate)
        sys.stdout.write(_TEXT_FORMS[args.form](table))
    if gate is None or gate.passed:
        return 0
    sys.stdout.flush()
    note(f"cheriscope: {gate.reason}")
    return 1


def _names(before: str, after: str) -> tuple[str, str]:
    """The files' names, with as much of their folders as tells them apart."""
    names = drawing.short_name(before), drawing.short_name(after)
    old, new = Path(before).absolute(), Path(after).absolute()
    if names[0] != names[1] or old == new:
        return names
    shared = os.path.commonpath([old, new])
    return str(old.relative_to(shared)), str(new.relative_to(shared))
