"""Finds the numeric macros in a piece of C that may assume a pointer's size."""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from cheriscope.diagnosis.source_lines import SourceLine

_COMMENT_OR_STRING = re.compile(rb'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_DEFINITION = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)((?:\\\r?\n|[^\n])*)", re.MULTILINE)
_WORD = re.compile(r"\b[A-Za-z_]\w*")
_COMPARISON = re.compile(r"(?<![<>-])[<>](?![<>])")
_SUFFIX = re.compile(r"(?<=[\da-fA-F])[uUlL]+\b")
_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Mult: operator.mul,
    ast.LShift: lambda number, places: number << min(places, 64),
}
_SMALLEST_SIZE = 16
"""A smaller number is a flag or a count, since not even one pointer fits in that many bytes."""
_DEEPEST_MACRO = 3


@dataclass(frozen=True)
class Suspect:
    macro: str
    value: int
    defined: SourceLine
    used: SourceLine
    with_sizeof: bool
    """Whether it is used beside sizeof. If not, it is only compared with something."""


def without_comments(source: bytes) -> bytes:
    """Also without strings, and with every line in its place."""
    return _COMMENT_OR_STRING.sub(lambda found: b" " + b"\n" * found[0].count(b"\n"), source)


def _number(node: ast.expr) -> int:
    if isinstance(node, ast.Constant) and isinstance(node.value, int):
        return node.value
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        return _OPERATORS[type(node.op)](_number(node.left), _number(node.right))
    raise ValueError


def _value_of(body: str) -> int | None:
    try:
        return _number(ast.parse(_SUFFIX.sub("", body.strip()), mode="eval").body)
    except (SyntaxError, ValueError, RecursionError):
        return None


class Macros:
    """A program's macros, from the text of its source."""

    def __init__(self, files: Iterable[tuple[str, bytes]]) -> None:
        self._lines: dict[str, list[str]] = {}
        self._definitions: dict[str, tuple[SourceLine, str]] = {}
        for path, content in files:
            text = without_comments(content).decode(errors="replace")
            self._lines[path] = text.split("\n")
            line, position = 1, 0
            for found in _DEFINITION.finditer(text):
                line, position = line + text.count("\n", position, found.start()), found.start()
                self._definitions.setdefault(found[1], (SourceLine(path, line), found[2]))

    def suspects(self, lines: Iterable[SourceLine]) -> Iterator[Suspect]:
        """Those that these lines use, directly or through other macros."""
        for line in lines:
            for text in self._lines.get(line.path, [])[line.number - 1 : line.number]:
                if not text.lstrip().startswith("#"):
                    yield from self._used_in(text, line, _DEEPEST_MACRO)

    def _used_in(self, text: str, line: SourceLine, depth: int) -> Iterator[Suspect]:
        for name in dict.fromkeys(_WORD.findall(text)):
            if name not in self._definitions:
                continue
            defined, body = self._definitions[name]
            value = None if body.startswith("(") else _value_of(body)
            if value is None and depth:
                yield from self._used_in(body, line, depth - 1)
            elif (
                value and value >= _SMALLEST_SIZE and ("sizeof" in text or _COMPARISON.search(text))
            ):
                yield Suspect(name, value, defined, line, "sizeof" in text)
