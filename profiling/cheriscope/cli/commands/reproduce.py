"""Repeat the paper's study, and set each of its figures beside ours on one page.

Walks the stages ported, block, frame and scaled. Each result is stored as it arrives, and the same
command goes on where it stopped.
"""

import argparse

from cheriscope.cli import measuring_flags as flags
from cheriscope.cli import showing, source_flags
from cheriscope.errors import known
from cheriscope.measuring.reproduce import StudyRequest, reproduce
from cheriscope.model.experiment import Settings
from cheriscope.programs.micropython.catalogue import catalogue
from cheriscope.reports.stored import write_report
from cheriscope.targets import open_target

_DEFAULTS = Settings(runs=6)  # One round at `ported` takes half a minute.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "only these, from `cheriscope list`"
    parser.add_argument("benchmarks", nargs="*", metavar="BENCH", help=text)
    flags.add_flags(parser, "--size", "--out")
    parser.set_defaults(out=flags.OUTPUT / "reproduce")
    flags.add_run_arguments(parser, _DEFAULTS)
    source_flags.add_arguments(parser)
    showing.add_form_arguments(parser, "verbose", "json")


def run(args: argparse.Namespace) -> int:
    for name in args.benchmarks:
        known("benchmark", name, catalogue())
    request = StudyRequest(
        [*dict.fromkeys(args.benchmarks)],
        args.size,
        flags.run_settings(args),
        source_flags.chosen(args),
    )
    with open_target(args.target) as target:
        reproduce(target, request, args.out, flags.run_options(args), write_report)
    return showing.show_measured(write_report(args.out), args.form, args.out)
