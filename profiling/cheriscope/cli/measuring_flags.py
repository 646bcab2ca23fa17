"""The flags that the commands which measure have in common."""

import argparse
import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from cheriscope.building.logged import job_count
from cheriscope.cli import source_flags, values
from cheriscope.cli.idle_flags import warn_idle
from cheriscope.errors import InputError
from cheriscope.measuring.resuming import RunOptions
from cheriscope.model.configuration import PATCH_CODEGEN, Configuration
from cheriscope.model.experiment import Settings
from cheriscope.model.workload import DEFAULT_SIZE, SIZES, Workload
from cheriscope.programs.micropython.catalogue import resolve_all
from cheriscope.targets import HOST, TARGETS_HELP

OUTPUT = Path("flamegraphs")
REPEATED: dict[str, Any] = {"type": values.assignment, "action": "append", "default": []}

_MOST_RUNS = 10_000
_SHARED: dict[str, dict[str, Any]] = {
    "--target": {"default": HOST, "help": TARGETS_HELP},
    "--sampler": {"help": "on the host, callgrind (exact; the default) or perf (native speed)"},
    "--event": {"help": "the event to sample (default: instructions, or else the CPU clock)"},
    "--timeout": {"type": values.seconds, "metavar": "SECONDS", "help": "the limit for a process"},
    "--size": {"default": DEFAULT_SIZE, "help": f"{' or '.join(SIZES)} (default: %(default)s)"},
    "--heap-size": {"type": values.heap_size, "metavar": "BYTES", "help": "one heap for all: 2M"},
    "-D --define": {**REPEATED, "metavar": "MACRO=VALUE", "help": "override a tunable"},
    "--env": {
        **REPEATED,
        "metavar": "NAME=VALUE",
        "help": "add to the scripts' environment, which does not inherit yours",
    },
    PATCH_CODEGEN: {
        "action": "store_true",
        "help": "on a board, first patch the interpreter as `codegen --patch` does",
    },
    "--no-caches": {"action": "store_true", "help": "simulate no caches, which is quicker"},
    "--no-stock": {"action": "store_true", "help": "at `tuned`, do not compare with stock too"},
    "--any-output": {"action": "store_true", "help": "let a script's output differ between runs"},
    "--jobs -j": {"type": values.positive_integer, "metavar": "N", "help": "untimed runs at once"},
    "--out": {"type": Path, "metavar": "DIR", "help": f"the run folder (default: in {OUTPUT}/)"},
    "--no-charts": {"action": "store_true", "help": "write the tables only"},
    "--core": {"type": values.whole_number, "metavar": "N", "help": "the core to pin runs to"},
    "--fresh": {"action": "store_true", "help": "discard the folder's results, and start again"},
    "--retry": {"action": "store_true", "help": "run again what failed or timed out"},
}
_SETTINGS = {
    "--runs": (values.positive_integer, "N", "timed processes for each"),
    "--warmups": (values.whole_number, "N", "processes run and discarded first"),
    "--seed": (values.whole_number, "N", "for the order of runs and for the bootstrap"),
    "--timeout": (values.seconds, "SECONDS", "the limit for each process"),
    "--simulation-limit": (values.seconds, "SECONDS", "a longer native run is only timed"),
}


def add_flags(parser: argparse.ArgumentParser, *flags: str) -> None:
    """Add these of the shared flags. Each is named by its long spelling."""
    spellings = {flag: key for key in _SHARED for flag in key.split()}
    for flag in flags:
        parser.add_argument(*spellings[flag].split(), **_SHARED[spellings[flag]])


def add_workloads(parser: argparse.ArgumentParser, *defaults: str) -> None:
    default = " ".join(defaults)
    text = f"names or groups from `cheriscope list`, scripts, or folders (default: {default})"
    parser.add_argument(
        "benchmarks", nargs="*", default=[*defaults], metavar="BENCH|SCRIPT.py|FILE.c", help=text
    )


def add_run_arguments(
    parser: argparse.ArgumentParser, defaults: Settings, without: str = ""
) -> None:
    """Add the flags that `run_settings` and `run_options` read."""
    for flag, (kind, metavar, text) in _SETTINGS.items():
        field = flag.removeprefix("--").replace("-", "_")
        parser.set_defaults(**{field: getattr(defaults, field)})
        if flag != without:
            parser.add_argument(
                flag, type=kind, metavar=metavar, help=f"{text} (default: %(default)s)"
            )
    add_flags(parser, "--target", "--core", "--jobs", "--fresh", "--retry")


def run_settings(args: argparse.Namespace, **others: Any) -> Settings:
    if args.runs > _MOST_RUNS:
        raise InputError(f"--runs {args.runs}: the limit is {_MOST_RUNS}")
    numbers = (args.runs, args.warmups, args.seed, args.timeout, args.simulation_limit)
    return Settings(*numbers, core=args.core, **others)


def run_options(args: argparse.Namespace) -> RunOptions:
    return RunOptions(args.jobs or job_count(), args.fresh, args.retry)


def workloads(args: argparse.Namespace) -> list[Workload]:
    """The workloads that the arguments name."""
    if program := source_flags.described(args):
        is_named = "benchmarks" in args.given and args.program
        return program.workloads(args.benchmarks if is_named else [], args.passed_on)
    found = resolve_all(args.benchmarks, args.passed_on, args.size)
    warn_unsuited(args, found)
    return found


def warn_unsuited(args: argparse.Namespace, found: list[Workload]) -> None:
    if not any(each.driven for each in found):
        warn_idle(args, {"size"}, "on a plain script")
    if args.target != HOST:
        warn_idle(args, {"jobs", "simulation_limit"}, "on a board")


def configuration(args: argparse.Namespace, mode: str, stage: str) -> Configuration:
    """This mode and stage, with whichever of the flags that change a build were given."""
    given = vars(args)
    return replace(
        Configuration.named(mode, stage, given.get("heap_size"), source_flags.project(args)),
        defines=dict(given.get("define", ())),
        patch_codegen=given.get("patch_codegen", False),
        source=source_flags.chosen(args),
    )


def names(flag: str, listed: str) -> list[str]:
    """The distinct names in a list that has commas or spaces."""
    distinct = list(dict.fromkeys(listed.replace(",", " ").split()))
    if not distinct:
        raise InputError(f"{flag} names nothing")
    return distinct


def folder_digest(selection: object) -> str:
    """Ends a default folder's name. Changing it would stop released versions' runs resuming."""
    return hashlib.sha256(ascii(selection).encode()).hexdigest()[:6]
