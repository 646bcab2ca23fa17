"""Run a script under the interpreter, building it first if need be.

cheriscope run --mode M [--stage S] -- SCRIPT.py [ARGS]

Whatever follows `--` goes to the interpreter. With nothing, it starts its REPL.
"""

import argparse
import os
from pathlib import Path

from cheriscope.cli.build_options import add_build_options, chosen_build
from cheriscope.cli.hand_over import hand_over
from cheriscope.programs.micropython.scripts import require_utf8

PASSES_ARGUMENTS_ON = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_build_options(parser)
    parser.add_argument("script", nargs="*", help="the script and its arguments")


def run(args: argparse.Namespace) -> int:
    arguments = [*args.script, *args.passed_on]
    script = next((Path(word) for word in arguments if word.endswith(".py")), None)
    if script and not args.program and os.path.isfile(script):  # noqa: PTH113 (Path.is_file fails on a long word.)
        require_utf8(script)
    hand_over(chosen_build(args).path, arguments)
