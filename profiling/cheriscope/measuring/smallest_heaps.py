"""`heap`: the smallest heap in which each workload runs, in each configuration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from cheriscope.analysis import heap_search
from cheriscope.analysis.heap_search import Heaps
from cheriscope.measuring.attempts import Attempts
from cheriscope.model.experiment import OK, Configuration, Record, Settings, Task
from cheriscope.model.modes import find_mode, find_stage
from cheriscope.model.sweep import OUT_OF_MEMORY, PROBE
from cheriscope.model.workload import Workload
from cheriscope.targets.interface import Job, Target


@dataclass(frozen=True)
class Found:
    heaps: Heaps | None
    reason: str = ""
    """Why there is no size."""
    output_varies: bool = False


def smallest_heaps(
    target: Target,
    workloads: Sequence[Workload],
    configurations: Sequence[Configuration],
    settings: Settings,
    jobs: int,
) -> Mapping[tuple[str, str], Found]:
    """By the workload's name and the configuration's."""
    for configuration in configurations:
        target.check_mode(find_mode(configuration.mode))
    target.prepare()
    builds = {
        each.name: target.build(find_mode(each.mode), find_stage(each.stage), settings.defines)
        for each in configurations
    }
    cases = {
        (workload.name, name): Job(
            build, workload, timeout=settings.timeout, environment=settings.environment
        )
        for workload in workloads
        for name, build in builds.items()
    }
    attempts = Attempts(target, jobs)
    found = attempts.each(
        "Finding the smallest heaps",
        lambda job: _find(attempts, job, settings.check_output),
        list(cases.values()),
    )
    return dict(zip(cases, found, strict=True))


def _find(attempts: Attempts, job: Job, check_output: bool) -> Found:
    def run(heap_bytes: int | None) -> Record:
        task = Task(job.workload.name, "", PROBE)
        return attempts.attempt(task, replace(job, heap_bytes=heap_bytes))

    # A roomy run shows a fault that is not the heap's, and what a user's script should print.
    roomy = None
    if (usual := run(roomy)).status == OUT_OF_MEMORY:
        usual = run(roomy := heap_search.LADDER[-1])
    if usual.status != OK:
        return Found(None, f"{usual.status}: {usual.reason}")
    checked = check_output and job.workload.expected is None
    varies = checked and run(roomy).outcome != usual.outcome

    def runs_in(heap_bytes: int) -> bool:
        record = run(heap_bytes)
        return record.status == OK and (varies or not checked or record.outcome == usual.outcome)

    heaps = heap_search.smallest_and_dependable(runs_in)
    return Found(heaps, "" if heaps else "it did not run again, even in 1 GiB", varies)
