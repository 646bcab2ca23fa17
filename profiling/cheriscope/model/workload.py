"""A program ready to run on any target, and the check of what it printed."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cheriscope.errors import RunError

SIZES = {"small": (100, 100), "full": (1000, 1000)}
"""N and M of upstream's run-perfbench.py, which pick an entry of a benchmark's `bm_params`."""
DEFAULT_SIZE = "full"

_REPORT_PREFIX = b"cheriscope-result "  # As benchmarks/driver.py prints it.
_MICROSECONDS = 1_000_000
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
                latencies=tuple(each / _MICROSECONDS for each in report["latencies"]),
                heap_bytes=report["heap_bytes"],
                cpu_seconds=report["cpu_microseconds"] / _MICROSECONDS,
            )
        except (ValueError, KeyError, TypeError):
            last_line = stdout.strip().rpartition(b"\n")[2].decode(errors="replace")
            raise WrongAnswer(
                f"{self.name} ended without an answer; its last line was {_shortened(last_line)}"
            ) from None


def _shortened(text: str) -> str:
    return repr(text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "...")
