"""Prints benchmarks/answers.json, by running every benchmark under CPython.

No answer comes from the interpreter under test. The two import benchmarks need MicroPython's own
file format, so theirs are the ones that upstream records in .exp files. The catalogue states
the answer of any other program that CPython cannot run.
"""

import contextlib
import io
import json
import sys
import time
from types import SimpleNamespace
from unittest import mock

from cheriscope.model.workload import SIZES
from cheriscope.programs.micropython.catalogue import Benchmark, catalogue
from cheriscope.programs.micropython.source import pristine_source

WORD = 0xFFFFFFFF


class Yasmarang:
    """Ilya Levin's generator, which is behind MicroPython's `random`."""

    def seed(self, seed: int) -> None:
        self.pad, self.n, self.d, self.dat = seed, 69, 233, 0

    def next_word(self) -> int:
        pad = (self.pad + self.dat + self.d * self.n) & WORD
        self.pad = pad = (pad << 3 | pad >> 29) & WORD
        self.n = pad | 2
        self.d ^= ((pad << 31) + (pad >> 1)) & WORD
        self.dat ^= (pad ^ self.d >> 8 ^ 1) & 0xFF
        return (pad ^ self.d << 5 ^ pad >> 18 ^ self.dat << 1) & WORD

    def randrange(self, stop: int) -> int:
        while (drawn := self.next_word() % (1 << stop.bit_length())) >= stop:
            pass
        return drawn


def reference_answer(entry: Benchmark, size: str) -> str:
    if entry.expected:
        return entry.expected[size]
    if entry.upstream:
        recorded = pristine_source() / "tests" / "perf_bench" / f"{entry.upstream}.exp"
        if recorded.exists():
            return recorded.read_text(encoding="utf-8").strip()
    modules = {
        "_profiling": SimpleNamespace(
            mark=lambda: None,
            cpu_us=lambda: 0,
            clock_ns=lambda: 0,
            tunables=lambda: {"heap_bytes": None},
        ),
        "random": Yasmarang(),
    }
    clock = {"ticks_us": lambda: 0, "ticks_diff": int.__sub__}
    with (
        mock.patch.dict(sys.modules, modules),
        mock.patch.multiple(time, create=True, **clock),
        contextlib.redirect_stdout(io.StringIO()) as printed,
    ):
        exec(entry.program(size), {"__name__": "__main__"})
    return str(json.loads(printed.getvalue().rpartition("cheriscope-result ")[2])["answer"])


if __name__ == "__main__":
    answers = {
        name: {size: reference_answer(entry, size) for size in SIZES}
        for name, entry in catalogue().items()
    }
    print(json.dumps(answers, indent=2))
