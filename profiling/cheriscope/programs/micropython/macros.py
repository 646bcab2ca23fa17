"""The macros that the interpreter's source uses, so that a mistyped one is refused."""

import difflib
import re
from collections.abc import Collection
from pathlib import Path

from cheriscope.building.cache import files_under
from cheriscope.errors import InputError

_FOLDERS = ("py", "extmod", "lib", "shared", "ports/unix", "c_modules")
_COMMENT_OR_STRING = re.compile(rb'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_WORD = re.compile(rb"\b[A-Z_]\w*")


def require_used(names: Collection[str], source: Path) -> None:
    """Raise InputError for the first name that is not a word of the C source."""
    names = [name for name in names if not name.startswith("_")]  # Those are the C library's.
    if not names:
        return
    words = set()
    for folder in _FOLDERS:
        for file in files_under(source / folder):
            if file.suffix in (".c", ".h"):
                words.update(_WORD.findall(_COMMENT_OR_STRING.sub(b" ", file.read_bytes())))
    for name in names:
        if name.encode() not in words:
            macros = [word.decode() for word in words if word.isupper()]
            near = difflib.get_close_matches(name.upper(), macros, n=2, cutoff=0.75)
            hint = f"; did you mean {' or '.join(near)}?" if near else ""
            raise InputError(f"MicroPython's source does not use the macro {name}{hint}")
