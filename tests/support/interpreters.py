"""The interpreters under test."""

import functools
import tempfile
import textwrap
from pathlib import Path

from cheriscope.programs.micropython.outcome import read_outcome
from support.c_programs import execute
from support.commands import cheriscope


@functools.cache
def interpreter(mode, stage="tuned"):
    built = cheriscope("build", "--mode", mode, "--stage", stage)
    return Path(built.stdout.splitlines()[-1])


@functools.cache
def on_lwip(mode, stack, *flags):
    built = cheriscope("build", "--mode", mode, "-D", f"LWIP={stack}", *flags)
    return Path(built.stdout.splitlines()[-1])


def run_python(mode, script, stage="tuned", options=()):
    return execute(interpreter(mode, stage), *options, "-c", textwrap.dedent(script))


def printed(mode, script, stage="tuned", options=()):
    result = run_python(mode, script, stage, options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


def outcome_of(workload, output):
    """The workload's outcome, had it printed these bytes."""
    with tempfile.NamedTemporaryFile(buffering=0) as stdout:
        stdout.write(output)
        return read_outcome(workload, Path(stdout.name))
