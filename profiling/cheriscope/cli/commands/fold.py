"""Turn any recording into folded stacks.

Reads hwpmc logs (pmcstat -O), pmcstat's -G graphs and -R dumps, `perf script` text, callgrind
files and folded stacks, compressed or not. Each line of the result is a stack, root first, and
its cost. Samples that are unresolved, dropped or cut off are reported on standard error.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from cheriscope.cli import outputs, reading
from cheriscope.formats.folded import format_folded, format_two_column
from cheriscope.model.profile import Profile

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
    columns = reading.read_columns(args.file, args, args.columns)
    pieces = _pieces(columns, header=not args.no_header)
    if args.output is None:
        sys.stdout.writelines(pieces)
    else:
        outputs.write_output(args.output, "".join(pieces))
    return 0
