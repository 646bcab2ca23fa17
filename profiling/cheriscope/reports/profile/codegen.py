"""The part of a board's profile that says what the code generator wasted."""

from dataclasses import replace
from typing import Any

from cheriscope.errors import InputError
from cheriscope.model.architectures import MORELLO
from cheriscope.model.configuration import PATCH_CODEGEN
from cheriscope.model.profile_run import ModeRun, ProfileRun
from cheriscope.render.sections import Section
from cheriscope.render.tables import Table
from cheriscope.runs.layout import executable_in
from cheriscope.runs.samplers import read_recording
from cheriscope.symbols.elf import HYBRID

_ROWS, _LISTINGS = 10, 3


def code_generation(run: ProfileRun) -> Section | None:
    modes = [mode for mode in run.modes if mode.name != HYBRID]
    if run.manifest.platform.architecture != MORELLO.name or not modes:
        return None
    blocks: list[str | Table] = []
    summary, data = [], {}
    for mode in modes:
        try:
            headline, tables, data[mode.name] = _of_mode(run, mode, in_detail=mode is modes[0])
        except InputError as error:
            reason = str(error).replace(f"{mode.folder}/", "")
            headline, tables = f"no analysis of its code, as there is a fault in {reason}.", []
        summary.append(f"Code generation in {mode.name}: {headline}")
        blocks += [summary[-1], *(replace(t, title=f"{mode.name}. {t.title}") for t in tables)]
    return Section("codegen", "Code generation", blocks, summary, data)


def _of_mode(
    run: ProfileRun, mode: ModeRun, *, in_detail: bool
) -> tuple[str, list[Table], dict[str, Any]]:
    """One mode's headline, tables and JSON. Modes share code, so only one is shown in detail."""
    from cheriscope.codegen import findings, loading, report, side_by_side

    program = loading.load_purecap(executable_in(mode.folder))
    program.wording = lambda address: None  # A report must not depend on where it is drawn.
    profile = mode.recording.profile
    if not profile.addresses:
        profile = read_recording(run.plan.sampling.sampler, mode.folder, addresses=True).profile
    analysis = findings.analyse(program, profile if findings.costs_in(program, profile) else None)
    found = analysis.findings
    headline = report.headline(analysis, found)
    is_patched = PATCH_CODEGEN in run.plan.modes[mode.name].flags
    if is_patched:
        headline = f"measured with {PATCH_CODEGEN}; this is what remained. {headline}"
    tables = [report.idiom_table(analysis, found)] if found else []
    if in_detail and found:
        tables += report.group_tables(analysis, found, _ROWS)
        tables.append(report.site_table(analysis, found, _ROWS))
        hybrid = next((other for other in run.modes if other.name == HYBRID), None)
        baseline = hybrid and loading.load_baseline(executable_in(hybrid.folder))
        sides = (
            side_by_side.parts_of(program, analysis.owners),
            side_by_side.baseline_parts(baseline) if baseline else None,
        )
        names = report.dearest_parts(found, _LISTINGS)
        tables += [report.listing_table(analysis, name, *sides, whole=False) for name in names]
    record = report.record(analysis, found)
    del record["sites"][_ROWS:], record["functions"][_ROWS:]
    return headline, tables, {"patched": is_patched, **record}
