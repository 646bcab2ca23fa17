"""The part of a bench's report that estimates Morello's instruction ratio."""

from collections import Counter
from typing import Any

from cheriscope.analysis.comparison import listed
from cheriscope.analysis.morello_estimates import estimates_of
from cheriscope.model.capability_counts import MorelloEstimate
from cheriscope.model.experiment import CAPABILITIES, BenchRun
from cheriscope.model.status import OK, TOO_LONG
from cheriscope.render import estimates as render
from cheriscope.render.comparison_tables import GEOMETRIC_MEAN
from cheriscope.render.sections import Section
from cheriscope.render.tables import Column, Table, Value


def capability_section(run: BenchRun) -> Section | None:
    estimates, faults = estimates_of(run), _faults(run)
    if not (estimates or faults):
        return None
    means: list[list[Value]] = [
        [name, _coverage(run, len(own)), *render.estimate_cells(own.values())]
        for name, own in estimates.items()
    ]
    title = f"Instructions over hybrid's, and an estimate for Morello: {run.manifest.label}"
    columns = [Column("Configuration"), Column("Over"), *render.ESTIMATE_COLUMNS]
    summary: list[str | Table] = [Table(columns, means, title, [render.ESTIMATE_NOTE])] * bool(
        means
    )
    details = [table for each in estimates.items() for table in _details(*each)]
    blocks = [*summary, *faults, *details]
    data = record_of(estimates)
    return Section(render.KEY, "Capability costs", blocks, summary + faults, data, faults=faults)


def record_of(estimates: dict[str, dict[str, MorelloEstimate]]) -> dict[str, Any]:
    """The JSON, by mode. A mode that was measured in several configurations has their names."""
    modes = Counter(name.partition("@")[0] for name in estimates)
    return {
        mode if modes[mode] == 1 else name: {"configuration": name, **render.workloads_record(own)}
        for name, own in estimates.items()
        for mode in [name.partition("@")[0]]
    }


def _coverage(run: BenchRun, count: int) -> str:
    planned = len(run.plan.workloads)
    if planned == 1:
        return next(iter(run.plan.workloads))
    return f"{GEOMETRIC_MEAN} of {count}" + f" of {planned}" * (count < planned)


def _faults(run: BenchRun) -> list[str]:
    failed: dict[str, list[str]] = {}
    for record in run.records:
        if record.task.kind == CAPABILITIES and record.status not in (OK, TOO_LONG):
            failed.setdefault(record.reason, []).append(str(record.task))
    return [f"No estimate for {listed(tasks)}: {reason}." for reason, tasks in failed.items()]


def _details(name: str, own: dict[str, MorelloEstimate]) -> list[Table]:
    rows: list[list[Value]] = [[each, *render.estimate_cells([one])] for each, one in own.items()]
    by_benchmark = Table([Column("Benchmark"), *render.ESTIMATE_COLUMNS], rows, name)
    by_kind = render.kind_table(f"{name}, by kind", render.summed_operations(own.values()))
    return [by_benchmark, by_kind] if len(own) > 1 else [by_kind]
