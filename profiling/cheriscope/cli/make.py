"""Turns the Makefile's variables into a command line, so that no shell ever interprets them."""

import os
import re
import shlex
import sys
from pathlib import Path

from cheriscope.cli import main
from cheriscope.errors import InputError, unknown_name
from cheriscope.messages import note

_PREFIX = "CHERISCOPE_MAKE_"
_FLAGS = ("MODE", "MODES", "STAGE", "STAGES", "TARGET", "SAMPLER", "SIZE", "RUNS", "OUT")
_CHANGES = ("PROGRAM", "SOURCE", "PATCH", "C_MODULES", "AGAINST")
"""Used only when typed: other software leaves such names in the environment."""
_NAMES = ("BENCH", "ARGS", "FLAGS", "VARY", *_FLAGS, *_CHANGES)
# make exports what it is given, and cheriscope or its tools read these from their environment.
_ENVIRONMENT = re.compile(
    r"PYTHON\w*|CHERI\w+|MICROPYTHON_SRC|\w*PATH|HOME|TMPDIR|SHELL|LANG|(LC|XDG|PIP|SSH)_\w+"
    r"|(?i:\w+_proxy)"
)


def _words(name: str, text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise InputError(f"{name}={text}: {str(error).lower()}") from error


def _refuse_unused(command: str, typed: list[str]) -> None:
    """Refuse a variable on make's own command line that nothing would read."""
    known = [name for name in _NAMES if command == "sweep" or name not in ("MODE", "VARY")]
    for name in typed:
        if name not in known and not _ENVIRONMENT.fullmatch(name):
            raise unknown_name(f"variable for `make {command}`:", name, known)


def _command_line(command: str, variables: dict[str, str]) -> list[str]:
    typed = os.getenv(_PREFIX + "TYPED", "").split()
    _refuse_unused(command, typed)
    if command == "bench" and variables["STAGE"]:
        variables["STAGES"] = variables["STAGES"] or variables["STAGE"]
        variables["STAGE"] = ""
    if command != "sweep":
        variables["MODE"] = variables["VARY"] = ""  # Other software leaves MODE in the environment.
    bench = variables["BENCH"]
    if command == "profile" and not bench.endswith(".c"):
        words = [bench] if bench else [] if "PROGRAM" in typed else ["pystone"]
    else:
        words = [bench] if bench and Path(bench).exists() else _words("BENCH", bench)
    words += [f"--{name.lower()}={variables[name]}" for name in _FLAGS if variables[name]]
    for name in (name for name in _CHANGES if variables[name] and name in typed):
        words.append(f"--{name.lower().replace('_', '-')}={variables[name]}")
    words += [f"--vary={each}" for each in _words("VARY", variables["VARY"])]
    words += _words("FLAGS", variables["FLAGS"])
    if variables["ARGS"]:
        words += ["--", *_words("ARGS", variables["ARGS"])]
    return [command, *words]


if __name__ == "__main__":
    try:
        sys.argv[1:] = _command_line(sys.argv[1], {n: os.getenv(_PREFIX + n, "") for n in _NAMES})
    except InputError as failure:
        note(f"cheriscope: {failure}")
        sys.exit(failure.exit_status)
    sys.exit(main())
