"""Draw a run folder's tables and pictures again, from its raw recordings.

This needs no compiler, no build and no board, so the folder may have come from another machine.
"""

import argparse
import importlib
from pathlib import Path

from cheriscope.errors import unknown_name
from cheriscope.model.study import REPRODUCE
from cheriscope.runs.folder import BENCH, PROFILE, SWEEP, read_manifest
from cheriscope.targets import BUNDLE

REPORTERS = {
    PROFILE: "cheriscope.cli.commands.profile",
    BENCH: "cheriscope.cli.commands.bench",
    SWEEP: "cheriscope.cli.commands.sweep",
    REPRODUCE: "cheriscope.cli.commands.reproduce",
    BUNDLE: "cheriscope.cli.bundles",
}
"""By kind of run: a module that has `report(folder, as_json)`."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN_DIR", help="what a run left")
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")


def run(args: argparse.Namespace) -> int:
    kind = read_manifest(args.folder).kind
    if kind not in REPORTERS:
        raise unknown_name(f"kind of run in {args.folder}:", kind, REPORTERS)
    importlib.import_module(REPORTERS[kind]).report(args.folder, args.json)
    return 0
