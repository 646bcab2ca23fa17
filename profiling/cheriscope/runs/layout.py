"""The names of the files in a run folder. They are part of the stored format."""

from pathlib import Path

from cheriscope.model.experiment import Task

MANIFEST, RESULTS, RAW = "manifest.json", "results.jsonl", "raw"
SOURCES = "sources.zip"
"""In a profile's RAW folder: the program's C, for annotating."""
DIFF = "source.diff"
"""In RAW: how the user's source differs from ours. In a review, how after differs from before."""
CODE_CHANGES = "code.json"
"""In a review's RAW folder: each mode's CodeChange."""

# In the folder of one process:
STDOUT, STDERR, FAILURE_LOG = "stdout", "stderr", "failure.log"
INTERPRETER, C_PROGRAM = "micropython", "program"
"""The executable has one of these names."""
RECORD = "record.json"
"""The result of an instrument's run in a profile."""


def executable_in(folder: Path) -> Path:
    return folder / (C_PROGRAM if (folder / C_PROGRAM).exists() else INTERPRETER)


def raw_folder(task: Task) -> Path:
    """The folder of one process of `bench` or `sweep`, relative to the run folder."""
    return Path(RAW, folder_name(task.workload), task.configuration, f"{task.kind}-{task.run}")


def review_part(side: str, workload: str) -> Path:
    """The run folder of one of a review's profiles, relative to the review's."""
    return Path(RAW, side, folder_name(workload))


def folder_name(workload: str) -> str:
    """A dot or two can be a script's name, but not a folder's."""
    return workload.replace(".", "%2E")
