"""Report what is installed, what is missing, and the command that mends it.

Changes nothing. Exits with status 1 if something that profiling needs is missing.
"""

import argparse
import json
from dataclasses import asdict

from cheriscope.render.tables import Column, Table, to_terminal
from cheriscope.targets import HOST, open_target


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", default=HOST, help="the target to examine (default: host)")
    parser.add_argument("--json", action="store_true", help="print the checks as JSON")


def run(args: argparse.Namespace) -> int:
    with open_target(args.target) as target:
        checks = target.checks()
    ready = all(check.found is not None for check in checks if check.required)
    if args.json:
        listed = [asdict(check) for check in checks]
        print(json.dumps({"target": args.target, "ready": ready, "checks": listed}, indent=2))
    else:
        rows = [
            (check.subject, check.found)
            if check.found is not None
            else (check.subject, f"{'MISSING' if check.required else 'missing'}: {check.remedy}")
            for check in checks
        ]
        verdict = "Ready to profile." if ready else "Not ready: profiling needs what is MISSING."
        print(to_terminal(Table([Column("Check"), Column("Found")], rows, notes=[verdict])), end="")
    return 0 if ready else 1
