"""Starts a build from a finished one, so that make compiles only what an edit touches."""

import os
import shutil
from pathlib import Path

from cheriscope.programs.changes import changed_names
from cheriscope.programs.micropython.user_source import contents

_PORT = "ports/unix"


def continue_from(finished: Path, built_from: Path, source: Path, tree: Path) -> bool:
    """Fill `tree` with a copy of the `finished` one, brought up to `source`. False if unsafe.

    MicroPython's make does not follow every effect of a header or a makefile, so only changes to
    C files that are in both trees qualify.
    """
    before, after = contents(built_from), contents(source)
    changed = changed_names(before, after)
    if not all(name.endswith(".c") and name in before and name in after for name in changed):
        return False
    shutil.copytree(finished, tree, symlinks=True)
    for name in changed:
        shutil.copyfile(source / name, tree / name)
        # What was gathered from this file would stay, if it now had nothing of that kind.
        gathered = os.path.relpath(name, _PORT).replace("/", "__").replace("..", "@@")
        for stale in (tree / _PORT).glob(f"build/genhdr/*/{gathered}.*"):
            stale.unlink()
    return True
