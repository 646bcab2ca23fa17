"""Measure benchmarks across modes and stages, with intervals, tables and charts.

Each result is stored as it arrives, and the same command goes on where it stopped. Arguments
after `--` go to the scripts. Exits 1 if a benchmark failed.
"""

import argparse
import re
from pathlib import Path

from cheriscope.cli import measuring_flags as flags
from cheriscope.cli import showing, source_flags, values
from cheriscope.cli.idle_flags import warn_idle
from cheriscope.errors import known
from cheriscope.measuring.bench import BenchRequest, bench, with_others, with_stacks, with_stock
from cheriscope.model.configuration import PATCH_CODEGEN, Configuration
from cheriscope.model.experiment import COUNTS, KINDS, TIMING, Settings
from cheriscope.model.modes import DEFAULT_STAGE, STAGES
from cheriscope.model.workload import DEFAULT_SIZE
from cheriscope.programs.other_interpreter import configuration_of
from cheriscope.reports.stored import write_report
from cheriscope.targets import HOST, open_target

PASSES_ARGUMENTS_ON = True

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
    flags.add_workloads(parser, "all")
    source_flags.add_program(parser)
    add("--modes", help="the first is each stage's baseline (default: %(default)s)")
    add("--stages", "--stage", help=f"any of {', '.join(STAGES)} (default: %(default)s)")
    add("--baseline", metavar="MODE[@STAGE]", help="compare everything with this instead")
    add(
        "--beside",
        action="append",
        default=[],
        metavar="PYTHON",
        help="also compare with this interpreter, such as python3; may be repeated",
    )
    flags.add_flags(parser, "--no-stock", "--size", "--heap-size", "-D", "--env", PATCH_CODEGEN)
    parser.set_defaults(**_SELECTION)
    add("--measure", default=",".join(KINDS), help="time, and which others (default: %(default)s)")
    add(
        "--placements",
        type=values.positive_integer,
        default=Settings.placements,
        metavar="N",
        help="simulate N placements of code and heap, to give cache events a ratio (default: 1)",
    )
    flags.add_run_arguments(parser, Settings())
    flags.add_flags(parser, "--any-output", "--out", "--no-charts")
    source_flags.add_arguments(parser)
    showing.add_form_arguments(parser)


def run(args: argparse.Namespace) -> int:
    pairs = _pairs(args)
    settings = flags.run_settings(
        args,
        kinds=_kinds(args.measure),
        check_output=not args.any_output,
        environment=dict(args.env),
        placements=args.placements,
    )
    if args.target != HOST or COUNTS not in settings.kinds:
        warn_idle(args, {"placements"}, "unless events are simulated")
    modes = {side.mode for pair in pairs for side in pair}
    compares_revokers = any(m.revoker for m in modes) and not any(m.measurable for m in modes)
    request = BenchRequest(flags.workloads(args), pairs, settings, testing=compares_revokers)
    if any(each.needs_lwip for each in request.workloads) and not pairs[0][0].stack:
        request = with_stacks(request)
    elif not (args.no_stock or args.baseline):
        request = with_stock(request)
    request = with_others(request, [configuration_of(each) for each in args.beside])
    folder = args.out or flags.OUTPUT / _folder_name(args)
    with open_target(args.target) as target:
        bench(target, request, folder, flags.run_options(args))
    report = write_report(folder, with_pictures=not args.no_charts)
    return showing.show_measured(report, args.form, folder)


def _kinds(listed: str) -> list[str]:
    names = [known("kind of measurement", name, KINDS) for name in flags.names("--measure", listed)]
    # Native runs come first in any case: they say what is too long to simulate.
    return [kind for kind in KINDS if kind in (TIMING, *names)]


def _pairs(args: argparse.Namespace) -> list[tuple[Configuration, Configuration]]:
    """Each mode at each stage, after its baseline."""
    modes, stages = flags.names("--modes", args.modes), flags.names("--stages", args.stages)
    # With one mode, the stages are what is being compared.
    by_default = modes[0] if len(modes) > 1 else f"{modes[0]}@{stages[0]}"
    baseline_mode, _, baseline_stage = (args.baseline or by_default).partition("@")
    return [
        (
            flags.configuration(args, baseline_mode, baseline_stage or stage),
            flags.configuration(args, mode, stage),
        )
        for stage in stages
        for mode in modes
    ]


def _folder_name(args: argparse.Namespace) -> str:
    """A name that is the same for the same selection, so that its run is resumed."""
    selection = {name: getattr(args, name) for name in _SELECTION}
    selection |= {"no_stock": True} if args.no_stock else {}
    selection |= {"beside": args.beside} if args.beside else {}
    selection |= source_flags.selection(args)
    if selection == _SELECTION:
        return "bench"
    stem = re.sub(r"[^\w-]", "_", Path(args.program or args.benchmarks[0]).stem)[:40]
    return f"bench-{stem}-{flags.folder_digest(selection)}"
