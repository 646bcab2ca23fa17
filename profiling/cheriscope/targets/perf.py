"""Samples at native speed, from Linux perf."""

import functools
import subprocess
import tempfile

from cheriscope.errors import InputError, RunError
from cheriscope.model.measurement import Sampling
from cheriscope.runs.layout import STDERR, STDOUT
from cheriscope.runs.perf import RECORDING
from cheriscope.runs.samplers import compress
from cheriscope.targets.launch import Launch, find_tool, pinned

# In order of preference. User mode only, which needs no privilege at perf_event_paranoid 2.
_DEFAULT_EVENTS = ("instructions:u", "cpu-clock:u")
# The kernel throttles a counter that interrupts too often, and samples then go missing unevenly.
_CLOCK_PERIOD_NANOSECONDS = 100_000
_INSTRUCTION_PERIOD = 1_000_003
_RARE_EVENT_PERIOD = 10_007
_RECORD = ("record", "--no-buildid", "--no-buildid-cache")


@functools.cache
def _complaint(event: str) -> str | None:
    """Why perf cannot sample `event` here, or None if it can."""
    with tempfile.TemporaryDirectory(prefix="cheriscope-") as scratch:
        command = [find_tool("perf"), *_RECORD, f"--event={event}", "--", "/bin/sh", "-c", ":"]
        trial = subprocess.run(command, cwd=scratch, capture_output=True, check=False)
    lines = trial.stderr.decode(errors="replace").strip().removeprefix("Error:").strip()
    return None if trial.returncode == 0 else lines.partition("\n")[0]


def default_event() -> str:
    for event in _DEFAULT_EVENTS:
        if _complaint(event) is None:
            return event
    raise RunError(
        f"perf cannot sample here ({_complaint(_DEFAULT_EVENTS[-1])});"
        " try `sudo sysctl kernel.perf_event_paranoid=2`"
    )


def check(sampling: Sampling) -> None:
    default_event()
    if sampling.event is not None and (complaint := _complaint(sampling.event)) is not None:
        raise InputError(f"perf cannot sample {sampling.event!r} here: {complaint}")


def _default_period(event: str) -> int:
    if "clock" in event:
        return _CLOCK_PERIOD_NANOSECONDS
    frequent = event.partition(":")[0] in ("instructions", "cycles", "cpu-cycles", "branches")
    return _INSTRUCTION_PERIOD if frequent else _RARE_EVENT_PERIOD


def record(launch: Launch, sampling: Sampling) -> None:
    perf, data = find_tool("perf"), launch.scratch / "perf.data"
    event = sampling.event or default_event()
    flags = [f"--event={event}", f"--count={sampling.period or _default_period(event)}", "-g"]
    with pinned(launch.job.core):
        ending = launch.start([perf, *_RECORD, "--quiet", *flags, f"--output={data}", "--"])
    launch.require_success(ending)
    depth = [f"--max-stack={sampling.depth + 1}"] if sampling.depth else []
    # Text, as the binary file can be read only beside the programs that it sampled.
    script = [perf, "script", "--no-inline", "--show-lost-events", *depth, f"--input={data}"]
    if launch.processes.run(script, launch.scratch).status != 0:
        complaint = (launch.scratch / STDERR).read_text(errors="replace").strip()
        raise RunError(f"{launch.job}: `perf script` failed: {complaint}")
    if not (launch.scratch / STDOUT).stat().st_size:
        raise RunError(f"{launch.job}: ended before its first sample; lower --period")
    compress(launch.scratch / STDOUT, launch.folder / RECORDING)
