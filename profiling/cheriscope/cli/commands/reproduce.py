"""Repeat the paper's study, and set each of its figures beside ours on one page.

Walks the stages ported, block, frame and scaled. Each result is stored as it arrives, and the same
command goes on where it stopped.
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from cheriscope.cli import results
from cheriscope.errors import unknown_name
from cheriscope.messages import note, warn
from cheriscope.model.experiment import Settings
from cheriscope.model.workload import DEFAULT_SIZE, SIZES
from cheriscope.targets import open_target

if TYPE_CHECKING:
    from cheriscope.reports.reproduce.report import Report

_OUTPUT = Path("flamegraphs/reproduce")
_DEFAULTS = Settings(runs=6)  # One round at `ported` takes half a minute.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("benchmarks", nargs="*", metavar="BENCH", help="only these, from `cheriscope list`")
    add("--size", choices=SIZES, default=DEFAULT_SIZE, help="(default: %(default)s)")
    results.add_run_arguments(parser, _DEFAULTS)
    add("--out", type=Path, default=_OUTPUT, metavar="DIR", help="(default: %(default)s)")
    add("--json", action="store_true", help="print the summary as JSON")


def run(args: argparse.Namespace) -> int:
    from cheriscope.building.logged import job_count
    from cheriscope.measuring.reproduce import Request, reproduce
    from cheriscope.programs.micropython.catalogue import catalogue
    from cheriscope.reports.reproduce.report import write_report

    for name in args.benchmarks:
        if name not in catalogue():
            raise unknown_name("benchmark", name, catalogue())
    benchmarks, settings = list(dict.fromkeys(args.benchmarks)), results.run_settings(args)
    jobs = args.jobs or job_count()
    with open_target(args.target) as target:
        request = Request(benchmarks, args.size, settings, jobs, args.fresh, args.retry)
        reproduce(target, request, args.out)
    finished = write_report(args.out)
    _show(finished, args.out, args.json)
    results.require_no_failures(args.out, finished.failures)
    return 0


def report(folder: Path, as_json: bool) -> None:
    from cheriscope.reports.reproduce.report import write_report

    _show(write_report(folder), folder, as_json)


def _show(finished: "Report", folder: Path, as_json: bool) -> None:
    print(finished.json if as_json else finished.text, end="", flush=True)
    for warning in finished.warnings:
        warn(warning)
    note(f"The whole report: {folder / 'index.html'}")
