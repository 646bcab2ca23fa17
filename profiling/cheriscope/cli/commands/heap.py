"""Find the smallest heap in which each benchmark or script runs, across modes and stages.

  cheriscope heap --stages scaled,tuned

The first mode at the first stage is the baseline. Arguments after `--` go to the scripts. Exits 1
if a workload fails whatever its heap.
"""

import argparse
from typing import Any

from cheriscope.cli import results, values
from cheriscope.errors import RunError
from cheriscope.messages import warn
from cheriscope.model.experiment import Configuration, Settings
from cheriscope.model.modes import DEFAULT_STAGE, STAGES, find_mode, find_stage
from cheriscope.model.workload import DEFAULT_SIZE, SIZES
from cheriscope.targets import HOST, open_target

PASSES_ARGUMENTS_ON = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "benchmarks",
        nargs="*",
        default=["all"],
        metavar="BENCH|SCRIPT.py",
        help="names or groups from `cheriscope list`, scripts, or folders of them (default: all)",
    )
    add("--modes", "--mode", default="purecap", help="(default: %(default)s)")
    stages = f"any of {', '.join(STAGES)} (default: %(default)s)"
    add("--stages", "--stage", default=DEFAULT_STAGE.name, help=stages)
    add("--size", default=DEFAULT_SIZE, help=f"{' or '.join(SIZES)} (default: %(default)s)")
    repeated: dict[str, Any] = {"type": values.assignment, "action": "append", "default": []}
    add("-D", "--define", metavar="MACRO=VALUE", help="override a tunable", **repeated)
    add("--env", metavar="NAME=VALUE", help="add to the scripts' environment", **repeated)
    add("--target", default=HOST, help="where to run (default: %(default)s)")
    add(
        "--timeout",
        type=values.seconds,
        default=Settings.timeout,
        metavar="SECONDS",
        help="a run that takes longer has failed (default: %(default)s)",
    )
    add("--jobs", "-j", type=values.positive_integer, metavar="N", help="searches at once")
    add("--any-output", action="store_true", help="let a script's output depend on its heap")
    results.add_format_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from cheriscope.building.logged import job_count
    from cheriscope.measuring.smallest_heaps import smallest_heaps
    from cheriscope.programs.micropython import macros
    from cheriscope.programs.micropython.catalogue import resolve_all
    from cheriscope.reports.heap import Report

    configurations = [
        Configuration(find_mode(mode).name, find_stage(stage).name)
        for stage in results.names("--stages", args.stages)
        for mode in results.names("--modes", args.modes)
    ]
    settings = Settings(
        timeout=args.timeout,
        check_output=not args.any_output,
        defines=dict(args.define),
        environment=dict(args.env),
    )
    workloads = resolve_all(args.benchmarks, args.passed_on, args.size)
    macros.require_used(settings.defines)
    with open_target(args.target) as target:
        found = smallest_heaps(
            target, workloads, configurations, settings, args.jobs or job_count()
        )
        report = Report(target.label, workloads, [each.name for each in configurations], found)
    print(report.text(args.form), end="", flush=True)
    for warning in report.warnings:
        warn(warning)
    if failures := report.failures:
        raise RunError(failures[0] + (f" (and {len(failures) - 1} more)" if failures[1:] else ""))
    return 0
