"""Makes sweeps through the command line, and sweep folders with made-up figures."""

import json

from cheriscope.model.experiment import PlannedWorkload, Record, Settings
from cheriscope.model.grid import Axis
from cheriscope.model.measurement import Measurement
from cheriscope.model.sweep import Point, Rule, SweepPlan
from cheriscope.model.workload import Outcome
from support.bench_runs import write_run
from support.commands import cheriscope


def sweep(folder, *arguments, **options):
    return cheriscope("sweep", "--no-charts", "--json", "--out", folder, *arguments, **options)


def verdicts(document):
    """By the point's name: its verdict, or else its status."""
    return {p["point"]: p["verdict"] or p["status"] for p in json.loads(document)["points"]}


def made_up_sweep(folder, costs, memory, *, held_out=(), own_in_grid=True, **rule):
    """A sweep of SIZE over the keys of `memory`, whose first value is the stage's own.

    `costs` has a list for each workload: instructions, a status, or a float for the native
    seconds of a run that was not simulated.
    """
    points = [Point(f"SIZE={size}", {"SIZE": size}, f"b{size}", 1 << 20) for size in memory]
    grid = points if own_in_grid else points[1:]
    plan = SweepPlan(
        *("purecap", "ported", [Axis("SIZE", [point.values["SIZE"] for point in grid])]),
        [Point("defaults", {}, points[0].binary, 1 << 20), *grid],
        {name: PlannedWorkload("digest", "full", [], name in held_out) for name in costs},
        *(Rule(memory="peak_memory", **rule), Settings(), True, "cc", points[0].values),
    )
    records = [
        record
        for workload, row in costs.items()
        for point, cost, size in zip(points, row, memory.values(), strict=True)
        for record in _records(plan, workload, point, cost, size)
    ]
    return write_run(folder, plan, records)


def _records(plan, workload, point, cost, size):
    check, count = (plan.task(workload, point.configuration, kind) for kind in ("check", "counts"))
    if isinstance(cost, str):
        yield Record(check, cost, "made up")
        return
    native = Measurement(
        cpu_seconds=cost if isinstance(cost, float) else 0.1, peak_memory_bytes=size
    )
    yield Record(check, "ok", "", native, Outcome("42"))
    if isinstance(cost, int):
        counted = Measurement(counts={"model.INST_RETIRED": cost})
        yield Record(count, "ok", "", counted, Outcome("42"))
