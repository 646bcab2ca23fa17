"""Warns of flags that have nothing to act on, where the result is right all the same."""

import argparse
from collections.abc import Callable

from cheriscope.messages import warn


def flags_of(add_arguments: Callable[[argparse.ArgumentParser], None]) -> set[str]:
    """The names of the arguments that a function adds."""
    parser = argparse.ArgumentParser()
    add_arguments(parser)
    return set(vars(parser.parse_args([])))


def warn_idle(args: argparse.Namespace, names: set[str], when: str) -> None:
    for name in sorted(names & args.given):
        warn(f"--{name.replace('_', '-')} has no effect {when}")
