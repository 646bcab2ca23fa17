"""The names of the files in a run folder. They are part of the stored format."""

from pathlib import Path

from cheriscope.model.experiment import Task

MANIFEST, RESULTS, RAW = "manifest.json", "results.jsonl", "raw"
SOURCES = "sources.zip"
"""In a profile's RAW folder: the program's C, for annotating."""

# In the folder of one process:
STDOUT, STDERR, FAILURE_LOG = "stdout", "stderr", "failure.log"
INTERPRETER = "micropython"
RECORD = "record.json"
"""The result of an instrument's run in a profile."""


def raw_folder(task: Task) -> Path:
    """The folder of one process of `bench` or `sweep`, relative to the run folder."""
    # A dot or two can be a script's name, but not a folder's.
    workload = task.workload.replace(".", "%2E")
    return Path(RAW, workload, task.configuration, f"{task.kind}-{task.run}")
