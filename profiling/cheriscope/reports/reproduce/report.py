"""Derives `reproduce`'s page from its folder: our counterpart of each of the paper's figures."""

import json
from dataclasses import dataclass
from pathlib import Path

from cheriscope.errors import InputError
from cheriscope.files import write_atomically
from cheriscope.messages import step
from cheriscope.model import study
from cheriscope.render import comparison_tables, sections, tables
from cheriscope.render.report_page import report_page
from cheriscope.render.sections import Picture
from cheriscope.reports.bench import method_section, record_files, report_of
from cheriscope.reports.comparison import PAGE, to_markdown
from cheriscope.reports.profile.report import load_profile_run
from cheriscope.reports.reproduce import figures as reproduce_figures
from cheriscope.reports.reproduce import findings as reproduce_sections
from cheriscope.reports.reproduce.results import Results
from cheriscope.runs import folder as run_folder
from cheriscope.runs.folder import MANIFEST
from cheriscope.runs.records import read_run

_TITLE = "The study of MicroPython on CHERI, repeated"
_BENCH_PARTS = (study.STAGES_PART, study.HEAPS_PART, study.SMALL_PART, study.OTHERS_PART)
_SECTIONS = (
    reproduce_sections.stages,
    reproduce_figures.stage_charts,
    reproduce_figures.search_loop,
    reproduce_figures.flame_graphs,
    reproduce_sections.table_one,
    reproduce_sections.disagreements,
    reproduce_sections.heap,
    reproduce_sections.limits,
)


@dataclass(frozen=True)
class Report:
    text: str
    json: str
    warnings: list[str]
    failures: list[str]


def write_report(folder: Path) -> Report:
    with run_folder.locked(folder), step("Drawing the report"):
        manifest = run_folder.read_manifest(folder, study.REPRODUCE)
        wanted = manifest.details.get("parts")
        if not isinstance(wanted, list):
            raise InputError(f"{folder / MANIFEST}: details.parts is missing or wrong")
        known = [*_BENCH_PARTS, *(each.part for each in study.PROFILES)]
        there = [name for name in known if name in wanted and (folder / name / MANIFEST).exists()]
        if study.STAGES_PART not in there:
            raise InputError(f"{folder}: holds no results yet; run `cheriscope reproduce` again")
        runs = {name: read_run(folder / name) for name in there if name in _BENCH_PARTS}
        reports = {name: report_of(run) for name, run in runs.items()}
        results = Results(
            manifest.label,
            str(manifest.details.get("size")),
            reports,
            {
                each: load_profile_run(folder / each.part, addresses=each.sampled)
                for each in study.PROFILES
                if each.part in there
            },
        )
        parts = [section for make in _SECTIONS if (section := make(results))]
        parts.append(method_section(runs[study.STAGES_PART]))
        failures = [
            f"{name}: {each}" for name, report in reports.items() for each in report.failures
        ]
        warnings = [f"the part {name} has not been run yet" for name in wanted if name not in there]
        warnings += [*failures, *results.warnings]

        data = comparison_tables.data_table(reports[study.STAGES_PART].comparisons)
        document = {
            "label": results.label,
            "size": results.size,
            "results": tables.to_records(data),
            **{part.key: part.data for part in parts if part.data is not None},
            "failures": failures,
            "warnings": warnings,
        }
        as_json = json.dumps(document, indent=2, allow_nan=False) + "\n"
        blocks = (block for part in parts for block in part.blocks)
        files: dict[str, str | bytes] = {
            **{block.file_name: block.svg for block in blocks if isinstance(block, Picture)},
            **results.charts,
            "summary.csv": tables.to_csv(data),
            "summary.json": as_json,
            "summary.md": to_markdown(parts, warnings),
            PAGE: report_page(_TITLE, results.label, warnings, parts),
        }
        for name, content in files.items():
            write_atomically(folder / name, content)
        record_files(folder, manifest, list(files))
    return Report(sections.to_terminal(parts), as_json, warnings, failures)
