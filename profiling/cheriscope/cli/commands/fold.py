"""Turn any recording into folded stacks.

Reads hwpmc logs (pmcstat -O), pmcstat's -G graphs and -R dumps, `perf script` text, callgrind
files and folded stacks, compressed or not. Each line of the result is a stack, root first, and
its cost. Samples that are unresolved, dropped or cut off are reported on standard error.
"""

import argparse
import sys
from pathlib import Path

from cheriscope.cli import reading
from cheriscope.files import write_atomically
from cheriscope.formats.folded import format_folded, format_two_column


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


def run(args: argparse.Namespace) -> int:
    columns = reading.read_columns(args.file, args, args.columns)
    text = format_two_column(*columns) if len(columns) == 2 else format_folded(columns[0])
    if args.no_header and text.startswith("#"):
        text = text.partition("\n")[2]
    if args.output is None:
        sys.stdout.write(text)
    else:
        write_atomically(args.output, text)
    return 0
