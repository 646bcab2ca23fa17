"""A profile's one native run of each mode, for what recording distorts: pauses and latencies."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from cheriscope.building.machine_lock import machine
from cheriscope.errors import InputError
from cheriscope.files import write_atomically
from cheriscope.measuring.timed_runs import timed_run
from cheriscope.messages import step
from cheriscope.model.experiment import FAILED, OK, TIMING, Record, Task
from cheriscope.model.metrics import METRICS
from cheriscope.model.modes import find_mode
from cheriscope.model.profile_run import ProfileRun
from cheriscope.model.timings import Side, Timings
from cheriscope.render.distribution_tables import amount_cells, provenance
from cheriscope.render.sections import Section
from cheriscope.render.tables import Column, Table, Value
from cheriscope.render.topics import Topic
from cheriscope.reports.latency import latency_topic
from cheriscope.reports.revocation import revocation_topic
from cheriscope.runs.records import parse_record
from cheriscope.targets.interface import Job, JobFailed, Target

if TYPE_CHECKING:
    from cheriscope.measuring.profile import Request

TIMED, RECORD = "timed", "record.json"
"""In a mode's raw folder: what its native run left, and among that its figures."""

_SAMPLING_VARIABLES = (b"bm_latencies", b"bm_series")
_RESOURCES = [METRICS[name] for name in ("time", "cpu_time", "peak_memory")]
_ONE_RUN = "One process each, so without intervals: `cheriscope bench` gives those."


def time_natively(target: Target, request: "Request", job: Job, folder: Path) -> None:
    workload, mode = job.workload, job.build.mode.name
    # The driver comes last, and names both variables once.
    source = workload.files[workload.script] if workload.driven else b""
    samples = any(source.count(variable) > 1 for variable in _SAMPLING_VARIABLES)
    if not (samples or any(each.revoke for each in request.modes)):
        return
    task = Task(workload.name, mode, TIMING)
    with machine(target.name, shared=False), step(f"Timing {mode}"):
        try:
            record = timed_run(target, task, job, folder / TIMED)
        except JobFailed as failed:
            # The recordings are worth keeping all the same.
            record = Record(task, FAILED, failed.reason)
    if (folder / TIMED).is_dir():
        write_atomically(folder / TIMED / RECORD, json.dumps(record.to_json()))


def _load(run: ProfileRun) -> tuple[Timings, list[str]]:
    """And a sentence for each mode whose run is unusable."""
    records, faults = {}, []
    for mode in run.modes:
        path = mode.folder / TIMED / RECORD
        if not path.parent.is_dir():
            continue
        try:
            record = parse_record(path.read_bytes(), lambda task: task.kind == TIMING, str(path))
        except (InputError, OSError) as error:
            reason = str(error).replace(f"{run.folder}/", "")
            record = Record(Task(run.workload, mode.name, TIMING), FAILED, reason)
        if record.status == OK:
            records[run.workload, mode.name] = [record]
        else:
            faults.append(f"No timed run of {mode.name}: {record.reason}.")
        if record.status == OK and not record.collector:
            faults.append(f"{mode.name} left no whole report of its pauses.")
    sides = [
        Side(m.name, find_mode(m.name).revoke, m.tunables.get("heap_bytes"), m.tunables)
        for m in run.modes
    ]
    manifest = run.manifest
    environment = manifest.details.get("environment") or {}
    return Timings(manifest.label, sides, records, manifest.machine, environment), faults


def native_run(run: ProfileRun) -> Section | None:
    timings, faults = _load(run)
    if not timings.records:
        return Section("timed", "Native run", faults, faults) if faults else None
    data: list[dict[str, Value]] = []
    rows = []
    for (_, mode), (record,) in timings.records.items():
        data.append({"mode": mode, **{each.name: each.read(record) for each in _RESOURCES}})
        amounts = (amount_cells([each.read(record)], each.unit)[0] for each in _RESOURCES)
        rows.append([mode, *amounts])
    columns = [Column("mode"), *(Column(each.heading, "{}") for each in _RESOURCES)]
    table = Table(columns, rows, f"Native run: {provenance(timings)}", [_ONE_RUN])
    return Section("timed", "Native run", [*faults, table], [*faults, table], data)


def pauses(run: ProfileRun) -> Section | None:
    return _illustrated(revocation_topic(_load(run)[0]))


def latencies(run: ProfileRun) -> Section | None:
    return _illustrated(latency_topic(_load(run)[0]))


def _illustrated(topic: Topic | None) -> Section | None:
    return topic.illustrated({}) if topic else None
