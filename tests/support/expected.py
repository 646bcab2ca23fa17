"""Compares a command's whole output with a stored text."""

import re

from support.commands import CHECKOUT

EXPECTED = CHECKOUT / "tests/release/expected"


def assert_as_stored(name, text):
    assert text == (EXPECTED / f"{name}.txt").read_text()


def without_figures(text):
    """For output whose figures move: each number becomes #, and columns lose their widths."""
    return re.sub(r"([ -])\1+", r"\1", re.sub(r"\d[\d,.]*", "#", text))
