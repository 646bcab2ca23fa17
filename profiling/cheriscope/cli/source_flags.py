"""The flags that build the user's own tree, patches and C modules."""

import argparse
from pathlib import Path

from cheriscope.model.source import Source, SourceRequest
from cheriscope.programs import prepared

NAMES = ("source", "patch", "c_modules")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("your own changes").add_argument
    add("--source", type=Path, metavar="DIR", help="a MicroPython tree, with any uncommitted edits")
    text = "apply this on top of the series (repeatable)"
    add("--patch", type=Path, action="append", default=[], metavar="FILE", help=text)
    add("--c-modules", type=Path, metavar="DIR", help="a user C module, or a folder of them")


def requested(args: argparse.Namespace) -> SourceRequest:
    return SourceRequest(args.source, tuple(args.patch), args.c_modules)


def chosen(args: argparse.Namespace) -> Source | None:
    """Copy the changes into the cache, once for the whole command."""
    if "prepared_source" not in args:
        args.prepared_source = prepared(requested(args))
    source: Source | None = args.prepared_source
    return source


def selection(args: argparse.Namespace) -> dict[str, str]:
    """For a default folder's name. Empty without these flags, so that older names stay."""
    return {name: str(getattr(args, name)) for name in NAMES if getattr(args, name)}
