"""Draw a run folder's tables and pictures again, from its raw recordings.

This needs no compiler, no build and no board, so the folder may have come from another machine.
"""

import argparse
from pathlib import Path

from cheriscope.cli import showing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN_DIR", help="what a run left")
    showing.add_form_arguments(parser, "verbose", "json")


def run(args: argparse.Namespace) -> int:
    from cheriscope.model.bundle import BundlePlan
    from cheriscope.reports.stored import write_report
    from cheriscope.runs.folder import kind_of

    if kind_of(args.folder) == BundlePlan.KIND:
        from cheriscope.measuring.bundle import PROFILE_FOLDER, unpack

        showing.show(unpack(args.folder, write_report), args.form, args.folder / PROFILE_FOLDER)
    else:
        showing.show(write_report(args.folder), args.form, args.folder)
    return 0
