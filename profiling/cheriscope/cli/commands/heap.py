"""Find the smallest heap in which each benchmark or script runs, across modes and stages.

  cheriscope heap --stages scaled,tuned

The first mode at the first stage is the baseline. Arguments after `--` go to the scripts. Exits 1
if a workload fails whatever its heap.
"""

import argparse

from cheriscope.building.logged import job_count
from cheriscope.cli import measuring_flags as flags
from cheriscope.cli import showing, source_flags, values
from cheriscope.measuring.smallest_heaps import smallest_heaps
from cheriscope.model.experiment import Settings
from cheriscope.model.modes import DEFAULT_STAGE, STAGES
from cheriscope.reports.heap import heap_report
from cheriscope.targets import open_target

PASSES_ARGUMENTS_ON = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    flags.add_workloads(parser, "all")
    add("--modes", "--mode", default="purecap", help="(default: %(default)s)")
    stages = f"any of {', '.join(STAGES)} (default: %(default)s)"
    add("--stages", "--stage", default=DEFAULT_STAGE.name, help=stages)
    limit = "a run that takes longer has failed (default: %(default)s)"
    add("--timeout", type=values.seconds, default=Settings.timeout, metavar="SECONDS", help=limit)
    flags.add_flags(parser, "--size", "-D", "--env", "--target", "--jobs", "--any-output")
    source_flags.add_arguments(parser)
    showing.add_form_arguments(parser, "markdown", "csv", "json")


def run(args: argparse.Namespace) -> int:
    configurations = [
        flags.configuration(args, mode, stage)
        for stage in flags.names("--stages", args.stages)
        for mode in flags.names("--modes", args.modes)
    ]
    settings = Settings(
        timeout=args.timeout, check_output=not args.any_output, environment=dict(args.env)
    )
    workloads, workers = flags.workloads(args), args.jobs
    with open_target(args.target) as target:
        found = smallest_heaps(target, workloads, configurations, settings, workers or job_count())
        report = heap_report(target.platform.label, workloads, found).naming(
            source_flags.chosen(args)
        )
    return showing.show_measured(report, args.form)
