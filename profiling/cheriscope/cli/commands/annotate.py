"""Show a function's cost by address, beside its disassembly and source lines.

Marks the hot loop, and in Morello purecap code the sites that `codegen` finds. FUNCTION may also
be an opcode handler, such as LOAD_ATTR. The input is a profile's run folder, or any recording that
has addresses together with --executable.
"""

import argparse
import json
from pathlib import Path

from cheriscope.cli import idle_flags, outputs, reading
from cheriscope.errors import InputError
from cheriscope.messages import note, warn
from cheriscope.render import charts, tables
from cheriscope.reports.annotate import Subject, annotate, in_recording, in_run, latest_run

_RUNS = Path("flamegraphs")
_CHART_SUFFIXES = (".svg", ".pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument
    flag("function", metavar="FUNCTION", help="a C function, or an opcode handler")
    flag(
        "input",
        metavar="RUN_DIR|RECORDING",
        nargs="?",
        help=f"what to read (default: the latest profile in {_RUNS}/)",
    )
    flag("--mode", help="which of a run's modes (default: the first after the baseline)")
    flag("--source", metavar="DIR", type=Path, help="look for the source files under DIR")
    flag("--all", action="store_true", help="also list the instructions that have no cost")
    flag("--json", action="store_true", help="print JSON")
    flag("-o", "--output", metavar="OUT.svg", type=Path, help="draw the histogram, as SVG or PDF")
    reading.add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.source and not args.source.is_dir():
        raise InputError(f"--source {args.source}: no such folder")
    if args.output and args.output.suffix.lower() not in _CHART_SUFFIXES:
        raise InputError(f"-o {args.output}: the name must end in {' or '.join(_CHART_SUFFIXES)}")
    outputs.check_outputs(args, [args.output], args.input)
    subject = _subject(args)
    listing, shown = annotate(subject, args.function, whole=args.all)
    if args.output:
        suffix = args.output.suffix.lower().removeprefix(".")
        outputs.write_output(args.output, charts.draw(listing.histogram(), [suffix])[suffix])
    if args.json:
        record = {"mode": subject.mode, **listing.summary(), "instructions": listing.records(shown)}
        print(json.dumps(record, indent=2))
    else:
        print(tables.wrap(listing.headline()), end="\n\n")
        shown_tables = filter(None, [listing.table(shown), listing.unmarked_table()])
        print("\n".join(map(tables.to_terminal, shown_tables)), end="")
    return 0


def _subject(args: argparse.Namespace) -> Subject:
    if args.input is None:
        args.input = str(latest_run(_RUNS))
        note(f"Reading {args.input}")
    if Path(args.input).is_dir():
        for name in sorted(args.given & idle_flags.flags_of(reading.add_reading_arguments)):
            raise InputError(f"--{name.replace('_', '-')} is for a recording, not a run folder")
        subject = in_run(Path(args.input), args.mode, args.source)
        for warning in subject.profile.warnings:
            warn(warning)
        return subject
    if args.input != outputs.STANDARD_STREAM and not Path(args.input).exists():
        raise InputError(f"{args.input}: no such file or folder")
    if args.mode:
        raise InputError(f"--mode is for a run folder, and {args.input} is a recording")
    if args.executable is None:
        raise InputError(f"{args.input}: name the ELF file that it recorded, with --executable")
    profile = reading.read_profile(args.input, args)
    return in_recording(args.input, profile, args.executable, args.source)
