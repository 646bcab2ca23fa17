"""Reports on a run folder of any kind, and stores the report beside the run."""

import importlib
from pathlib import Path

from cheriscope.errors import known
from cheriscope.messages import step
from cheriscope.render.report import Report
from cheriscope.runs.folder import kind_of, locked, store_derived
from cheriscope.runs.manifest import parse_header

_MODULES = {
    "profile": "profile.report",
    "bench": "bench",
    "sweep": "sweep.report",
    "reproduce": "reproduce.report",
    "review": "review.report",
}
"""By the kind of run: a module here that has `report_of(folder)`. Each is imported on use."""


def write_report(folder: Path, *, with_pictures: bool = True) -> Report:
    kind = kind_of(folder)
    known(f"kind of run in {folder}:", kind, _MODULES)
    with locked(folder), step("Drawing the report"):
        report: Report = importlib.import_module(f".{_MODULES[kind]}", __package__).report_of(
            folder
        )
        report = report.naming(parse_header(folder).source)
        store_derived(folder, report.files(with_pictures=with_pictures))
    return report
