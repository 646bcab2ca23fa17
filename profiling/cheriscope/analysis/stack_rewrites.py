"""Rewrites of one stack at a time. None of them changes which function is charged the cost."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import compress, count
from operator import ne

from cheriscope.model.profile import SEPARATOR

LONGEST_CYCLE = 32

_SUFFIX = (
    r"\.(?:(?:isra|constprop|part|lto_priv|llvm|__uniq|specialized|clone|cold|localalias)\.\d+"
    r"|cold|localalias)"
)
# As linked, as GNU's demangler prints it, and as LLVM's does.
_CLONE = re.compile(
    rf"(?<=.)(?:(?:{_SUFFIX})+(?=$| |_\[|\+0x)| \[clone (?:{_SUFFIX})+\]| \((?:{_SUFFIX})+\))"
)
_ANY_SUFFIX = re.compile(_SUFFIX)
_SPLIT_OFF = re.compile(r"\.(?:cold|part)\b")
# What differs between two runs or builds of one program, and what it becomes. An offset of ten
# digits or more is an address in the process, not in the file.
_ACCIDENTS = (
    (re.compile(r"^(?:(?:\[unknown\]|perf-\d+\.map)\+)?0x[0-9a-f]+(?=$|_\[)"), "[unknown]"),
    (re.compile(r"^\[?([^ `\]]+)\]?[+`]0x[0-9a-f]{10,}(?=$|_\[)"), r"[\1]"),
    (re.compile(r"::h[0-9a-f]{16}\b|(?<=\$\$Lambda)(?:\$\d+)?[/.]0x[0-9a-f]+"), ""),
)


def from_leaf(stack: str) -> str:
    return SEPARATOR.join(stack.split(SEPARATOR)[::-1])


def without_accidents(stack: str) -> str:
    """Drop what address randomisation and a compiler's hashes put into names."""
    if "0x" not in stack and "::h" not in stack:
        return stack
    return SEPARATOR.join(map(_steady_name, stack.split(SEPARATOR)))


@lru_cache(maxsize=1 << 16)
def _steady_name(frame: str) -> str:
    for pattern, replacement in _ACCIDENTS:
        frame = pattern.sub(replacement, frame)
    return frame


def without_clones(stack: str) -> str:
    """Merge compiler clones into their function: `f.isra.0` and `f;f.cold` both become `f`."""
    if "." not in stack or not _ANY_SUFFIX.search(stack):
        return stack
    kept: list[str] = []
    caller = None
    for frame in stack.split(SEPARATOR):
        function, is_piece = _original(frame)
        if not (is_piece and kept and kept[-1] == function and caller != frame):
            kept.append(function)
        caller = frame
    return SEPARATOR.join(kept)


@lru_cache(maxsize=1 << 16)
def _original(frame: str) -> tuple[str, bool]:
    suffixes = "".join(_CLONE.findall(frame))
    return _CLONE.sub("", frame), _SPLIT_OFF.search(suffixes) is not None


def recursion_folder() -> Callable[[str], str]:
    """A rewrite that drops each immediate repeat of a run of frames: `a;b;a;b;c` to `a;b;c`.

    Every function stays on the stack and every call shown was made, so no function's self or total
    cost changes. Cutting back to a function's first frame would fold more, but would lose both.
    """
    # Sorted stacks share most of their callers with the one before, and so most of the work.
    earlier: list[str] = []
    kept: list[str] = []
    dropped: list[list[str]] = []

    def fold(stack: str) -> str:
        names = stack.split(SEPARATOR)
        differing = compress(count(), map(ne, names, earlier))
        shared = next(differing, min(len(names), len(earlier)))
        while len(dropped) > shared:
            kept.extend(dropped.pop())
            kept.pop()
        for name in names[shared:]:
            kept.append(name)
            start = len(kept) - _repeat_length(kept)
            dropped.append(kept[start:])
            del kept[start:]
        earlier[:] = names
        return SEPARATOR.join(kept)

    return fold


def _repeat_length(names: list[str]) -> int:
    """The length of the shortest run that the names end with twice, or 0."""
    if names[-1] in names[-LONGEST_CYCLE - 1 : -1]:
        for length in range(1, min(len(names) // 2, LONGEST_CYCLE) + 1):
            if names[-1 - length] == names[-1] and names[-length:] == names[-2 * length : -length]:
                return length
    return 0
