"""The command line: finds the subcommand, and turns failures into one line and an exit status."""

import argparse
import importlib
import signal
import sys
from pathlib import Path
from types import FrameType
from typing import NoReturn

from cheriscope._version import __version__
from cheriscope.cli.streams import prepare_streams
from cheriscope.errors import CheriscopeError, InputError, known
from cheriscope.messages import note

_SIGNAL_STATUS_BASE = 128


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def _commands() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("commands/[a-z]*.py"))}


def _overview() -> str:
    # The first line of each docstring, read as text: importing every command would be slow.
    texts = {name: path.read_text().strip('"') for name, path in _commands().items()}
    rows = [f"  {name:<11}{text.splitlines()[0]}".rstrip('"') for name, text in texts.items()]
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
    command = importlib.import_module(f"{__name__}.commands.{known('command', name, _commands())}")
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
    args = parser.parse_args(own, argparse.Namespace(passed_on=passed_on))
    args.given = {name for name, value in vars(args).items() if value != parser.get_default(name)}
    return int(command.run(args))


def _interrupt(_signal: int, _frame: FrameType | None) -> NoReturn:
    raise KeyboardInterrupt


def main() -> int:
    signal.signal(signal.SIGTERM, _interrupt)
    prepare_streams()
    try:
        try:
            return _dispatch(sys.argv[1:])
        finally:
            sys.stdout.flush()
    except CheriscopeError as error:
        note(f"cheriscope: {error}")
        return error.exit_status
    except KeyboardInterrupt:
        note("cheriscope: interrupted")
        return _SIGNAL_STATUS_BASE + signal.SIGINT
    except BrokenPipeError:
        return _SIGNAL_STATUS_BASE + signal.SIGPIPE
    except OSError as error:
        # A copy's error names its source and then its destination. A tree's has a list of them.
        place, cause = error.filename2 or error.filename, error.strerror or error
        if error.args and isinstance(error.args[0], list):
            _, place, cause = error.args[0][0]
        note(f"cheriscope: {f'{place}: ' if place else ''}{cause}")
        return 1
