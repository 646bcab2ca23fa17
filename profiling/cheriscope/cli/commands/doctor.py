"""Report what is installed, what is missing, and the command that mends it.

Changes nothing. Exits with status 1 if something that profiling needs is missing. With --tests,
also runs MicroPython's tests on a board, and exits with status 1 if one fails.
"""

import argparse
import json
from dataclasses import asdict
from typing import Any

from cheriscope.cli import idle_flags, source_flags
from cheriscope.cli import measuring_flags as flags
from cheriscope.errors import InputError
from cheriscope.measuring import board_tests, jobs
from cheriscope.measuring.board_tests import Verdicts
from cheriscope.model.configuration import PATCH_CODEGEN
from cheriscope.model.experiment import Settings
from cheriscope.model.modes import DEFAULT_STAGE
from cheriscope.render.tables import Column, Table, Value, to_terminal
from cheriscope.targets import HOST, TARGETS_HELP, open_target
from cheriscope.targets.board.target import Board
from cheriscope.targets.interface import Check, Target

_HEADINGS = {
    "passed": "Passed",
    "skipped": "Skipped",
    "not_run": "Not run",
    "pointer_size": "Assume a pointer's size",
    "failed": "Failed",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--target", default=HOST, help=TARGETS_HELP)
    add("--tests", nargs="*", metavar="PATTERN", help="run the tests there: all, or basics/list*")
    add("--modes", default="hybrid,purecap", help="for --tests (default: %(default)s)")
    add("--stage", default=DEFAULT_STAGE.name, help="for --tests (default: %(default)s)")
    add(PATCH_CODEGEN, action="store_true", help="for --tests: patch the interpreter first")
    source_flags.add_arguments(parser)
    add("--json", action="store_true", help="print the checks as JSON")


def run(args: argparse.Namespace) -> int:
    if args.tests is not None and args.target == HOST:
        raise InputError("--tests needs a board as --target; on the host, `make test` runs them")
    if args.tests is None:
        idle_flags.warn_idle(
            args, {"modes", "stage", "patch_codegen", *source_flags.NAMES}, "without --tests"
        )
    with open_target(args.target) as target:
        checks = target.checks()
        ready = all(check.found is not None for check in checks if check.required)
        if not args.json:
            print(to_terminal(_check_table(checks, ready)), end="", flush=True)
        tested = _test(target, args) if args.tests is not None else {}
    if args.json:
        document: dict[str, Any] = {"target": args.target, "ready": ready}
        document["checks"] = [asdict(check) for check in checks]
        if tested:
            document["tests"] = {mode: asdict(verdicts) for mode, verdicts in tested.items()}
        print(json.dumps(document, indent=2, default=str))
    elif tested:
        print(f"\n{to_terminal(_test_table(tested))}", end="")
    return 0 if ready and not any(verdicts.failed for verdicts in tested.values()) else 1


def _test(target: Target, args: argparse.Namespace) -> dict[str, Verdicts]:
    assert isinstance(target, Board)
    modes, names = flags.names("--modes", args.modes), board_tests.select(args.tests)
    configurations = [flags.configuration(args, mode, args.stage) for mode in modes]
    jobs.check_measurable(target, configurations, Settings(kinds=[]))
    target.prepare()
    builds = [jobs.build_for(target, each) for each in configurations]
    return {build.mode.name: board_tests.run_tests(target, build, names) for build in builds}


def _check_table(checks: list[Check], ready: bool) -> Table:
    rows = [
        (check.subject, check.found)
        if check.found is not None
        else (check.subject, f"{'MISSING' if check.required else 'missing'}: {check.remedy}")
        for check in checks
    ]
    verdict = "Ready to profile." if ready else "Not ready: profiling needs what is MISSING."
    return Table([Column("Check"), Column("Found")], rows, notes=[verdict])


def _test_table(tested: dict[str, Verdicts]) -> Table:
    columns = [Column("Mode"), *(Column(heading, "{:,}") for heading in _HEADINGS.values())]
    rows: list[list[Value]] = [
        [mode, *(len(getattr(verdicts, key)) for key in _HEADINGS)]
        for mode, verdicts in tested.items()
    ]
    notes = [
        f"Failed in {mode}: {', '.join(verdicts.failed)}. Their output is in {verdicts.outputs}"
        for mode, verdicts in tested.items()
        if verdicts.failed
    ]
    return Table(columns, rows, "MicroPython's tests", notes)
