"""A `bench` run folder: the plan in its manifest, and a file that gains a line for each process."""

import json
import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cheriscope.errors import InputError
from cheriscope.files import write_atomically
from cheriscope.model.experiment import KINDS, Plan, Record, Task
from cheriscope.model.metrics import metrics_of
from cheriscope.runs.folder import BENCH, MANIFEST, RAW, Manifest, read_manifest

RESULTS = "results.jsonl"

MALFORMED = (ValueError, TypeError, KeyError, AttributeError, RecursionError, OverflowError)


@dataclass(frozen=True)
class BenchRun:
    manifest: Manifest
    plan: Plan
    records: list[Record]
    """In the order of their arrival."""


def raw_folder(task: Task) -> Path:
    """Where a run's own files are, relative to the run folder."""
    # A dot or two can be a script's name, but not a folder's.
    workload = task.workload.replace(".", "%2E")
    return Path(RAW, workload, task.configuration, f"{task.kind}-{task.run}")


def read_run(folder: Path) -> BenchRun:
    manifest = read_manifest(folder, BENCH)
    try:
        plan = Plan.from_json(manifest.details)
    except MALFORMED as error:
        raise InputError(f"{folder / MANIFEST}: its plan is damaged: {error}") from error

    def planned(task: Task) -> bool:
        named = task.workload in plan.workloads and task.configuration in plan.builds
        return named and task.kind in KINDS

    return BenchRun(manifest, plan, read_records(folder, planned))


def read_records(folder: Path, planned: Callable[[Task], bool]) -> list[Record]:
    path = folder / RESULTS
    # A last line without its end was being written when the run was killed, and is run again.
    *lines, _torn = path.read_bytes().split(b"\n") if path.exists() else [b""]
    records: dict[object, Record] = {}
    for number, line in enumerate(lines, 1):
        if line.strip():
            record = parse_record(line, planned, f"{path}:{number}")
            if records.setdefault(record.task, record) is not record:
                raise InputError(f"{path}:{number}: repeats the run of an earlier line")
    return list(records.values())


def parse_record(line: bytes, planned: Callable[[Task], bool], place: str) -> Record:
    try:
        record = Record.from_json(json.loads(line))
        if not (planned(record.task) and record.task.run >= 0):
            raise ValueError("it is not in this folder's plan")
        for metric in metrics_of([record]):
            value = metric.read(record)
            if value is not None and not 0 <= value < math.inf:
                raise ValueError(f"its {metric.heading} is {value}")
    except MALFORMED as error:
        raise InputError(f"{place}: not a result: {error}") from error
    return record


def write_records(folder: Path, records: list[Record]) -> None:
    write_atomically(folder / RESULTS, b"".join(map(_line, records)))


def append_record(folder: Path, record: Record) -> None:
    """Store a result for good. The file must end in a whole line, as `write_records` leaves it."""
    with (folder / RESULTS).open("ab") as results:
        results.write(_line(record))
        results.flush()
        os.fsync(results.fileno())


def _line(record: Record) -> bytes:
    return json.dumps(record.to_json(), separators=(",", ":")).encode() + b"\n"
