"""Makes `bench` runs through the command line, and run folders with made-up figures."""

import json
import re

from cheriscope.cli.values import heap_size
from cheriscope.model.experiment import (
    BenchPlan,
    PlannedBuild,
    PlannedWorkload,
    Record,
    Settings,
    Task,
)
from cheriscope.model.manifest import Manifest
from cheriscope.model.measurement import KERNEL, Measurement
from cheriscope.model.platform import HOST_PLATFORM, board_platform
from cheriscope.model.workload import Outcome
from cheriscope.runs.manifest import write_manifest
from cheriscope.runs.records import record_line
from support.commands import cheriscope

TWINS = ("--modes", "hybrid", "--stages", "frame,scaled")
"""Two configurations that share one build, for tests that are not about the interpreter."""
TIMING_ONLY = ("--measure", "time", "--warmups", "0")


def bench(folder, *arguments, **options):
    return cheriscope("bench", "--no-charts", "--out", folder, *arguments, **options)


def stored(folder):
    """The whole lines of results.jsonl."""
    path = folder / "results.jsonl"
    return list(map(json.loads, path.read_bytes().split(b"\n")[:-1])) if path.exists() else []


def figures(document):
    """A JSON report's rows, by candidate, benchmark (or the kind of summary) and metric."""
    return {
        (row["candidate"], _subject(row), row["metric"]): row
        for row in json.loads(document)["results"]
    }


def _subject(row):
    return row["benchmark"] if row["row"] == "benchmark" else f"{row['row']}: {row['benchmark']}"


def made_up_run(folder, cells, *, label="host model", exact=True, size="full", held_out=()):
    """A run folder. `cells` gives, by benchmark and configuration, either a status, or a dict
    with "time" (a list) and any of "counts" (a list of dicts, or a status), "latencies",
    "series", "figures" and "each" (a dict of those three for each process).
    Each configuration is compared with the last hybrid one before it.
    """
    records = [record for key, cell in cells.items() for record in _records(key, cell)]
    names = list(dict.fromkeys(configuration for _, configuration in cells))
    plan = BenchPlan(
        {name: PlannedWorkload(name + size, size, [], name in held_out) for name, _ in cells},
        {name: PlannedBuild(name, "cc", [], _heap_bytes(name), {}) for name in names},
        _comparisons(names),
        Settings(
            runs=max(record.task.run for record in records) + 1,
            kinds=sorted({record.task.kind for record in records}),
        ),
        exact,
    )
    return write_run(folder, plan, records, label)


def write_run(folder, plan, records, label="host model"):
    folder.mkdir(parents=True)
    platform = HOST_PLATFORM if label == "host model" else board_platform(label)
    write_manifest(folder, Manifest("host", platform, plan))
    (folder / "results.jsonl").write_bytes(b"".join(map(record_line, records)))
    return folder


def _heap_bytes(name):
    default = "4M" if name == "purecap@scaled" else "2M"
    return heap_size(next(iter(re.findall(r"\+(\d\w*)", name)), default))


def _comparisons(names):
    baseline, pairs = names[0], []
    for name in names[1:]:
        if name.startswith("hybrid"):
            baseline = name
        else:
            pairs.append((baseline, name))
    return pairs


def _records(key, cell):
    if isinstance(cell, str):
        yield Record(Task(*key, "time"), cell, "made up")
        return
    for run, seconds in enumerate(cell["time"]):
        own = {name: cell[name] for name in ("latencies", "series", "figures") if name in cell}
        own |= cell["each"][run] if "each" in cell else {}
        outcome = Outcome("42", seconds, cpu_seconds=seconds, **own)
        yield Record(Task(*key, "time", run), "ok", outcome=outcome)
    counts = cell.get("counts", [])
    if isinstance(counts, str):
        yield Record(Task(*key, "counts"), counts, "made up")
        return
    for run, events in enumerate(counts):
        measurement = Measurement(counts=events, scope=KERNEL)
        yield Record(Task(*key, "counts", run), "ok", measurement=measurement)
