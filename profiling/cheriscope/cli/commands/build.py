"""Build the interpreter for this machine, and print its path."""

import argparse

from cheriscope.cli.build_options import add_build_options, chosen_build


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_build_options(parser)


def run(args: argparse.Namespace) -> int:
    print(chosen_build(args).path)
    return 0
