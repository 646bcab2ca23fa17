"""The flags that choose one build of the interpreter."""

import argparse

from cheriscope.model.modes import DEFAULT_STAGE, MODES, STAGES, find_mode, find_stage
from cheriscope.programs.micropython.interpreter import Build, build_interpreter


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
        help="override a tunable or another of MicroPython's settings",
    )


def chosen_build(args: argparse.Namespace) -> Build:
    pairs = (text.partition("=") for text in args.define)
    defines = {name: value if equals else "1" for name, equals, value in pairs}
    return build_interpreter(find_mode(args.mode), find_stage(args.stage), defines=defines)
