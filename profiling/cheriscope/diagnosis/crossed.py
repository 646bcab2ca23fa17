"""Reads the list that toolchain/runtime/checked/audit.c writes."""

from pathlib import Path

import msgspec

from cheriscope.model.crossed import Crossed

_MILLION = 1_000_000
_FIELDS = (
    *("caller", "callee", "function", "permissions", "permissions_used", "widest", "position"),
    *("is_loaded", "offset", "count", "kept", "own", "is_sealed", "shortest", "longest"),
    "most_used",
)


def read_crossed(path: Path) -> tuple[list[Crossed], int]:
    """Its rows, and how many loads of a capability it did not follow."""
    rows, not_followed = [], 0
    for line in path.read_text(errors="replace").splitlines():
        *values, last = line.split("\t")
        if values:
            fields = dict(
                zip(_FIELDS, values, strict=True), largest_share_used=int(last) / _MILLION
            )
            rows.append(msgspec.convert(fields, Crossed, strict=False))
        else:
            not_followed += int(last)
    return rows, not_followed
