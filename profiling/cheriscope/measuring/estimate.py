"""Warns before a simulation that will take long, while there is still time to choose another."""

from collections.abc import Sequence

from cheriscope.building.program import Job
from cheriscope.measuring.runner import Runner
from cheriscope.messages import note, warn
from cheriscope.model.experiment import CHECK, Task
from cheriscope.model.measurement import Sampling
from cheriscope.targets.interface import Target

# How many times its native CPU time a recording takes under callgrind, with and without caches.
_SLOWDOWNS = {True: 150, False: 50}
_LONG_SECONDS = 60


def warn_if_long(target: Target, jobs: Sequence[Job], sampling: Sampling) -> None:
    """Run a benchmark natively, and scale its time. A failure is left for the recording to report.

    A user's script may be able to run only once, so it gets the cost of each of its seconds.
    """
    job = jobs[min(1, len(jobs) - 1)]
    name = job.workload.name
    if job.workload.origin:
        note(f"For each second that {name} takes natively, {_outlook(1, len(jobs), sampling)}")
    elif job.workload.size != "small":
        record = Runner(target, 1).attempt(Task(name, "", CHECK), job)
        native = record.measurement.cpu_seconds or 0
        if native * len(jobs) * _SLOWDOWNS[sampling.caches] >= _LONG_SECONDS:
            warn(
                f"{name} takes {native:.2g} s natively, so {_outlook(native, len(jobs), sampling)}"
            )


def _outlook(native: float, recordings: int, sampling: Sampling) -> str:
    times = {caches: _duration(native * recordings * n) for caches, n in _SLOWDOWNS.items()}
    choices = [f"--no-caches (about {times[False]})"] * sampling.caches
    choices += ["fewer --modes"] * (recordings > 1) + ["--sampler perf, at native speed"]
    return (
        f"simulating it will take about {times[sampling.caches]} of CPU time;"
        f" to be quicker, give {', or '.join(choices)}"
    )


def _duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} minutes" if seconds > 2 * _LONG_SECONDS else f"{seconds:.0f} s"
