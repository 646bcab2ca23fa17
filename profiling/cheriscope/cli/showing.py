"""Prints a Report in the form that the flags ask for."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from cheriscope.errors import RunError
from cheriscope.messages import note, warn

if TYPE_CHECKING:
    from cheriscope.render.report import Report

_FORMS = {
    "verbose": "every part of the report, not only its verdict",
    "markdown": "Markdown",
    "csv": "CSV",
    "json": "JSON",
}


def add_form_arguments(parser: argparse.ArgumentParser, *forms: str) -> None:
    """Add a flag for each of these forms, or else for all. They set `args.form`."""
    group = parser.add_mutually_exclusive_group()
    for form in forms or _FORMS:
        text = f"print {_FORMS[form]}"
        group.add_argument(f"--{form}", dest="form", action="store_const", const=form, help=text)
    parser.set_defaults(form="terminal")


def show(report: "Report", form: str, folder: Path | None = None) -> None:
    """Print the report and its warnings, and say where its page is if `folder` has it."""
    from cheriscope.render.report import PAGE

    print(report.text(form), end="", flush=True)
    for warning in report.warnings:
        warn(warning)
    if folder:
        note(f"The whole report: {folder / PAGE}")


def show_measured(report: "Report", form: str, folder: Path | None = None) -> int:
    """The same for a command that has just measured, which fails if one of its runs did."""
    show(report, form, folder)
    if failures := report.failures:
        more = f" (and {len(failures) - 1} more)" if failures[1:] else ""
        raise RunError(f"{f'{folder}: ' if folder else ''}{failures[0]}{more}")
    return 0
