"""The results of `bench` and `sweep`: a file that gains a line of JSON for each process."""

import json
import math
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path

import msgspec

from cheriscope.errors import InputError
from cheriscope.files import write_atomically, writing
from cheriscope.model.experiment import (
    CHECK,
    COUNTS,
    KINDS,
    PROBE,
    TIMING,
    BenchPlan,
    BenchRun,
    Record,
    Task,
)
from cheriscope.model.metrics import metrics_of
from cheriscope.model.sweep import SweepPlan, SweepRun
from cheriscope.runs.folder import read_manifest
from cheriscope.runs.layout import RESULTS


def read_bench(folder: Path) -> BenchRun:
    manifest = read_manifest(folder, BenchPlan)
    plan = manifest.details

    def planned(task: Task) -> bool:
        named = task.workload in plan.workloads and task.configuration in plan.builds
        return named and task.kind in KINDS

    return BenchRun(manifest, list(_read_records(folder, planned).values()))


def read_sweep(folder: Path) -> SweepRun:
    manifest, kinds = read_manifest(folder, SweepPlan), (CHECK, PROBE, TIMING, COUNTS)
    return SweepRun(manifest, _read_records(folder, lambda task: task.kind in kinds))


def parse_record(line: bytes, place: str) -> Record:
    """`place` says in an error where the line came from."""
    try:
        record = msgspec.convert(json.loads(line), Record)
        for metric in metrics_of([record]):
            value = metric.read(record)
            if value is not None and not 0 <= value < math.inf:
                raise ValueError(f"its {metric.heading} is {value}")
    except (msgspec.ValidationError, ValueError, RecursionError, OverflowError) as error:
        raise InputError(f"{place}: not a result: {error}") from error
    return record


def record_line(record: Record) -> bytes:
    return json.dumps(asdict(record), separators=(",", ":")).encode() + b"\n"


def append_record(folder: Path, record: Record) -> None:
    """Store a result for good. The file must end in a whole line, as `keep_records` leaves it."""
    with writing(folder / RESULTS), (folder / RESULTS).open("ab") as results:
        results.write(record_line(record))
        results.flush()
        os.fsync(results.fileno())


def keep_records(folder: Path, wanted: Callable[[Record], bool]) -> int:
    """Remove all but the wanted records, whose lines stay as they are. Returns how many stay."""
    kept = [line + b"\n" for place, line in _lines(folder) if wanted(parse_record(line, place))]
    write_atomically(folder / RESULTS, b"".join(kept))
    return len(kept)


def _lines(folder: Path) -> Iterator[tuple[str, bytes]]:
    path = folder / RESULTS
    # A last line without its end was being written when the run was killed, and is run again.
    *lines, _torn = path.read_bytes().split(b"\n") if path.exists() else [b""]
    return ((f"{path}:{number}", line) for number, line in enumerate(lines, 1) if line.strip())


def _read_records(folder: Path, planned: Callable[[Task], bool]) -> dict[Task, Record]:
    records: dict[Task, Record] = {}
    for place, line in _lines(folder):
        record = parse_record(line, place)
        if not (planned(record.task) and record.task.run >= 0):
            raise InputError(f"{place}: not a result: it is not in this folder's plan")
        if records.setdefault(record.task, record) is not record:
            raise InputError(f"{place}: repeats the run of an earlier line")
    return records
