"""The pages' script, which is written as ES modules, and joined here to go inside one file."""

import re
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).parent
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.]+)";\n', re.MULTILINE)
_NOT_NEEDED = re.compile(r"^export |^ */\*\*(?:(?!\*/).)*\*/\n", re.MULTILINE | re.DOTALL)


def asset(name: str) -> str:
    return (_FOLDER / name).read_text("utf-8")


@cache
def script(entry: str) -> str:
    """The module and all that it imports, in one scope. Their top-level names must differ."""
    sources: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in sources:
            text = asset(name)
            for imported in _IMPORT.findall(text):
                add(imported)
            sources[name] = _NOT_NEEDED.sub("", _IMPORT.sub("", text))

    add(entry)
    return f'(() => {{\n"use strict";\n{"".join(sources.values())}}})();\n'
