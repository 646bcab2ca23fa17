"""Writes the files that the user names, without replacing an input or anyone else's file."""

import argparse
import hashlib
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cheriscope.errors import InputError
from cheriscope.files import as_bytes, tail, write_atomically

STANDARD_STREAM = "-"

_END_BYTES = 1 << 16
_OUR_FORMATS = re.compile(
    rb'\A# cheriscope \{|<svg xmlns="[^"]*" class="flame-graph '  # Stacks and graphs.
    rb"|<dc:title>cheriscope</dc:title>|/Creator \(cheriscope\)"  # Charts.
    rb'|\A\{\n  "label": .*\n  "(?:results|verdict)": '  # A comparison's files.
    rb"|\Alabel,baseline,candidate,"
    rb"|\nRatios are of \w+ means\.|<style>\n:root \{\n  color-scheme: light dark;\n  --text"
)


def check_outputs(args: argparse.Namespace, outputs: Iterable[object], *inputs: object) -> None:
    """Refuse a bad output before any work is done. `--executable` counts as an input too."""
    named = [str(each) for each in (*inputs, getattr(args, "executable", None)) if each]
    read = ["/dev/stdin" if name == STANDARD_STREAM else name for name in named]
    written: set[Path] = set()
    for name in (str(each) for each in outputs if each not in (None, STANDARD_STREAM)):
        path = Path(name)
        if not name:
            raise InputError("an output's name is empty")
        if not path.parent.is_dir():
            raise InputError(f"{name}: cannot write: there is no folder {path.parent}")
        if path.exists() and not path.is_file():
            continue  # A device or a pipe holds nothing to lose.
        if path.resolve() in written or any(_is_same_file(path, each) for each in read):
            raise InputError(f"{name}: already named as an input or an output")
        written.add(path.resolve())


def require_replaceable(*outputs: Path | str | None) -> None:
    """Refuse to replace a file that is neither empty nor one that cheriscope wrote."""
    for path in (Path(each) for each in outputs if each and each != STANDARD_STREAM):
        if path.is_file() and not _is_ours(path):
            raise InputError(f"{path}: was not written by cheriscope; move it, or name another")


def write_output(output: Path | str, content: str | bytes) -> None:
    if output == STANDARD_STREAM:
        sys.stdout.buffer.write(as_bytes(content))
    else:
        require_replaceable(output)
        write_atomically(Path(output), content)
        note_written(Path(output))


def note_written(path: Path) -> None:
    """Remember in the cache a file that has nothing in it to show that it is ours."""
    with suppress(OSError):
        if path.is_file() and not _is_ours(path):
            _receipt(path).parent.mkdir(parents=True, exist_ok=True)
            _receipt(path).touch()


def _is_same_file(path: Path, other: str) -> bool:
    return path.exists() and os.path.exists(other) and path.samefile(other)  # noqa: PTH110


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        ends = file.read(_END_BYTES) + tail(path, _END_BYTES)
    return not ends or bool(_OUR_FORMATS.search(ends)) or _receipt(path).exists()


def _receipt(path: Path) -> Path:
    from cheriscope.building.cache import cache_root

    with path.open("rb") as file:
        return cache_root() / "written" / hashlib.file_digest(file, "sha256").hexdigest()
