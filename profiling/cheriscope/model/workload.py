"""A program ready to run on any target, and the check of what it printed."""

import hashlib
import json
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from cheriscope.errors import RunError
from cheriscope.model.distribution import Distribution

SIZES = {"small": (100, 100), "full": (1000, 1000)}
"""N and M of upstream's run-perfbench.py, which pick an entry of a benchmark's `bm_params`."""
DEFAULT_SIZE = "full"
RATE_SUFFIX = "_bytes_per_second"
"""Ends the name of a series that holds rates. Any other holds times."""

_REPORT_PREFIX = b"cheriscope-result "  # As benchmarks/driver.py prints it.
_MICROSECONDS = 1_000_000
_TICKS_PER_SECOND = {"us": _MICROSECONDS, "ns": 1_000_000_000}
_NAME = re.compile(r"[a-z][a-z0-9_]{0,59}")
_QUOTED_CHARACTERS = 120


class WrongAnswer(RunError):
    """A workload ended normally, but its answer is missing or wrong."""


@dataclass(frozen=True)
class Outcome:
    """What one process reported."""

    answer: str
    """Equal in every run of a deterministic program. For a plain script, its output's digest."""
    seconds: float | None = None
    """The kernel's time by the program's own clock. None for a plain script."""
    latencies: tuple[float, ...] = ()
    """Seconds for each operation, from the workloads that report them."""
    heap_bytes: int | None = None
    cpu_seconds: float | None = None
    """The kernel's CPU time, which other load on the machine hardly changes."""
    series: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """Other samples that the workload took, by name: seconds, or bytes a second."""
    figures: dict[str, float] = field(default_factory=dict)
    """Single figures that it reported, by name."""

    @cached_property
    def latency_distribution(self) -> Distribution:
        return Distribution.of(self.latencies)

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> Self:
        series = document.get("series", {})
        samples = {
            "latencies": _amounts("the latencies", document["latencies"]),
            "series": {name: _amounts(name, values) for name, values in series.items()},
        }
        return cls(**{**document, **samples})


class _BadFigure(ValueError):
    """A workload's own figure is unusable."""


def _amounts(subject: str, values: Iterable[object], scale: int = 1) -> tuple[float, ...]:
    amounts = []
    for value in values:
        if not (isinstance(value, int | float) and 0 <= value < math.inf):
            raise _BadFigure(f"{_shortened(str(value))} in {subject} is not a number of 0 or more")
        amounts.append(value / scale)
    return tuple(amounts)


def _named(variable: str, values: object) -> dict[str, Any]:
    if not (isinstance(values, dict) and all(map(_NAME.fullmatch, values))):
        raise _BadFigure(f"{variable} needs names of up to 60 small letters, digits and _")
    return values


def _own_figures(report: dict[str, Any]) -> dict[str, Any]:
    """The fields of Outcome that come from a workload's bm_ variables."""
    ticks = _TICKS_PER_SECOND.get(str(report.get("unit", "us")))
    if ticks is None:
        raise _BadFigure(f"bm_unit is not {' or '.join(map(repr, _TICKS_PER_SECOND))}")
    return {
        "latencies": _amounts("bm_latencies", report["latencies"], ticks),
        "series": {
            name: _amounts(f"bm_series[{name!r}]", each, 1 if name.endswith(RATE_SUFFIX) else ticks)
            for name, each in _named("bm_series", report.get("series", {})).items()
        },
        "figures": {
            name: _amounts(f"bm_figures[{name!r}]", [value])[0]
            for name, value in _named("bm_figures", report.get("figures", {})).items()
        },
    }


@dataclass(frozen=True)
class Workload:
    """Run as `micropython SCRIPT ARGUMENTS`, in a folder that holds `files`."""

    name: str
    script: str
    files: Mapping[str, bytes] = field(repr=False)
    """Contents by relative path, `script` among them."""
    arguments: tuple[str, ...] = ()
    size: str | None = None
    """None for a plain script, which has no sizes."""
    origin: Path | None = None
    """A user's script. On this machine it runs in place, where it finds whatever it opens."""
    expected: str | None = None
    """The right answer, where the catalogue knows it."""
    held_out: bool = False
    """Set aside from tuning, so that it can show whether a gain carries over."""
    every_core: bool = False
    """Never pinned, since its threads must run at the same time."""

    @property
    def driven(self) -> bool:
        """Whether our driver marks and times the kernel, and reports the answer."""
        return self.size is not None

    @property
    def digest(self) -> str:
        """Changes with anything that we know the program to read."""
        contents = {name: hashlib.sha256(data).hexdigest() for name, data in self.files.items()}
        described = json.dumps([self.script, self.arguments, contents], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()

    def write_to(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)

    def outcome(self, stdout: bytes) -> Outcome:
        """Read and check the output of a process that exited with status 0."""
        if not self.driven:
            return Outcome(answer=f"sha256:{hashlib.sha256(stdout).hexdigest()}")
        outcome = self._read_report(stdout)
        if self.expected is not None and outcome.answer != self.expected:
            raise WrongAnswer(
                f"{self.name} gave a wrong answer: {_shortened(outcome.answer)}, "
                f"where {_shortened(self.expected)} is right"
            )
        return outcome

    def _read_report(self, stdout: bytes) -> Outcome:
        _, found, rest = stdout.rpartition(_REPORT_PREFIX)
        try:
            report = json.loads(rest.partition(b"\n")[0] if found else b"")
            return Outcome(
                answer=str(report["answer"]),
                seconds=report["microseconds"] / _MICROSECONDS,
                heap_bytes=report["heap_bytes"],
                cpu_seconds=report["cpu_microseconds"] / _MICROSECONDS,
                **_own_figures(report),
            )
        except _BadFigure as bad:
            raise WrongAnswer(f"{self.name} reported a bad figure: {bad}") from None
        except (ValueError, KeyError, TypeError, OverflowError):
            last_line = stdout.strip().rpartition(b"\n")[2].decode(errors="replace")
            raise WrongAnswer(
                f"{self.name} ended without an answer; its last line was {_shortened(last_line)}"
            ) from None


def _shortened(text: str) -> str:
    return repr(text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "...")
