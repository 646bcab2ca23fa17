"""A workload that is ready to run on any target, and what it reported."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cheriscope.errors import RunError
from cheriscope.model.distribution import Amount, Distribution

SIZES = {"small": (100, 100), "full": (1000, 1000)}
"""N and M of upstream's run-perfbench.py, which pick an entry of a benchmark's `bm_params`."""
DEFAULT_SIZE = "full"
RATE_SUFFIX = "_bytes_per_second"
"""Ends the name of a series that holds rates. Any other holds times."""


class WrongAnswer(RunError):
    """A workload ended normally, but its answer is missing or wrong."""


@dataclass(frozen=True)
class Outcome:
    """What one process reported."""

    answer: str
    """Equal in every run of a deterministic program. For a plain script, its output's digest."""
    seconds: float | None = None
    """Seconds in the measured region, by the program's own clock. None for a plain script."""
    latencies: tuple[Amount, ...] = ()
    """Seconds for each operation, from the workloads that report them."""
    heap_bytes: int | None = None
    cpu_seconds: float | None = None
    """CPU seconds in the measured region, which other load on the machine hardly changes."""
    series: dict[str, tuple[Amount, ...]] = field(default_factory=dict)
    """Other samples that the workload took, by name: seconds, or bytes a second."""
    figures: dict[str, float] = field(default_factory=dict)
    """Single figures that it reported, by name."""

    @cached_property
    def latency_distribution(self) -> Distribution:
        return Distribution.of(self.latencies)


@dataclass(frozen=True)
class Workload:
    """A script with its arguments, to be run in a folder that holds `files`."""

    name: str
    script: str
    """Empty for a C program, whose command line is `arguments`."""
    files: Mapping[str, bytes] = field(repr=False)
    """Contents by relative path, `script` among them."""
    arguments: tuple[str, ...] = ()
    size: str | None = None
    """None for a plain script, which has no sizes."""
    origin: Path | None = None
    """A user's script. Unless driven, the host runs it in place, where it finds its files."""
    expected: str | None = None
    """The right answer, where the catalogue knows it."""
    held_out: bool = False
    """Whether it is set aside from tuning, to show whether a gain carries over."""
    every_core: bool = False
    """Whether it is left unpinned, because its threads must run at the same time."""
    needs_micropython: bool = False
    """Whether no other kind of interpreter can give its answer."""
    needs_tuned: bool = False
    """Whether the earlier stages lack something that it uses."""
    needs_lwip: bool = False
    """Whether its sockets must be lwIP's."""
    passed_on: tuple[str, ...] | None = None
    """Those of the arguments that came after `--`, if the program's description adds others."""

    @property
    def driven(self) -> bool:
        """Whether our driver marks and times the measured region, and reports the answer."""
        return self.size is not None

    @property
    def digest(self) -> str:
        """A hash of the script, its arguments and every file that it is known to read."""
        contents = {name: hashlib.sha256(data).hexdigest() for name, data in self.files.items()}
        described = json.dumps([self.script, self.arguments, contents], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()
