"""The flags of every command that reads a recording."""

import argparse
from dataclasses import replace
from pathlib import Path

from cheriscope import formats
from cheriscope.errors import InputError
from cheriscope.messages import warn
from cheriscope.model.profile import Profile


def _address(text: str) -> int:
    try:
        address = int(text, 0)
    except ValueError:
        address = -1
    if not 0 <= address < 1 << 64:
        raise argparse.ArgumentTypeError(f"{text!r} is not an address such as 0x100000")
    return address


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument_group("reading a recording").add_argument
    flag("--event", help="the event to read (default: the recording's first)")
    flag(
        "--event-names",
        metavar="A,B",
        default="",
        help="name a hwpmc log's events, in the order given to pmcstat",
    )
    flag("--input-format", choices=formats.FORMATS, help="skip detection by content")
    flag("--root", metavar="DIR", type=Path, help="find the recorded ELF files under DIR")
    flag("--executable", metavar="FILE", type=Path, help="the profiled program's ELF file")
    flag(
        "--load-address",
        metavar="ADDRESS",
        type=_address,
        help="where the executable was loaded, if a hwpmc log does not say",
    )
    flag("--process", metavar="NAME|PID", help="keep only this process's samples")
    flag(
        "--process-frames",
        action=argparse.BooleanOptionalAction,
        help="start each stack with its process's name (default: perf and system-wide logs)",
    )
    flag("--inline", action="store_true", help="give inlined functions frames of their own")
    flag("--lines", action="store_true", help="add the source file and line to each frame")
    flag("--no-demangle", action="store_true", help="leave C++, Rust and Java names as they are")


def read_options(args: argparse.Namespace, *, addresses: bool = False) -> formats.ReadOptions:
    if args.root is not None and not args.root.is_dir():
        raise InputError(f"--root {args.root}: no such folder")
    if args.executable is not None and not args.executable.is_file():
        raise InputError(f"--executable {args.executable}: no such file")
    return formats.ReadOptions(
        event=args.event,
        event_names=tuple(name.strip() for name in args.event_names.split(",") if name.strip()),
        format=args.input_format,
        root=args.root,
        executable=args.executable,
        load_address=args.load_address,
        process=args.process,
        process_frames=args.process_frames,
        inline=args.inline,
        lines=args.lines,
        demangle=not args.no_demangle,
        addresses=addresses,
    )


def read_profile(path: Path | str, args: argparse.Namespace) -> Profile:
    """Read one profile with its cost by address, as the flags say, and print its warnings."""
    return _warned([formats.read_profile(path, read_options(args, addresses=True))])[0]


def read_columns(path: Path | str, args: argparse.Namespace, columns: int | None) -> list[Profile]:
    """Read one profile, or both of a two-column folded file, and print the warnings."""
    return _warned(formats.read_columns(path, replace(read_options(args), columns=columns)))


def _warned(profiles: list[Profile]) -> list[Profile]:
    for warning in dict.fromkeys(w for profile in profiles for w in profile.warnings):
        warn(warning)
    return profiles
