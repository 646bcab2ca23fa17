"""A native run, in which the interpreter also times its collections."""

from dataclasses import replace
from pathlib import Path

from cheriscope.diagnosis.pauses import read_collector
from cheriscope.model.collector import REPORT_PAUSES
from cheriscope.model.experiment import OK, Record, Task
from cheriscope.targets.interface import STDERR, Job, Target


def reporting_pauses(job: Job) -> Job:
    return replace(job, environment={**job.environment, **REPORT_PAUSES})


def timed_run(target: Target, task: Task, job: Job, folder: Path) -> Record:
    """Raises JobFailed as `Target.run` does."""
    result = target.run(reporting_pauses(job), folder)
    collector = read_collector(folder / STDERR)
    return Record(task, OK, "", result.measurement, result.outcome, collector=collector)
