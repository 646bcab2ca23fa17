"""`heap`: finds the smallest heap in which each workload runs, in each configuration."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from cheriscope.analysis import heap_search
from cheriscope.analysis.heap_search import HeapSearch
from cheriscope.building.program import Job
from cheriscope.measuring import jobs
from cheriscope.measuring.runner import Runner
from cheriscope.model.configuration import Configuration
from cheriscope.model.experiment import PROBE, Record, Settings, Task
from cheriscope.model.status import OK, OUT_OF_MEMORY
from cheriscope.model.workload import Workload
from cheriscope.targets.interface import Target


def smallest_heaps(
    target: Target,
    workloads: Sequence[Workload],
    configurations: Sequence[Configuration],
    settings: Settings,
    workers: int,
) -> dict[tuple[str, str], HeapSearch]:
    """The result of each search, by the workload's name and the configuration's."""
    jobs.check_measurable(target, configurations, settings)
    target.prepare()
    builds = {each.name: jobs.build_for(target, each) for each in configurations}
    cases = {
        (workload.name, name): jobs.job_for(build, workload, settings)
        for workload in workloads
        for name, build in builds.items()
    }
    runner = Runner(target, workers, name_causes=True)
    search = partial(_search, runner, settings)
    found = runner.each("Finding the smallest heaps", search, list(cases.values()))
    return dict(zip(cases, found, strict=True))


def _search(runner: Runner, settings: Settings, job: Job) -> HeapSearch:
    def run(heap_bytes: int | None) -> Record:
        task = Task(job.workload.name, "", PROBE)
        return runner.attempt(task, jobs.job_for(job.build, job.workload, settings, heap_bytes))

    # A roomy run shows a fault that is not the heap's, and what a user's script should print.
    roomy = None
    if (usual := run(roomy)).status == OUT_OF_MEMORY:
        usual = run(roomy := heap_search.LADDER[-1])
    if usual.status != OK:
        return HeapSearch(reason=f"{usual.status}: {usual.reason}")
    checked = settings.check_output and job.workload.expected is None
    varies = checked and run(roomy).outcome != usual.outcome

    def runs_in(heap_bytes: int) -> bool:
        record = run(heap_bytes)
        return record.status == OK and (varies or not checked or record.outcome == usual.outcome)

    return replace(heap_search.smallest_and_dependable(runs_in), output_varies=varies)
