"""Runs `cheriscope fold`, and takes its output apart without the product's help."""

import json
from dataclasses import dataclass

from support.commands import cheriscope


@dataclass
class Folded:
    stacks: dict
    header: dict
    warnings: str


def sum_lines(text):
    stacks = {}
    for line in text.split("\n"):
        if line and not line.startswith("#"):
            stack, count = line.rsplit(" ", 1)
            stacks[stack] = stacks.get(stack, 0) + json.loads(count)
    return stacks


def fold(recording, *flags, env=None):
    """`recording` is a path, or else the content for standard input."""
    is_content = isinstance(recording, str | bytes)
    stdin = recording if is_content else None
    result = cheriscope("fold", "-" if is_content else recording, *flags, stdin=stdin, env=env)
    first = result.stdout.partition("\n")[0]
    header = json.loads(first[len("# cheriscope ") : -2]) if first.startswith("#") else {}
    return Folded(sum_lines(result.stdout), header, result.stderr)


def clean_fold(recording, *flags):
    """The stacks of a recording that must draw no warning."""
    folded = fold(recording, *flags)
    assert folded.warnings == ""
    return folded.stacks


def refusal(recording, *flags, env=None):
    """The one line with which a recording is refused."""
    is_content = isinstance(recording, str | bytes)
    stdin = recording if is_content else None
    result = cheriscope(
        "fold", "-" if is_content else recording, *flags, stdin=stdin, status=2, env=env
    )
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    return result.stderr
