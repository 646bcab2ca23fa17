"""Measure your own change, before against after, and say what it cost and where.

The change is a tree (--source), patches, C modules or a tunable (-D). Before is our own series,
unless --against names a git revision. For a C program with no change named, before is its last
commit. Arguments after `--` go to the script.
"""

import argparse
import math

from cheriscope.cli import measuring_flags as flags
from cheriscope.cli import showing, source_flags, values
from cheriscope.measuring import review
from cheriscope.model.experiment import CAPABILITIES, Settings
from cheriscope.model.measurement import Sampling
from cheriscope.model.modes import DEFAULT_STAGE, STAGES
from cheriscope.reports.stored import write_report
from cheriscope.targets import open_target

PASSES_ARGUMENTS_ON = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    flags.add_workloads(parser, *review.DEFAULT_WORKLOADS)
    source_flags.add_program(parser)
    add("--against", metavar="REV", help="take before from this git revision of the source")
    add("--check", action="store_true", help="also run the workloads with capabilities enforced")
    text = "exit 1 if any workload's total rose by more than this in any mode"
    add("--fail-above", metavar="PERCENT", type=values.percentage, help=text)
    add("--modes", default=",".join(review.DEFAULT_MODES), help="(default: %(default)s)")
    add("--stage", default=DEFAULT_STAGE.name, help=f"{', '.join(STAGES)} (default: %(default)s)")
    flags.add_flags(parser, "-D", "--size", "--heap-size", "--env", "--target", "--sampler")
    flags.add_flags(parser, "--event", "--timeout", "--out")
    parser.set_defaults(size=review.DEFAULT_SIZE)
    source_flags.add_arguments(parser)
    showing.add_form_arguments(parser, "verbose", "markdown", "json")


def run(args: argparse.Namespace) -> int:
    workloads = flags.workloads(args)
    change = source_flags.requested(args)
    before = review.source_before(
        change, args.against, source_flags.project(args), defines=bool(args.define)
    )
    after = [flags.configuration(args, m, args.stage) for m in flags.names("--modes", args.modes)]
    settings = Settings(
        timeout=args.timeout or math.inf, kinds=[CAPABILITIES], environment=dict(args.env)
    )
    folder = args.out or flags.OUTPUT / "review"
    with open_target(args.target) as target:
        sampling = Sampling(args.sampler or target.samplers[0], args.event, caches=False)
        request = review.ReviewRequest(
            workloads, after, before, sampling, settings, args.check, args.fail_above
        )
        report = review.review(target, request, folder, write_report)
    return showing.show_measured(report, args.form, folder)
