"""Warnings that several readers share, about lost, truncated or unresolved samples."""

from cheriscope.formats.source import decode
from cheriscope.model.profile import TRUNCATED_ROOT, Count


def samples(count: Count) -> str:
    return f"{count:,.0f} sample{'' if round(count) == 1 else 's'}"


def unresolved_warning(name: str, unresolved: Count, total: Count, detail: str = "") -> str:
    return (
        f"{name}: no symbol for {unresolved:,.0f} of {samples(total)} "
        f"({unresolved / total:.1%}), labelled with image and offset{detail}"
    )


def depth_warning(name: str, count: Count, limit: int, setting: str) -> str:
    return (
        f"{name}: {samples(count)} reached the limit of {limit} frames, and so stand under "
        f"{TRUNCATED_ROOT}; raise {setting}"
    )


def drop_warning(name: str, notices: int, advice: str) -> str:
    times = "once" if notices == 1 else f"{notices:,} times"
    return f"{name}: the kernel dropped samples {times} while recording; {advice}"


class StrayLines:
    """Counts the lines that a reader did not understand."""

    def __init__(self) -> None:
        self._count = 0
        self._first = (0, b"")

    def add(self, number: int, line: bytes) -> None:
        if not self._count:
            self._first = number, line.strip()[:60]
        self._count += 1

    def warnings(self, name: str) -> list[str]:
        if not self._count:
            return []
        number, line = self._first
        others = f", and {self._count - 1:,} more lines" if self._count > 1 else ""
        return [f"{name}: line {number}: not understood, so skipped: {decode(line)!r}{others}"]
