"""The flags that choose the program, and build the user's own tree, patches and C modules."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from cheriscope.errors import InputError
from cheriscope.model.project import Project
from cheriscope.model.source import Source, SourceRequest
from cheriscope.programs import prepared

if TYPE_CHECKING:
    from cheriscope.programs.c.description import DescribedProgram

NAMES = ("source", "patch", "c_modules", "program")
_ONLY_FOR_MICROPYTHON = ("stage", "stages", "size", "heap_size", "python_frames", "no_stock")


def add_program(parser: argparse.ArgumentParser) -> None:
    text = "a C program in MicroPython's place: one of `cheriscope list programs`, or your own"
    parser.add_argument("--program", metavar="NAME|FILE.toml", help=text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("your own changes").add_argument
    add(
        "--source",
        type=Path,
        metavar="DIR",
        help="a tree of the source, with any uncommitted edits",
    )
    text = "apply this on top of the source (repeatable)"
    add("--patch", type=Path, action="append", default=[], metavar="FILE", help=text)
    add("--c-modules", type=Path, metavar="DIR", help="a user C module, or a folder of them")


def described(args: argparse.Namespace) -> "DescribedProgram | None":
    """The C program that --program or a list of C files names. Its source is copied once."""
    if "described_program" not in args:
        args.described_program = _described(args) if "program" in args else None
    program: DescribedProgram | None = args.described_program
    return program


def _described(args: argparse.Namespace) -> "DescribedProgram | None":
    names = vars(args).get("benchmarks", [])
    files = [name for name in names if name.endswith(".c")]
    if not (args.program or files):
        return None
    from cheriscope.programs.c import description

    for name in args.given.intersection(_ONLY_FOR_MICROPYTHON):
        raise InputError(f"--{name.replace('_', '-')} is for MicroPython, and not for a C program")
    if args.program:
        return description.from_description(args.program)
    for name in set(names) - set(files):
        raise InputError(f"{name}: is not a C file; the program's own arguments go after `--`")
    return description.from_files(files)


def project(args: argparse.Namespace) -> Project | None:
    program = described(args)
    return program.project if program else None


def requested(args: argparse.Namespace) -> SourceRequest:
    return SourceRequest(args.source, tuple(args.patch), args.c_modules)


def chosen(args: argparse.Namespace) -> Source | None:
    """Copy the changes into the cache, once for the whole command."""
    if "prepared_source" not in args:
        args.prepared_source = prepared(requested(args), project(args))
    source: Source | None = args.prepared_source
    return source


def selection(args: argparse.Namespace) -> dict[str, str]:
    """For a default folder's name. Empty without these flags, so that older names stay."""
    return {name: str(getattr(args, name)) for name in NAMES if getattr(args, name, None)}
