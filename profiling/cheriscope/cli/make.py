"""Turns the Makefile's variables into a command line, so that no shell ever interprets them."""

import os
import shlex
import sys
from pathlib import Path

from cheriscope.cli import main
from cheriscope.errors import InputError
from cheriscope.messages import note

_PREFIX = "CHERISCOPE_MAKE_"
_FLAGS = ("MODE", "MODES", "STAGE", "STAGES", "TARGET", "SAMPLER", "SIZE", "RUNS", "OUT")


def _words(name: str, text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise InputError(f"{name}={text}: {str(error).lower()}") from error


def _command_line(command: str, variables: dict[str, str]) -> list[str]:
    if command == "bench" and variables["STAGE"]:
        variables["STAGES"] = variables["STAGES"] or variables["STAGE"]
        variables["STAGE"] = ""
    if command != "sweep":
        variables["MODE"] = variables["VARY"] = ""  # Other software leaves MODE in the environment.
    bench = variables["BENCH"]
    if command == "profile":
        words = [bench or "pystone"]
    else:
        words = [bench] if bench and Path(bench).exists() else _words("BENCH", bench)
    words += [f"--{name.lower()}={variables[name]}" for name in _FLAGS if variables[name]]
    words += [f"--vary={each}" for each in _words("VARY", variables["VARY"])]
    words += _words("FLAGS", variables["FLAGS"])
    if variables["ARGS"]:
        words += ["--", *_words("ARGS", variables["ARGS"])]
    return [command, *words]


if __name__ == "__main__":
    names = ("BENCH", "ARGS", "FLAGS", "VARY", *_FLAGS)
    try:
        sys.argv[1:] = _command_line(sys.argv[1], {n: os.getenv(_PREFIX + n, "") for n in names})
    except InputError as failure:
        note(f"cheriscope: {failure}")
        sys.exit(failure.exit_status)
    sys.exit(main())
