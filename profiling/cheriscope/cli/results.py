"""The arguments and the output that `bench` shares with the commands like it."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cheriscope.cli import values
from cheriscope.errors import InputError, RunError
from cheriscope.messages import warn
from cheriscope.model.experiment import Settings
from cheriscope.targets import HOST

if TYPE_CHECKING:
    from cheriscope.reports.comparison import Report

_MOST_RUNS = 10_000


def add_format_arguments(parser: argparse.ArgumentParser) -> None:
    forms = parser.add_mutually_exclusive_group()
    for form, name in (("markdown", "Markdown"), ("csv", "CSV"), ("json", "JSON")):
        forms.add_argument(
            f"--{form}", dest="form", action="store_const", const=form, help=f"print {name}"
        )
    parser.set_defaults(form="terminal")


def add_run_arguments(
    parser: argparse.ArgumentParser, defaults: Settings, without: str = ""
) -> None:
    add = parser.add_argument
    add("--target", default=HOST, help="where to run (default: %(default)s)")
    numbers = (
        ("--runs", values.positive_integer, "N", "timed processes for each"),
        ("--warmups", whole_number, "N", "processes run and discarded first"),
        ("--seed", whole_number, "N", "for the order of runs and for the bootstrap"),
        ("--timeout", values.seconds, "SECONDS", "the limit for each process"),
        ("--simulation-limit", values.seconds, "SECONDS", "a longer native run is only timed"),
    )
    for flag, kind, metavar, text in numbers:
        field = flag.removeprefix("--").replace("-", "_")
        default = getattr(defaults, field)
        parser.set_defaults(**{field: default})
        if flag != without:
            add(flag, type=kind, metavar=metavar, help=f"{text} (default: {default})")
    add(
        "--core",
        type=whole_number,
        metavar="N",
        help="the core to pin to (default: the last)",
    )
    add("--jobs", "-j", type=values.positive_integer, metavar="N", help="exact counts at once")
    add("--fresh", action="store_true", help="discard the folder's results, and start again")
    add("--retry", action="store_true", help="run again what failed or timed out")


def run_settings(args: argparse.Namespace) -> Settings:
    if args.runs > _MOST_RUNS:
        raise InputError(f"--runs {args.runs}: the limit is {_MOST_RUNS}")
    return Settings(
        args.runs, args.warmups, args.seed, args.timeout, args.simulation_limit, core=args.core
    )


def names(flag: str, listed: str) -> list[str]:
    distinct = list(dict.fromkeys(listed.replace(",", " ").split()))
    if not distinct:
        raise InputError(f"{flag} names nothing")
    return distinct


def whole_number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def show(report: "Report", form: str) -> None:
    print(report.text(form), end="", flush=True)
    for warning in report.warnings:
        warn(warning)


def require_no_failures(folder: Path, failures: Sequence[str]) -> None:
    if failures:
        more = f" (and {len(failures) - 1} more)" if failures[1:] else ""
        raise RunError(f"{folder}: {failures[0]}{more}")
