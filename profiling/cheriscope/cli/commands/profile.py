"""Profile a benchmark or a script in each mode, and show what explains the difference.

Leaves a run folder with index.html, MODE.folded and MODE.svg for each mode, and diff-MODE.svg for
each mode after the first. Arguments after `--` go to the script.
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from cheriscope.cli import values
from cheriscope.codegen import PATCH_CODEGEN, PATCH_CODEGEN_HELP
from cheriscope.diagnosis import PYTHON_FRAMES_MACRO
from cheriscope.errors import InputError
from cheriscope.messages import note, warn
from cheriscope.model.modes import DEFAULT_STAGE, STAGES, Mode, find_mode, find_stage
from cheriscope.model.workload import DEFAULT_SIZE, SIZES
from cheriscope.targets import BUNDLE, HOST, open_target

if TYPE_CHECKING:
    from cheriscope.reports.profile.report import Report

PASSES_ARGUMENTS_ON = True

_DEFAULT_MODES = "hybrid,purecap,c18n"
_OUTPUT = Path("flamegraphs")
# At `ported` some benchmarks do over a hundred times the work, which would take hours to simulate.
_SIMULATED_SIZES = {"ported": "small"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("benchmark", metavar="BENCH|SCRIPT.py", help="a name from `cheriscope list`, or a path")
    add("--modes", default=_DEFAULT_MODES, help="the first is the baseline (default: %(default)s)")
    add("--stage", default=DEFAULT_STAGE.name, help=f"{', '.join(STAGES)} (default: %(default)s)")
    add("--target", default=HOST, help=f"{HOST} (default), ssh://BOARD, local or {BUNDLE}")
    add("--sampler", help="on the host, callgrind (exact; the default) or perf (native speed)")
    add("--event", help="the event to sample (default: instructions, or else the CPU clock)")
    add("--period", type=values.positive_integer, metavar="N", help="events between samples")
    add("--depth", type=values.positive_integer, metavar="N", help="callers kept for each stack")
    add("--size", help=f"{' or '.join(SIZES)} (default: full; small for callgrind at `ported`)")
    add("--heap-size", type=values.heap_size, metavar="BYTES", help="one heap for all modes: 2M")
    add(
        "-D",
        "--define",
        type=values.assignment,
        action="append",
        default=[],
        metavar="MACRO=VALUE",
        help="override a tunable, in every mode",
    )
    add(
        "--env",
        type=values.assignment,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="add to the script's environment, which does not inherit yours",
    )
    add(PATCH_CODEGEN, action="store_true", help=PATCH_CODEGEN_HELP)
    add("--python-frames", action="store_true", help="show Python functions among the C frames")
    add("--no-counters", action="store_true", help="skip the allocator's counters and the findings")
    add("--no-stock", action="store_true", help="at `tuned`, do not compare with stock hybrid too")
    add("--timeout", type=values.seconds, metavar="SECONDS", help="the limit for each process")
    add("--out", type=Path, metavar="DIR", help=f"the run folder (default: {_OUTPUT}/BENCH)")
    add("--json", action="store_true", help="print the summary as JSON")


def run(args: argparse.Namespace) -> int:
    from cheriscope.measuring.bundle import pack
    from cheriscope.measuring.codegen_builds import check_patching
    from cheriscope.measuring.profile import Request, profile
    from cheriscope.programs.micropython.catalogue import resolve
    from cheriscope.runs.samplers import find_sampler
    from cheriscope.targets.board.bundle import Bundle
    from cheriscope.targets.interface import Sampling

    modes, stage = _modes(args.modes), find_stage(args.stage)
    if args.patch_codegen:
        check_patching(args.target, (mode.name for mode in modes))
    with Bundle() if args.target == BUNDLE else open_target(args.target) as target:
        for mode in modes:
            target.check_mode(mode)
        sampling = Sampling(args.sampler or target.samplers[0], args.event, args.period, args.depth)
        sizes = _SIMULATED_SIZES if find_sampler(sampling.sampler).exact else {}
        size = args.size or sizes.get(stage.name, DEFAULT_SIZE)
        workload = resolve(args.benchmark, args.passed_on, size)
        target.prepare(sampling)
        request = Request(
            workload,
            modes,
            stage,
            sampling,
            defines=dict(args.define) | ({PYTHON_FRAMES_MACRO: "1"} if args.python_frames else {}),
            heap_bytes=args.heap_size,
            environment=dict(args.env),
            timeout=args.timeout,
            counters=not args.no_counters,
            patch_codegen=args.patch_codegen,
            # Entering each Python function through a C one costs what stock does not pay.
            stock=not (args.no_stock or args.python_frames),
        )
        if isinstance(target, Bundle):
            folder = args.out or _OUTPUT / f"{workload.name}-{BUNDLE}"
            pack(target, request, folder)
            note("Copy this to the board, run `sh run.sh` in it, copy it back, and `report` it:")
            print(folder)
            return 0
        folder = args.out or _OUTPUT / workload.name
        show(profile(target, request, folder), folder, args.json)
    return 0


def report(folder: Path, as_json: bool) -> None:
    from cheriscope.reports.profile import report as profile_report

    show(profile_report.report(folder), folder, as_json)


def _modes(listed: str) -> tuple[Mode, ...]:
    names = dict.fromkeys(listed.replace(",", " ").split())
    if not names:
        raise InputError(f"--modes names no mode; try {_DEFAULT_MODES}")
    return tuple(map(find_mode, names))


def show(result: "Report", folder: Path, as_json: bool) -> None:
    for warning in result.warnings:
        warn(warning)
    print(result.json if as_json else result.text, end="", flush=True)
    note(f"Flame graphs and details: {folder / 'index.html'}")
