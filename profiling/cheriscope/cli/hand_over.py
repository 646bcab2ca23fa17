"""Replaces this process with another program."""

import os
import signal
from pathlib import Path
from typing import NoReturn


def hand_over(program: Path, arguments: list[str]) -> NoReturn:
    """The program gets the terminal, the signals and the exit status to itself."""
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(program, [str(program), *arguments])
