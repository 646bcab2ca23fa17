"""The macros that a program's source uses, so that a mistyped one is refused."""

import difflib
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from cheriscope.building.cache import files_under
from cheriscope.diagnosis.constants import without_comments
from cheriscope.errors import InputError

_WORD = re.compile(rb"\b[A-Za-z_]\w*")
_DEFINITION = re.compile(r"[A-Za-z_]\w*=[\w.+-]+", re.ASCII)


def require_used(names: Collection[str], folders: Iterable[Path], program: str) -> None:
    """Raise InputError for the first name that is not a word of the C source in these folders."""
    names = [name for name in names if not name.startswith("_")]  # Those are the C library's.
    if not names:
        return
    words = set()
    for file in (file for folder in folders for file in files_under(folder)):
        if file.suffix in (".c", ".h", ".in"):
            words.update(_WORD.findall(without_comments(file.read_bytes())))
    for name in names:
        if name.encode() not in words:
            macros = [word.decode() for word in words if word.isupper()]
            near = difflib.get_close_matches(name.upper(), macros, n=2, cutoff=0.75)
            hint = f"; did you mean {' or '.join(near)}?" if near else ""
            raise InputError(f"{program}'s source does not use the macro {name}{hint}")


def define_flags(settings: Mapping[str, object]) -> tuple[str, ...]:
    definitions = [f"{name}={value}" for name, value in settings.items()]
    for definition in definitions:
        if not _DEFINITION.fullmatch(definition):
            raise InputError(f"{definition!r} is not of the form MACRO=NUMBER")
    return tuple(f"-D{definition}" for definition in definitions)
