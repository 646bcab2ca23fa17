"""Draw a recording as a flame graph.

The result is one self-contained SVG or HTML file with zoom, search and switches.
A two-column folded file is drawn as a differential graph.
"""

import argparse
import gc
import sys

from cheriscope.cli import drawing, idle_flags, outputs, reading
from cheriscope.errors import InputError
from cheriscope.render.flame import draw_comparison, draw_profile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="any recording, or - for standard input")
    parser.add_argument("-o", "--output", metavar="OUT", help=".svg or .html (default: stdout)")
    drawing.add_drawing_arguments(parser)
    drawing.add_comparing_arguments(parser)
    reading.add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.output is None and sys.stdout.isatty():
        raise InputError("name the picture with -o OUT.svg, or redirect standard output")
    gc.disable()  # Nothing here makes cycles, and looking for them would take a tenth of the time.
    drawing.check_graph_name(args.output)
    outputs.check_outputs(args, [args.output], args.file)
    profiles = reading.read_columns(args.file, args, args.columns)
    options = drawing.flame_options(args, drawing.short_name(args.file))
    if len(profiles) > 1:
        comparison = drawing.compare(profiles, drawing.column_names(args.file), args)
        svg = draw_comparison(comparison, options)
    elif any(profiles[0].stacks.values()):
        comparing = idle_flags.flags_of(drawing.add_comparing_arguments) - {"columns"}
        idle_flags.warn_idle(args, comparing, "on a single profile")
        svg = draw_profile(profiles[0], options, unit=args.unit)
    else:
        raise InputError(f"{args.file}: holds no cost to draw")
    drawing.write_graph(args.output or outputs.STANDARD_STREAM, svg, str(options.title))
    return 0
