"""List the benchmarks, modes, stages or built-in C programs.

A group's name can stand for its benchmarks in `cheriscope bench`.
"""

import argparse
import json

from cheriscope.model.modes import MODES, STAGES, Mode
from cheriscope.programs.c.description import built_in, read_description
from cheriscope.programs.micropython.catalogue import catalogue
from cheriscope.render.tables import Column, Table, to_records, to_terminal

_LISTS = {
    "benchmarks": ("benchmark", "groups", "summary"),
    "modes": ("mode", "targets", "summary"),
    "stages": ("stage", "summary"),
    "programs": ("program", "workloads", "summary"),
}


def _rows(what: str) -> list[list[str]]:
    if what == "stages":
        return [[stage.name, stage.summary] for stage in STAGES.values()]
    if what == "programs":
        described = {name: read_description(path) for name, path in built_in().items()}
        return [[name, " ".join(each.workloads), each.summary] for name, each in described.items()]
    if what == "modes":
        return [[mode.name, _targets(mode), mode.summary] for mode in MODES.values()]
    return [
        [entry.name, " ".join(group for group in entry.groups if group != "all"), entry.summary]
        for entry in catalogue().values()
    ]


def _targets(mode: Mode) -> str:
    return "board" if mode.refused_on_host else "host" if mode.refused_on_board else "both"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("what", nargs="?", choices=_LISTS, default="benchmarks")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    table = Table(list(map(Column, _LISTS[args.what])), _rows(args.what))
    print(json.dumps(to_records(table), indent=2) if args.json else to_terminal(table).rstrip())
    return 0
