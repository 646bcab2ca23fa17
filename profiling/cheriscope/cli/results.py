"""The arguments and the output that `bench` and `compare` share."""

import argparse
import re
from typing import TYPE_CHECKING

from cheriscope.messages import warn

if TYPE_CHECKING:
    from cheriscope.workflows.comparison_report import Report


def add_format_arguments(parser: argparse.ArgumentParser) -> None:
    forms = parser.add_mutually_exclusive_group()
    for form, name in (("markdown", "Markdown"), ("csv", "CSV"), ("json", "JSON")):
        forms.add_argument(
            f"--{form}", dest="form", action="store_const", const=form, help=f"print {name}"
        )
    parser.set_defaults(form="terminal")


def whole_number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def show(report: "Report", form: str) -> None:
    print(report.text(form), end="", flush=True)
    for warning in report.warnings:
        warn(warning)
