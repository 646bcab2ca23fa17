"""The flags and the output of the commands that draw a flame graph."""

import argparse
from dataclasses import replace
from pathlib import Path

from cheriscope.analysis.diff import ProfileDiff, compare_profiles
from cheriscope.cli import values
from cheriscope.cli.outputs import STANDARD_STREAM, write_output
from cheriscope.errors import InputError
from cheriscope.messages import warn
from cheriscope.model.profile import Profile
from cheriscope.render.flame import FlameOptions, as_page
from cheriscope.render.flame.layout import WIDTH_COLUMNS

_DEFAULTS = FlameOptions()
_PAGE_SUFFIXES = (".html", ".htm")
_OTHER_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".pdf", ".webp", ".svgz")


def add_drawing_arguments(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument_group("drawing").add_argument
    flag("--title", help="the heading (default: the file names)")
    flag("--subtitle", help="a line under the heading")
    flag("--unit", help="what to call the counts, such as bytes")
    flag("--leaves", action="store_true", help="merge stacks from the running function outwards")
    flag("--fold-recursion", action="store_true", help="draw vm;call;vm;call as vm;call")
    flag("--heaviest-first", action="store_true", help="order frames by cost, not by name")
    flag(
        "--min-width",
        metavar="PERCENT",
        type=values.percentage,
        default=100 * _DEFAULTS.min_share,
        help="pool narrower frames; 0 keeps every stack of a large profile (default: %(default)g)",
    )
    flag(
        "--max-depth",
        metavar="N",
        type=values.number_from(1, 10_000),
        default=_DEFAULTS.max_depth,
        help="pool deeper frames (default: %(default)s)",
    )
    flag(
        "--pixels",
        metavar="N",
        type=values.number_from(300, 20_000),
        default=_DEFAULTS.pixels,
        help="the picture's width where scripts do not run (default: %(default)s)",
    )
    flag("--theme", choices=("auto", "light", "dark"), default=_DEFAULTS.theme)


def add_comparing_arguments(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument_group("comparing two profiles").add_argument
    flag(
        "--by",
        choices=("self", "total"),
        default=_DEFAULTS.by,
        help="the cost to colour and rank by (default: %(default)s)",
    )
    flag(
        "--widths",
        choices=tuple(WIDTH_COLUMNS),
        default=_DEFAULTS.widths,
        help="what the frames' widths follow (default: %(default)s)",
    )
    flag(
        "-n",
        "--normalise",
        "--normalize",
        action="store_true",
        help="scale the first profile to the second's total, to compare shares",
    )
    for name, exact, text in (
        ("--exact", True, "the counts are exact: report every difference"),
        ("--sampled", False, "allow for sampling noise (default: what the files say, else this)"),
    ):
        flag(name, dest="exact", action="store_const", const=exact, help=text)
    flag(
        "--sample-weight",
        metavar="N",
        type=values.number_from(1, 10**18),
        help="what one sample added to the counts, if a collapser weighted them by its period",
    )
    flag(
        "--columns",
        type=int,
        choices=(1, 2),
        help="the counts on each line of a folded file, where names end in numbers",
    )
    flag("--keep-clones", action="store_true", help="keep f.isra.0 and f.cold apart from f")
    flag("--force", action="store_true", help="compare different events, or host with board")


def flame_options(args: argparse.Namespace, title: str | None = None) -> FlameOptions:
    return FlameOptions(
        title=args.title or title,
        subtitle=args.subtitle,
        leaves=args.leaves,
        fold_recursion=args.fold_recursion,
        heaviest_first=args.heaviest_first,
        widths=args.widths,
        by=args.by,
        theme=args.theme,
        min_share=args.min_width / 100,
        max_depth=args.max_depth,
        pixels=args.pixels,
    )


def compare(sides: list[Profile], names: tuple[str, str], args: argparse.Namespace) -> ProfileDiff:
    """Compare as the flags say, and print the warnings."""
    comparison = compare_profiles(
        sides[0],
        sides[1],
        names=names,
        normalise=args.normalise,
        exact=args.exact,
        sample_weight=args.sample_weight,
        match_clones=not args.keep_clones,
        force=args.force,
    )
    for warning in comparison.warnings:
        warn(warning)
    return replace(comparison, unit=args.unit) if args.unit else comparison


def short_name(file: str) -> str:
    """Without its folder, so that a picture does not depend on where it was drawn."""
    return "standard input" if file == STANDARD_STREAM else Path(file).name


def column_names(file: str) -> tuple[str, str]:
    return f"{short_name(file)} (before)", f"{short_name(file)} (after)"


def check_graph_name(output: str | None) -> None:
    if output and Path(output).suffix.lower() in _OTHER_PICTURES:
        raise InputError(f"{output}: graphs are written as .svg or .html")


def write_graph(output: str, svg: str, title: str) -> None:
    write_output(output, as_page(svg, title) if output.lower().endswith(_PAGE_SUFFIXES) else svg)
