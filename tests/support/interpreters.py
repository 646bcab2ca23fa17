"""The interpreters under test."""

import functools
import textwrap
from pathlib import Path

from support.c_programs import execute
from support.commands import cheriscope


@functools.cache
def interpreter(mode, stage="tuned"):
    built = cheriscope("build", "--mode", mode, "--stage", stage)
    return Path(built.stdout.splitlines()[-1])


def run_python(mode, script, stage="tuned", options=()):
    return execute(interpreter(mode, stage), *options, "-c", textwrap.dedent(script))


def printed(mode, script, stage="tuned", options=()):
    result = run_python(mode, script, stage, options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()
