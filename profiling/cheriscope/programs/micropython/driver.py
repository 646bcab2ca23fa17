"""Joins a benchmark in upstream's convention to benchmarks/driver.py."""

import textwrap

from cheriscope.model.workload import SIZES
from cheriscope.resources import BENCHMARKS

DRIVEN_SCRIPT = "benchmark.py"
"""One name for all: a path's length moves the counts, and `json.py` would hide a module."""


def with_driver(source: bytes, size: str, answer: str | None = None) -> bytes:
    """`source` made a whole program. `answer` is as benchmarks/catalogue.toml describes it."""
    n, m = SIZES[size]
    ending = f"_drive(globals(), {n}, {m})\n"
    if answer is not None:
        body = textwrap.indent(answer.strip(), "    ")
        ending = (
            f"def _answer(result, returned):\n{body}\n\n\n_drive(globals(), {n}, {m}, _answer)\n"
        )
    return b"\n\n".join([source, (BENCHMARKS / "driver.py").read_bytes(), ending.encode()])
