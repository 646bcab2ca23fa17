"""`report`: derives every table and picture of a profile from its run folder, and nothing else."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cheriscope.diagnosis import PYTHON_FRAMES_MACRO
from cheriscope.errors import InputError
from cheriscope.files import write_atomically
from cheriscope.formats.folded import format_folded
from cheriscope.messages import step
from cheriscope.model.modes import find_mode
from cheriscope.model.profile_run import ModeRun, ProfileRun
from cheriscope.model.stock import STOCK
from cheriscope.render import sections
from cheriscope.render.report_page import report_page
from cheriscope.render.sections import Picture, Section
from cheriscope.reports.profile import allocator as profile_allocator
from cheriscope.reports.profile import codegen as profile_codegen
from cheriscope.reports.profile import crossings as profile_crossings
from cheriscope.reports.profile import findings as profile_findings
from cheriscope.reports.profile import graphs as profile_graphs
from cheriscope.reports.profile import hot_code as profile_hot_code
from cheriscope.reports.profile import overview as profile_sections
from cheriscope.reports.profile import python_functions as profile_python
from cheriscope.reports.profile import stock as profile_stock
from cheriscope.reports.profile import timings as profile_timings
from cheriscope.runs import folder as run_folder
from cheriscope.runs.folder import MANIFEST, PROFILE, RAW
from cheriscope.runs.samplers import read_recording
from cheriscope.targets.interface import STDOUT

PAGE = "index.html"
SUMMARY = "summary.json"

SECTIONS: tuple[Callable[[ProfileRun], Section | None], ...] = (
    profile_sections.costs,
    profile_stock.against_stock,
    profile_timings.native_run,
    profile_timings.latencies,
    profile_timings.pauses,
    profile_findings.findings,
    profile_sections.differences,
    profile_crossings.crossings,
    profile_python.python_functions,
    profile_graphs.differential_graphs,
    profile_allocator.allocator,
    profile_hot_code.hot_addresses,
    profile_hot_code.bytecodes,
    profile_codegen.code_generation,
    profile_sections.limits,
    profile_graphs.flame_graphs,
    profile_sections.phases,
    profile_sections.provenance,
)
"""In the order shown. Each may read the run folder, and gives None if it has nothing to say."""


@dataclass(frozen=True)
class Report:
    text: str
    """For the terminal."""
    json: str
    warnings: tuple[str, ...]


def report(folder: Path) -> Report:
    with run_folder.locked(folder):
        return write_report(folder)


def write_report(folder: Path) -> Report:
    with step("Drawing the report"):
        run = load_profile_run(folder, addresses=True)
        parts = [section for make in SECTIONS if (section := make(run))]
        files = {f"{m.name}.folded": format_folded(m.recording.profile) for m in run.modes}
        blocks = (block for part in parts for block in part.blocks)
        files |= {block.file_name: block.svg for block in blocks if isinstance(block, Picture)}
        files[SUMMARY] = json.dumps(_document(run, parts), indent=2, allow_nan=False) + "\n"
        files[PAGE] = report_page(run.title, run.manifest.label, run.warnings, parts)
        for name, content in files.items():
            write_atomically(folder / name, content)
        if not files.keys() <= {*run.manifest.files}:
            owned = sorted({*run.manifest.files, *files})
            run_folder.write_manifest(folder, replace(run.manifest, files=owned))
    return Report(sections.to_terminal(parts), files[SUMMARY], run.warnings)


def _document(run: ProfileRun, parts: list[Section]) -> dict[str, Any]:
    return {
        "label": run.manifest.label,
        "workload": run.workload,
        "size": run.size,
        "arguments": run.arguments,
        "stage": run.stage,
        "sampler": run.sampler,
        "event": run.baseline.recording.profile.event,
        "scope": run.baseline.recording.measurement.scope,
        "baseline": run.baseline.name,
        **{part.key: part.data for part in parts if part.data is not None},
        "warnings": run.warnings,
    }


def load_profile_run(folder: Path, *, addresses: bool = False) -> ProfileRun:
    """`addresses` fills each profile's cost by address."""
    manifest = run_folder.read_manifest(folder, PROFILE)

    def detail(kind: Any, *keys: str) -> Any:
        value: Any = manifest.details
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        if not isinstance(value, kind):
            raise InputError(f"{folder / MANIFEST}: details.{'.'.join(keys)} is missing or wrong")
        return value

    def tunables_of(*keys: str) -> dict[str, int]:
        return {key: detail(int, *keys, "tunables", key) for key in detail(dict, *keys, "tunables")}

    sampler = detail(str, "sampling", "sampler")
    modes, warnings = [], manifest.machine_warnings
    for name in detail(dict, "modes"):
        raw = folder / RAW / find_mode(name).name
        tunables = tunables_of("modes", name)
        recording = read_recording(sampler, raw, addresses=addresses)
        if PYTHON_FRAMES_MACRO in detail(dict, "defines"):
            recording = profile_python.with_python_frames(recording, raw)
        modes.append(ModeRun(name, raw, tunables, recording))
        # Paths are cut to the run folder, so that the report is the same wherever that is.
        warnings += [f"{name}: {w.replace(f'{raw}/', '')}" for w in recording.profile.warnings]
    if not modes:
        raise InputError(f"{folder / MANIFEST}: details.modes is empty")
    answers = [detail(str | None, "modes", mode.name, "answer") for mode in modes]
    warnings += [
        f"the script printed something else in {mode.name} than in {modes[0].name}, so it may"
        f" have done other work; see {RAW}/{mode.name}/{STDOUT}"
        for mode, answer in zip(modes, answers, strict=True)
        if answer != answers[0]
    ]
    stock = None
    if STOCK in manifest.details:
        raw = folder / RAW / STOCK
        stock = ModeRun(STOCK, raw, tunables_of(STOCK), read_recording(sampler, raw))
        if detail(str | None, STOCK, "answer") != answers[0]:
            warnings.append(
                f"the script printed something else in {STOCK} hybrid, so it may have done other"
                f" work; see {RAW}/{STOCK}/{STDOUT}"
            )
    return ProfileRun(
        folder,
        manifest,
        workload=detail(str, "workload", "name"),
        size=detail(str | None, "workload", "size"),
        arguments=tuple(map(str, detail(list, "workload", "arguments"))),
        in_catalogue=detail(str | None, "workload", "expected") is not None,
        stage=detail(str, "stage"),
        sampler=sampler,
        modes=tuple(modes),
        warnings=tuple(warnings),
        stock=stock,
    )
