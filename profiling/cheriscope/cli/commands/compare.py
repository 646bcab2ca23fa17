"""Compare two benchmark run folders, or two files of results, with intervals.

Ratios are B over A. A file is from pyperf, pytest-benchmark, hyperfine, Google Benchmark,
Criterion, ReBench or Go, or is any table with a row for each measurement. The exit status is 1
only when --fail-above trips.
"""

import argparse
from functools import partial
from pathlib import Path

from cheriscope.analysis.comparison import Comparison, compare
from cheriscope.analysis.comparison_gate import regressions
from cheriscope.cli import outputs, showing, values
from cheriscope.errors import InputError
from cheriscope.files import writing
from cheriscope.formats.results import Choices, read_results
from cheriscope.formats.source import STANDARD_INPUT
from cheriscope.model.samples import Samples
from cheriscope.reports.comparison import comparison_report
from cheriscope.reports.pairing import paired_samples
from cheriscope.runs.layout import MANIFEST

_COLUMN_FLAGS = ("by", "values", "process", "decimal")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("baseline", metavar="A", help="the baseline: a run folder, a file, or - for stdin")
    add("candidate", metavar="B", help="another of the same kind")
    text = "of each side (default: as the tool that wrote the files, or else geometric)"
    add("--mean", choices=("geometric", "arithmetic"), help=text)
    add("--seed", type=values.whole_number, default=0, metavar="N", help="for the bootstrap")
    add("--out", type=Path, metavar="DIR", help="also write tables, charts and index.html here")
    text = "exit 1 if a time, a count of instructions or a column got worse by more, beyond noise"
    add("--fail-above", metavar="PERCENT", type=values.percentage, help=text)
    showing.add_form_arguments(parser)
    add = parser.add_argument_group("for run folders").add_argument
    add(
        "--configurations",
        nargs=2,
        metavar=("OF_A", "OF_B"),
        help="such as purecap@frame purecap@scaled (default: each that is in both)",
    )
    add = parser.add_argument_group("for plain tables").add_argument
    add("--by", nargs="*", metavar="COLUMN", help="the columns that tell benchmarks apart")
    add("--values", nargs="+", metavar="COLUMN", help="the columns to compare")
    add("--process", metavar="COLUMN", help="rows with the same value here are one process")
    add("--decimal", choices=(".", ","), metavar=".|,", help="the decimal mark")


def run(args: argparse.Namespace) -> int:
    if args.out and (args.out / MANIFEST).exists():
        raise InputError(f"{args.out}: is a run folder, with a report of its own; choose another")
    pairs = _read(args)
    by_default = all(side.arithmetic for pair in pairs for side in pair)
    arithmetic = args.mean == "arithmetic" if args.mean else by_default
    comparisons = [compare(*pair, arithmetic=arithmetic, seed=args.seed) for pair in pairs]
    report = comparison_report("Comparison", comparisons, failures=_regressions(comparisons, args))
    if args.out:
        files = {args.out / name: content for name, content in report.files().items()}
        with writing(args.out):
            args.out.mkdir(parents=True, exist_ok=True)
        outputs.check_outputs(args, files, args.baseline, args.candidate)
        outputs.require_replaceable(*files)
        for path, content in files.items():
            outputs.write_output(path, content)
    return showing.show_measured(report, args.form, args.out)


def _regressions(comparisons: list[Comparison], args: argparse.Namespace) -> list[str]:
    if args.fail_above is None:
        return []
    gate = partial(regressions, limit_percent=args.fail_above, from_files=not _are_folders(args))
    return [reason for each in comparisons for reason in gate(each)]


def _are_folders(args: argparse.Namespace) -> bool:
    names = (args.baseline, args.candidate)
    return any(name != STANDARD_INPUT and Path(name).is_dir() for name in names)


def _read(args: argparse.Namespace) -> list[tuple[Samples, Samples]]:
    names = (args.baseline, args.candidate)
    if _are_folders(args):
        if given := [flag for flag in _COLUMN_FLAGS if getattr(args, flag) is not None]:
            raise InputError(f"--{given[0]} is for CSV files, not for run folders")
        chosen = args.configurations and tuple(args.configurations)
        folders = (Path(args.baseline), Path(args.candidate))
        return paired_samples(folders, chosen, gate=args.fail_above is not None)
    if args.configurations:
        raise InputError("--configurations is for run folders, not for CSV files")
    if names == (STANDARD_INPUT, STANDARD_INPUT):
        raise InputError("only one of the two files can be standard input")
    choices = Choices(*(getattr(args, flag) for flag in _COLUMN_FLAGS))
    baseline, candidate = read_results(names, choices)
    return [(baseline, candidate)]
