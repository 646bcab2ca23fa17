"""The estimates of Morello's instruction ratio that a bench run's records allow."""

from cheriscope.model.capability_counts import MorelloEstimate
from cheriscope.model.events import INSTRUCTIONS
from cheriscope.model.experiment import CAPABILITIES, COUNTS, BenchRun, Task
from cheriscope.model.modes import is_hybrid
from cheriscope.model.status import OK


def estimates_of(run: BenchRun) -> dict[str, dict[str, MorelloEstimate]]:
    """By configuration and workload, against the first hybrid that each is compared with."""
    records = {record.task: record for record in run.records if record.status == OK}
    found: dict[str, dict[str, MorelloEstimate]] = {}
    for baseline, candidate in run.plan.comparisons:
        if not is_hybrid(baseline) or candidate in found:
            continue
        for workload in run.plan.workloads:
            tasks = [(baseline, COUNTS), (candidate, COUNTS), (candidate, CAPABILITIES)]
            hybrid, own, counted = (records.get(Task(workload, *task)) for task in tasks)
            if hybrid and own and counted:
                before, after = hybrid.measurement, own.measurement
                found.setdefault(candidate, {})[workload] = MorelloEstimate(
                    before.count(INSTRUCTIONS.name) or 1,
                    after.count(INSTRUCTIONS.name) or 0,
                    (after.index_shifts or 0) - (before.index_shifts or 0),
                    counted.capabilities,
                )
    return found
