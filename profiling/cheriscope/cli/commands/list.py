"""List the benchmarks, modes or stages.

A group's name can stand for its benchmarks in `cheriscope bench`.
"""

import argparse
import json

from cheriscope.model.modes import MODES, STAGES
from cheriscope.programs.micropython.catalogue import catalogue
from cheriscope.render.tables import Column, Table, to_records, to_terminal


def _benchmarks() -> Table:
    return Table(
        [Column("benchmark"), Column("groups"), Column("summary")],
        [
            [entry.name, " ".join(group for group in entry.groups if group != "all"), entry.summary]
            for entry in catalogue().values()
        ],
    )


def _modes() -> Table:
    return Table(
        [Column("mode"), Column("targets"), Column("summary")],
        [
            [
                mode.name,
                "board" if mode.refused_on_host else "host" if mode.refused_on_board else "both",
                mode.summary,
            ]
            for mode in MODES.values()
        ],
    )


def _stages() -> Table:
    return Table(
        [Column("stage"), Column("summary")],
        [[stage.name, stage.summary] for stage in STAGES.values()],
    )


_LISTS = {"benchmarks": _benchmarks, "modes": _modes, "stages": _stages}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("what", nargs="?", choices=_LISTS, default="benchmarks")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    table = _LISTS[args.what]()
    print(json.dumps(to_records(table), indent=2) if args.json else to_terminal(table).rstrip())
    return 0
