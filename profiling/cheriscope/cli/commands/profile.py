"""Profile a benchmark, a script or a C program in each mode, and show what explains the difference.

Leaves a run folder with index.html, MODE.folded and MODE.svg for each mode, and diff-MODE.svg for
each mode after the first. Arguments after `--` go to the script or the program.
"""

import argparse
import math

from cheriscope.cli import measuring_flags as flags
from cheriscope.cli import showing, source_flags, values
from cheriscope.cli.idle_flags import warn_idle
from cheriscope.diagnosis import PYTHON_FRAMES_MACRO
from cheriscope.errors import InputError
from cheriscope.measuring.bundle import pack
from cheriscope.measuring.jobs import check_measurable
from cheriscope.measuring.profile import ProfileRequest, profile
from cheriscope.messages import note
from cheriscope.model.configuration import OWN_STACK, PATCH_CODEGEN
from cheriscope.model.experiment import ALLOCATOR, CAPABILITIES, TIMING, Settings
from cheriscope.model.measurement import Sampling
from cheriscope.model.modes import DEFAULT_STAGE, STAGES
from cheriscope.model.workload import DEFAULT_SIZE, SIZES, Workload
from cheriscope.programs.micropython.catalogue import resolve
from cheriscope.reports.stored import write_report
from cheriscope.runs.samplers import find_sampler
from cheriscope.targets import BUNDLE, HOST, TARGETS_HELP, open_target
from cheriscope.targets.board.bundle import Bundle

PASSES_ARGUMENTS_ON = True

_DEFAULT_MODES = "hybrid,purecap,c18n"
# At `ported` some benchmarks do over a hundred times the work, which would take hours to simulate.
_SIMULATED_SIZES = {"ported": "small"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    text = "a name from `cheriscope list`, a script, or the files of a C program"
    add("benchmarks", nargs="*", default=[], metavar="BENCH|SCRIPT.py|FILE.c", help=text)
    source_flags.add_program(parser)
    add("--modes", default=_DEFAULT_MODES, help="the first is the baseline (default: %(default)s)")
    add("--stage", default=DEFAULT_STAGE.name, help=f"{', '.join(STAGES)} (default: %(default)s)")
    add("--target", default=HOST, help=f"{TARGETS_HELP} or {BUNDLE}")
    flags.add_flags(parser, "--sampler", "--event")
    add("--period", type=values.positive_integer, metavar="N", help="events between samples")
    add("--depth", type=values.whole_number, metavar="N", help="callers kept for each stack")
    add("--size", help=f"{' or '.join(SIZES)} (default: full; small for callgrind at `ported`)")
    flags.add_flags(
        parser, "--heap-size", "-D", "--env", PATCH_CODEGEN, "--no-stock", "--no-caches"
    )
    add("--python-frames", action="store_true", help="show Python functions among the C frames")
    add("--no-counters", action="store_true", help="skip the counting builds and the findings")
    flags.add_flags(parser, "--timeout", "--out")
    source_flags.add_arguments(parser)
    showing.add_form_arguments(parser, "verbose", "json")


def run(args: argparse.Namespace) -> int:
    if args.python_frames:
        args.define = [*args.define, (PYTHON_FRAMES_MACRO, "1")]
    modes = flags.names("--modes", args.modes)
    configurations = [flags.configuration(args, mode, args.stage) for mode in modes]
    settings = Settings(
        timeout=args.timeout or math.inf,
        kinds=[TIMING] if args.no_counters else [TIMING, ALLOCATOR, CAPABILITIES],
        environment=dict(args.env),
    )
    with Bundle() if args.target == BUNDLE else open_target(args.target) as target:
        check_measurable(target, configurations, settings)
        sampling = Sampling(
            args.sampler or target.samplers[0],
            args.event,
            args.period,
            args.depth,
            not args.no_caches,
        )
        if not find_sampler(sampling.sampler).exact:
            warn_idle(args, {"no_caches"}, "on samples")
        sizes = _SIMULATED_SIZES if find_sampler(sampling.sampler).exact else {}
        size = args.size or sizes.get(args.stage, DEFAULT_SIZE)
        workload = _workload(args, size)
        if workload.needs_lwip:
            configurations = [each.with_stack(each.stack or OWN_STACK) for each in configurations]
        project = configurations[0].project
        name = "-".join(dict.fromkeys([project.name if project else workload.name, workload.name]))
        target.prepare(sampling, [each.mode for each in configurations])
        # Entering each Python function through a C one costs what stock does not pay.
        stock = not (args.no_stock or args.python_frames)
        request = ProfileRequest(workload, configurations, sampling, settings, stock)
        if isinstance(target, Bundle):
            folder = args.out or flags.OUTPUT / f"{name}-{BUNDLE}"
            pack(target, request, folder)
            note("Copy this to the board, run `sh run.sh` in it, copy it back, and `report` it:")
            print(folder)
        else:
            folder = args.out or flags.OUTPUT / name
            showing.show(profile(target, request, folder, write_report), args.form, folder)
    return 0


def _workload(args: argparse.Namespace, size: str) -> Workload:
    """With --program and no name, this is the program's first workload."""
    is_c = source_flags.described(args) is not None
    if not (args.benchmarks or is_c):
        raise InputError("name a benchmark, a script or C files to profile, or give --program")
    if len(args.benchmarks) > 1 and (args.program or not is_c):
        raise InputError(
            f"{args.benchmarks[1]}: a profile has one workload, and its arguments go after `--`"
        )
    if is_c:
        return flags.workloads(args)[0]
    workload = resolve(args.benchmarks[0], args.passed_on, size)
    flags.warn_unsuited(args, [workload])
    return workload
