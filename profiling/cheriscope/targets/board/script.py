"""Writes run.sh, the steps for board.sh to take, and gathers the files that they need."""

import os
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from cheriscope.building import cheribsd
from cheriscope.building.program import Build, Job
from cheriscope.errors import InputError
from cheriscope.model.architectures import Architecture
from cheriscope.model.events import EVENTS
from cheriscope.model.measurement import Sampling
from cheriscope.model.modes import Mode
from cheriscope.model.workload import Workload

RUN_SCRIPT, RESULTS = "run.sh", "results"
DEFAULT_EVENT, DEFAULT_PERIOD = "INST_RETIRED", 65536
ENVIRONMENT = {"PATH": "/bin:/usr/bin", "HOME": "/nonexistent", "MICROPYPATH": ".frozen"}

_COUNTERS_VARIABLE = "CHERISCOPE_COUNTERS"
_LIBRARY = Path(__file__).with_name("board.sh")
_HEADER = '#!/bin/sh\ncd "$(dirname "$0")" || exit\n. ./board.sh\n'
_LONGEST_SECONDS = 99_999_999  # FreeBSD's timeout refuses more.
_DIGEST_DIGITS = 16

Files = dict[str, bytes | Path]


def protections(mode: Mode) -> dict[str, bool]:
    """Which of CheriBSD's run-time protections a mode has on."""
    return {"c18n": mode.c18n, "revocation": mode.revoke}


def workload_folder(workload: Workload) -> str:
    return f"workloads/{workload.digest[:_DIGEST_DIGITS]}"


def with_defaults(sampling: Sampling) -> Sampling:
    if sampling.depth:
        raise InputError(
            "on a board --depth can only be 0; for another depth, set kern.hwpmc.callchaindepth"
            " before loading hwpmc"
        )
    event, period = sampling.event or DEFAULT_EVENT, sampling.period or DEFAULT_PERIOD
    return Sampling(sampling.sampler, event, period, sampling.depth)


@dataclass
class Script:
    lines: list[str] = field(default_factory=list)
    parts: dict[str, Files] = field(default_factory=dict)
    """Folders that the steps need, each named after its content, so that it travels once."""

    def call(self, *words: object) -> "Script":
        self.lines.append(shlex.join(map(str, words)))
        return self

    def set(self, **values: object) -> "Script":
        self.lines += [f"{name}={shlex.quote(str(value))}" for name, value in values.items()]
        return self

    def build(self, planned: Build, architecture: Architecture, key: str, out: str) -> "Script":
        """Compile a recipe there, as the interpreter `key`."""
        self.parts[f"recipes/{planned.key}"] = dict(cheribsd.recipe_files(planned))
        self.set(out=out, interpreter=key, program=planned.program.name)
        return self.call("build", planned.key, *cheribsd.board_flags(planned.mode, architecture))

    def sample(self, chosen: Sampling) -> "Script":
        return self.call("run_sampled", chosen.event, chosen.period, *["-N"] * (chosen.depth == 0))

    def select(self, job: Job, out: str, *, built_there: bool = False) -> "Script":
        """Make `job` the subject of the steps that follow, with their results in `out`."""
        workload = workload_folder(job.workload)
        # A folder with no file in it would not travel.
        self.parts[workload] = dict(job.workload.files) or {".empty": b""}
        if not built_there:
            self.parts[f"interpreters/{job.build.key}"] = {
                job.build.program.name: job.build.path,
                **{library.name: library for library in job.build.libraries},
            }
        environment = {**ENVIRONMENT, **job.environment}
        core = "" if job.core is None else job.core
        return self.set(
            out=out,
            interpreter=job.build.key,
            program=job.build.program.name,
            workload=workload,
            **{name: "on" if on else "off" for name, on in protections(job.build.mode).items()},
            variables=shlex.join(f"{name}={value}" for name, value in environment.items()),
            arguments=shlex.join(job.arguments),
            limit=f"{min(job.timeout or _LONGEST_SECONDS, _LONGEST_SECONDS):f}",
            core="all" if job.workload.every_core else core,
        )

    def plan_groups(self) -> "Script":
        most = os.environ.get(_COUNTERS_VARIABLE) or str(len(EVENTS))
        if not (most.isascii() and most.isdigit() and 0 < int(most[:9]) < 1000):
            raise InputError(f"{_COUNTERS_VARIABLE}: {most!r} is not a number of counters")
        return self.call("plan_groups", most, *EVENTS)

    def own_files(self) -> Files:
        text = _HEADER + "\n".join(self.lines) + "\n"
        return {RUN_SCRIPT: os.fsencode(text), _LIBRARY.name: _LIBRARY}


def content_of(file: bytes | Path) -> bytes:
    return file if isinstance(file, bytes) else file.read_bytes()
