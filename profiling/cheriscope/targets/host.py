"""The host model: purecap's data layout on this x86-64 Linux machine."""

import os
import platform
import re
import subprocess
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from cheriscope.building.compilers import host_compiler
from cheriscope.building.program import Build, Job, Program
from cheriscope.errors import InputError, RunError, unknown_name
from cheriscope.model.configuration import Configuration
from cheriscope.model.experiment import Settings
from cheriscope.model.measurement import Measurement, Sampling
from cheriscope.model.modes import Mode
from cheriscope.model.platform import HOST_PLATFORM, Platform
from cheriscope.model.workload import Outcome
from cheriscope.system import packages
from cheriscope.targets import HOST, callgrind, perf
from cheriscope.targets.interface import Check, Result, Target, checked_outcome
from cheriscope.targets.launch import ENVIRONMENT, find_tool, launching, pinned
from cheriscope.targets.processes import Processes

_RECORDERS = {"callgrind": callgrind, "perf": perf}
_PACKAGE_GROUPS = {
    "build": "building",
    "speed": "quicker builds",
    "source": "your own source",
    "measure": "measuring",
    "perf": "--sampler perf",
    "lint": "make lint",
    "test": "make test",
}
_ESSENTIAL_GROUPS = ("build", "measure")
_SETTINGS = {
    "governor": "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor",
    "transparent_hugepage": "/sys/kernel/mm/transparent_hugepage/enabled",
    "randomize_va_space": "/proc/sys/kernel/randomize_va_space",
    "perf_event_paranoid": "/proc/sys/kernel/perf_event_paranoid",
}
_SUPPORTED = "Linux x86_64"
_KIB = 1024


class Host(Target):
    name = HOST
    samplers = tuple(_RECORDERS)
    architecture = HOST_PLATFORM.architecture

    def __init__(self) -> None:
        self._processes = Processes()

    @property
    def platform(self) -> Platform:
        return HOST_PLATFORM

    def check_mode(self, mode: Mode) -> None:
        if mode.refused_on_host:
            raise InputError(f"mode {mode.name} needs a board: {mode.refused_on_host}")

    def check_settings(self, settings: Settings) -> None:
        if settings.core is not None and settings.core not in (allowed := os.sched_getaffinity(0)):
            cores = ", ".join(map(str, sorted(allowed)))
            raise InputError(f"cannot pin to core {settings.core}; this process may use {cores}")

    def prepare(self, sampling: Sampling | None = None, modes: Sequence[Mode] = ()) -> None:
        if _system() != _SUPPORTED:
            raise InputError(f"the host model needs x86-64 Linux, and this is {_system()}")
        if sampling and sampling.sampler not in _RECORDERS:
            raise unknown_name("sampler", sampling.sampler, _RECORDERS)
        if sampling and sampling.depth == 0:
            raise InputError("--depth 0 is for a board; the host keeps at least one caller")
        extra = ["perf"] if sampling and sampling.sampler == "perf" else []
        packages.ensure(*_ESSENTIAL_GROUPS, *extra)
        if sampling:
            _RECORDERS[sampling.sampler].check(sampling)

    def checks(self) -> list[Check]:
        found = _system() if _system() == _SUPPORTED else None
        checks = [Check("x86-64 Linux", found, "use --target with a board")]
        for package in packages.survey(*_PACKAGE_GROUPS):
            subject = f"{package.name} (for {_PACKAGE_GROUPS[package.group]})"
            remedy = f"sudo apt-get install {package.name}"
            found = "installed" if package.present else None
            checks.append(Check(subject, found, remedy, package.group in _ESSENTIAL_GROUPS))
        if packages.which("perf"):
            event = None
            with suppress(RunError):
                event = perf.default_event()
            remedy = "sudo sysctl kernel.perf_event_paranoid=2"
            checks.append(Check("an event for perf to sample", event, remedy, required=False))
        return checks

    def machine(self) -> dict[str, Any]:
        model = re.search(r"^model name\s*: (.*)", _read("/proc/cpuinfo") or "", re.MULTILINE)
        return {
            "system": f"{_system()} {platform.release()}",
            "processor": model and model[1],
            "cores": len(os.sched_getaffinity(0)),
            "memory_bytes": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
            "load_average": round(os.getloadavg()[0], 2),
            **{name: _read(path) for name, path in _SETTINGS.items()},
            "environment": ENVIRONMENT,
        }

    def versions(self) -> dict[str, Any]:
        return {
            "python": platform.python_version(),
            "libc": " ".join(platform.libc_ver()),
            **{tool: _version(tool) for tool in ("valgrind", "perf")},
            "callgrind_flags": " ".join(callgrind.FLAGS),
        }

    def build(self, program: Program, configuration: Configuration) -> Build:
        return program.build(configuration, host_compiler(configuration))

    def run(self, job: Job, folder: Path) -> Result:
        cores = nullcontext() if job.workload.every_core else pinned(job.core)
        with launching(self._processes, job, folder) as launch, cores:
            # A child's peak memory starts from its parent's, so a small program must come between.
            usage = launch.scratch / "usage"
            ending = launch.start([find_tool("time"), "--format=%M", f"--output={usage}"])
            report = usage.read_text() if usage.exists() else ""
            if killed := re.search(r"terminated by signal (\d+)", report):
                ending = replace(ending, status=-int(killed[1]))
            launch.require_success(ending)
            launch.keep_counts()
        outcome = checked_outcome(job, folder)
        measurement = Measurement(
            wall_seconds=ending.wall_seconds,
            cpu_seconds=ending.cpu_seconds,
            peak_memory_bytes=int(report) * _KIB,
            kernel_seconds=outcome.seconds,
        )
        return Result(measurement, outcome)

    def count(self, job: Job, folder: Path) -> Result:
        with launching(self._processes, job, folder) as launch:
            counted = callgrind.count(launch)
        # The program's own clock ran under simulation, so its times mean nothing.
        reported = checked_outcome(job, folder)
        outcome = Outcome(reported.answer, heap_bytes=reported.heap_bytes)
        return Result(counted, outcome)

    def record(self, job: Job, folder: Path, sampling: Sampling) -> Outcome:
        with launching(self._processes, job, folder) as launch:
            _RECORDERS[sampling.sampler].record(launch, sampling)
        return checked_outcome(job, folder)

    def close(self) -> None:
        self._processes.close()


def _system() -> str:
    return f"{platform.system()} {platform.machine()}"


def _read(path: str) -> str | None:
    try:
        return Path(path).read_text().strip()
    except OSError:
        return None


def _version(tool: str) -> str | None:
    if not packages.which(tool):
        return None
    answer = subprocess.run([tool, "--version"], capture_output=True, text=True, check=False)
    return answer.stdout.strip() or None
