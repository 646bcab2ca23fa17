"""The flags that choose one build of the interpreter, or of a C program."""

import argparse
from dataclasses import replace

from cheriscope.building.compilers import host_compiler
from cheriscope.building.program import Build
from cheriscope.cli import source_flags
from cheriscope.model.configuration import Configuration
from cheriscope.model.modes import DEFAULT_STAGE, MODES, STAGES
from cheriscope.programs import find_program


def add_build_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mode", default="purecap", help=f"{', '.join(MODES)} (default: purecap)")
    parser.add_argument(
        "--stage", default=DEFAULT_STAGE.name, help=f"{', '.join(STAGES)} (default: %(default)s)"
    )
    parser.add_argument(
        "-D",
        "--define",
        action="append",
        default=[],
        metavar="MACRO=VALUE",
        help="override a tunable or another macro",
    )
    source_flags.add_program(parser)
    source_flags.add_arguments(parser)


def chosen_build(args: argparse.Namespace) -> Build:
    pairs = (text.partition("=") for text in args.define)
    defines = {name: value if equals else "1" for name, equals, value in pairs}
    named = Configuration.named(args.mode, args.stage, project=source_flags.project(args))
    wanted = replace(named, defines=defines, source=source_flags.chosen(args))
    return find_program(wanted.project).build(wanted, host_compiler(wanted))
