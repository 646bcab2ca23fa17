"""Measure benchmarks across modes and stages, with intervals, tables and charts.

Each result is stored as it arrives, and the same command goes on where it stopped. Arguments
after `--` go to the scripts. Exits 1 if a benchmark failed.
"""

import argparse
import hashlib
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cheriscope.cli import results, values
from cheriscope.codegen import PATCH_CODEGEN, PATCH_CODEGEN_HELP
from cheriscope.errors import unknown_name
from cheriscope.messages import note
from cheriscope.model.experiment import KINDS, TIMING, Configuration, Settings
from cheriscope.model.modes import DEFAULT_STAGE, STAGES, find_mode, find_stage
from cheriscope.model.workload import DEFAULT_SIZE, SIZES
from cheriscope.targets import HOST, open_target

if TYPE_CHECKING:
    from cheriscope.reports.comparison import Report

PASSES_ARGUMENTS_ON = True

_OUTPUT = Path("flamegraphs")
_SELECTION = {
    "benchmarks": ["all"],
    "passed_on": [],
    "modes": "hybrid,purecap,c18n",
    "stages": DEFAULT_STAGE.name,
    "baseline": None,
    "size": DEFAULT_SIZE,
    "heap_size": None,
    "define": [],
    "env": [],
    "target": HOST,
    "patch_codegen": False,
}
"""The arguments that say what is measured, with their defaults."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "benchmarks",
        nargs="*",
        metavar="BENCH|SCRIPT.py",
        help="names or groups from `cheriscope list`, scripts, or folders of them (default: all)",
    )
    add("--modes", help="the first is each stage's baseline (default: %(default)s)")
    add("--stages", "--stage", help=f"any of {', '.join(STAGES)} (default: %(default)s)")
    add("--baseline", metavar="MODE[@STAGE]", help="compare everything with this instead")
    add("--no-stock", action="store_true", help="at `tuned`, do not compare with stock hybrid too")
    add("--size", help=f"{' or '.join(SIZES)} (default: %(default)s)")
    add("--heap-size", type=values.heap_size, metavar="BYTES", help="one heap for all modes: 2M")
    repeated: dict[str, Any] = {"type": values.assignment, "action": "append"}
    add("-D", "--define", metavar="MACRO=VALUE", help="override a tunable", **repeated)
    add("--env", metavar="NAME=VALUE", help="add to the scripts' environment", **repeated)
    add(PATCH_CODEGEN, action="store_true", help=PATCH_CODEGEN_HELP)
    parser.set_defaults(**_SELECTION)
    add("--measure", default=",".join(KINDS), help="time, and which others (default: %(default)s)")
    results.add_run_arguments(parser, Settings())
    add("--any-output", action="store_true", help="let a script's output differ between modes")
    add("--out", type=Path, metavar="DIR", help=f"the run folder (default: under {_OUTPUT}/)")
    add("--no-charts", action="store_true", help="write the tables only")
    results.add_format_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from dataclasses import replace

    from cheriscope.building.logged import job_count
    from cheriscope.measuring.bench import Request, bench
    from cheriscope.measuring.codegen_builds import check_patching
    from cheriscope.measuring.stock_comparisons import with_stock
    from cheriscope.programs.micropython.catalogue import resolve_all
    from cheriscope.reports.bench import write_report

    configurations, comparisons = _configurations(args)
    if args.patch_codegen:
        check_patching(args.target, (each.mode for each in configurations))
    settings = replace(
        results.run_settings(args),
        kinds=_kinds(args.measure),
        check_output=not args.any_output,
        defines=dict(args.define),
        environment=dict(args.env),
    )
    with open_target(args.target) as target:
        for configuration in configurations:
            target.check_mode(find_mode(configuration.mode))
        workloads = resolve_all(args.benchmarks, args.passed_on, args.size)
        folder = args.out or _OUTPUT / _folder_name(args)
        jobs = args.jobs or job_count()
        request = Request(
            workloads,
            configurations,
            comparisons,
            settings,
            jobs,
            args.fresh,
            args.retry,
            args.patch_codegen,
        )
        bench(target, request if args.no_stock or args.baseline else with_stock(request), folder)
    finished = write_report(folder, with_charts=not args.no_charts)
    _show(finished, folder, args.form)
    results.require_no_failures(folder, finished.failures)
    return 0


def report(folder: Path, as_json: bool) -> None:
    from cheriscope.reports.bench import write_report

    _show(write_report(folder), folder, "json" if as_json else "terminal")


def _show(finished: "Report", folder: Path, form: str) -> None:
    results.show(finished, form)
    note(f"The whole report: {folder / 'index.html'}")


def _kinds(listed: str) -> list[str]:
    names = results.names("--measure", listed)
    for name in names:
        if name not in KINDS:
            raise unknown_name("kind of measurement", name, KINDS)
    # Native runs come first in any case: they say what is too long to simulate.
    return [kind for kind in KINDS if kind in (TIMING, *names)]


def _configurations(
    args: argparse.Namespace,
) -> tuple[list[Configuration], list[tuple[Configuration, Configuration]]]:
    """What is run, baselines first, and what is compared with what."""
    modes, stages = results.names("--modes", args.modes), results.names("--stages", args.stages)

    def configuration(mode: str, stage: str) -> Configuration:
        return Configuration(find_mode(mode).name, find_stage(stage).name, args.heap_size)

    # With one mode, the stages are what is being compared.
    by_default = modes[0] if len(modes) > 1 else f"{modes[0]}@{stages[0]}"
    baseline_mode, _, baseline_stage = (args.baseline or by_default).partition("@")
    pairs = [
        (configuration(baseline_mode, baseline_stage or stage), configuration(mode, stage))
        for stage in stages
        for mode in modes
    ]
    everything = list(dict.fromkeys(each for pair in pairs for each in pair))
    return everything, [pair for pair in pairs if pair[0] != pair[1]]


def _folder_name(args: argparse.Namespace) -> str:
    """The same for the same command, so that it resumes, and another for any other selection."""
    selection = {name: getattr(args, name) for name in _SELECTION}
    selection |= {"no_stock": True} if args.no_stock else {}
    if selection == _SELECTION:
        return "bench"
    digest = hashlib.sha256(ascii(selection).encode()).hexdigest()[:6]
    stem = re.sub(r"[^\w-]", "_", Path(args.benchmarks[0]).stem)[:40]
    return f"bench-{stem}-{digest}"
