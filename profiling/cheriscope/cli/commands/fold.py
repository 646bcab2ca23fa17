"""Turn any recording into folded stacks, or into another viewer's format.

Reads hwpmc logs (pmcstat -O), pmcstat's -G graphs and -R dumps, `perf script` text, DTrace's and
bpftrace's stacks, callgrind files and folded stacks, compressed or not. Each line of the result is
a stack, root first, and its cost.
Samples that are unresolved, dropped or cut off are reported on standard error.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from cheriscope.analysis.rounding import in_whole_numbers
from cheriscope.cli import outputs, reading
from cheriscope.cli.idle_flags import warn_idle
from cheriscope.errors import InputError
from cheriscope.formats.exports import NEED_WHOLE_NUMBERS, WRITERS
from cheriscope.formats.folded import format_folded, format_two_column
from cheriscope.messages import warn
from cheriscope.model.profile import Profile

_FOLDED = "folded"
_STACKS_AT_A_TIME = 256


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the recording, or - for standard input")
    parser.add_argument("-o", "--output", metavar="OUT", type=Path, help="instead of stdout")
    parser.add_argument(
        "--no-header", action="store_true", help="leave out the line that says what was counted"
    )
    parser.add_argument(
        "--columns", type=int, choices=(1, 2), help="counts on each line of folded input"
    )
    parser.add_argument(
        "--output-format", choices=(_FOLDED, *WRITERS), default=_FOLDED, help="(default: folded)"
    )
    parser.add_argument(
        "--whole-numbers", action="store_true", help="round fractions, which some tools cannot read"
    )
    reading.add_reading_arguments(parser)


def _pieces(columns: list[Profile], *, header: bool) -> Iterator[str]:
    """The text, a little at a time: held whole, it would take more memory than the reading did."""
    if len(columns) == 2:
        text = format_two_column(*columns)
        yield text if header else text.partition("\n")[2]
        return
    rows = sorted(columns[0].stacks.items())
    for start in range(0, len(rows) or 1, _STACKS_AT_A_TIME):
        piece = replace(columns[0], stacks=dict(rows[start : start + _STACKS_AT_A_TIME]))
        yield format_folded(piece, header=header and not start)


def run(args: argparse.Namespace) -> int:
    outputs.check_outputs(args, [args.output], args.file)
    if args.output_format == "pprof" and args.output is None and sys.stdout.isatty():
        raise InputError("pprof's format is binary: name a file with -o, or redirect the output")
    columns = reading.read_columns(args.file, args, args.columns)
    if args.whole_numbers or args.output_format in NEED_WHOLE_NUMBERS:
        columns, scale = in_whole_numbers(columns)
        if scale > 1:
            warn(f"{args.file}: every count is multiplied by {scale:,}, to keep its fraction")
    if args.output_format != _FOLDED:
        warn_idle(args, {"no_header"}, f"on the {args.output_format} format")
        content = WRITERS[args.output_format](columns)
        outputs.write_output(args.output or outputs.STANDARD_STREAM, content)
        return 0
    pieces = _pieces(columns, header=not args.no_header)
    if args.output is None:
        sys.stdout.writelines(pieces)
    else:
        outputs.write_output(args.output, "".join(pieces))
    return 0
