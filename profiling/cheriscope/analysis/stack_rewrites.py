"""Rewrites of one stack at a time. None of them changes which function is charged the cost."""

import re
from collections.abc import Callable
from functools import lru_cache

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


def from_leaf(stack: str) -> str:
    return SEPARATOR.join(stack.split(SEPARATOR)[::-1])


def without_clones(stack: str) -> str:
    """`f.isra.0` becomes `f`. So does `f;f.cold`: a piece split off a function is not a call."""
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


class _Path:
    """A folded stack. Shared between stacks, so that each step is worked out once."""

    __slots__ = ("caller", "name", "steps", "text")

    def __init__(self, name: str, caller: "_Path | None") -> None:
        self.name, self.caller = name, caller
        self.steps: dict[str, _Path] = {}
        self.text: str | None = None

    def tail(self, most: int) -> list["_Path"]:
        """This frame and then its callers."""
        path, paths = self, list[_Path]()
        while path.caller is not None and len(paths) < most:
            paths.append(path)
            path = path.caller
        return paths

    def step(self, name: str) -> "_Path":
        paths = self.tail(2 * LONGEST_CYCLE - 1)
        names = [name, *(path.name for path in paths)]
        for length in range(1, len(names) // 2 + 1):
            if names[length] == name and names[:length] == names[length : 2 * length]:
                return paths[length - 1]
        return _Path(name, self)


def recursion_folder() -> Callable[[str], str]:
    """A rewrite that drops each immediate repeat of a run of frames: `a;b;a;b;c` to `a;b;c`.

    Every function stays on the stack and every call shown was made, so no function's self or total
    cost changes. Cutting back to a function's first frame would fold more, but would lose both.
    """
    root = _Path("", None)

    def fold(stack: str) -> str:
        path, names = root, stack.split(SEPARATOR)
        for name in names:
            following = path.steps.get(name)
            if following is None:
                following = path.steps[name] = path.step(name)
            path = following
        if path.text is None:
            path.text = SEPARATOR.join([frame.name for frame in reversed(path.tail(len(names)))])
        return path.text

    return fold
