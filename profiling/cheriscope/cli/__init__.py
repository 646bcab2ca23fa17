"""The command line: finds the subcommand, and turns failures into one line and an exit status."""

import argparse
import importlib
import io
import os
import signal
import sys
from pathlib import Path
from types import FrameType, ModuleType
from typing import NoReturn

from cheriscope._version import __version__
from cheriscope.errors import CheriscopeError, InputError, unknown_name
from cheriscope.messages import note

_SIGNAL_STATUS_BASE = 128


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def _command_names() -> list[str]:
    return sorted(path.stem for path in (Path(__file__).parent / "commands").glob("[a-z]*.py"))


def _load(name: str) -> ModuleType:
    if name not in _command_names():
        raise unknown_name("command", name, _command_names())
    return importlib.import_module(f"{__name__}.commands.{name}")


def _overview() -> str:
    rows = [f"  {name:<11}{str(_load(name).__doc__).splitlines()[0]}" for name in _command_names()]
    usage = "usage: cheriscope COMMAND [ARGUMENTS]"
    return "\n".join([usage, "", *rows, "", "`cheriscope COMMAND --help` describes each."])


def _dispatch(words: list[str]) -> int:
    if not words or words[0] in ("-h", "--help", "help"):
        print(_overview())
        return 0
    if words[0] == "--version":
        print(f"cheriscope {__version__}")
        return 0
    name, *own = words
    command = _load(name)
    if getattr(command, "TAKES_RAW_ARGUMENTS", False):
        return int(command.run(argparse.Namespace(passed_on=own)))
    passed_on: list[str] = []
    if getattr(command, "PASSES_ARGUMENTS_ON", False) and "--" in own:
        split = own.index("--")
        own, passed_on = own[:split], own[split + 1 :]
    parser = _Parser(
        prog=f"cheriscope {name}",
        description=command.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # An abbreviation would stop working when a flag is added.
    )
    command.add_arguments(parser)
    return int(command.run(parser.parse_args(own, argparse.Namespace(passed_on=passed_on))))


def _interrupt(_signal: int, _frame: FrameType | None) -> NoReturn:
    raise KeyboardInterrupt


def main() -> int:
    signal.signal(signal.SIGTERM, _interrupt)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Symbol names need not be UTF-8, and must come out as they went in.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        status = _dispatch(sys.argv[1:])
        sys.stdout.flush()
    except CheriscopeError as error:
        note(f"cheriscope: {error}")
        return error.exit_status
    except KeyboardInterrupt:
        note("cheriscope: interrupted")
        return _SIGNAL_STATUS_BASE + signal.SIGINT
    except BrokenPipeError:
        # Python flushes stdout again at exit, which would complain a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _SIGNAL_STATUS_BASE + signal.SIGPIPE
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        note(f"cheriscope: {place}{error.strerror or error}")
        return 1
    return status
