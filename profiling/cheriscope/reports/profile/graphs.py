"""The explorer and the flame graphs of a profile's report."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from cheriscope.diagnosis.listing import unit_of
from cheriscope.model import capability_counts
from cheriscope.model.events import event_summary
from cheriscope.model.profile_run import ModeRun, ProfileRun
from cheriscope.render.explorer import ALONE, Subject, explorer_data
from cheriscope.render.flame import FlameOptions, draw_comparison, draw_profile
from cheriscope.render.sections import Block, Explorer, Section, graph_file
from cheriscope.reports.profile.estimate import CountedMode
from cheriscope.reports.profile.function_code import code_of, dearest_functions
from cheriscope.reports.profile.overview import against_baseline

_LISTED_FUNCTIONS = 100


def graphs(run: ProfileRun, counted: Sequence[CountedMode]) -> Section:
    """The explorer, and as files the graph of each mode and of each against the baseline."""
    blocks: list[Block] = [Explorer(partial(_explorer_data, run, counted))]
    for mode in run.modes:
        options = FlameOptions(mode.name, _subtitle(run, mode))
        blocks.append(graph_file(mode.name, partial(draw_profile, mode.recording.profile, options)))
    for mode in run.modes[1:]:
        title = f"{mode.name} against {run.baseline.name}"
        options = FlameOptions(title, _subtitle(run, run.baseline, mode))
        draw = partial(draw_comparison, against_baseline(run, mode), options)
        blocks.append(graph_file(f"diff-{mode.name}", draw))
    return Section("differential_graphs", "", blocks)


def _explorer_data(run: ProfileRun, counted: Sequence[CountedMode]) -> dict[str, Any]:
    names = [mode.name for mode in run.modes]
    pair = (names[0], names[1]) if names[1:] else (ALONE, names[0])
    functions = dearest_functions(run.modes, _LISTED_FUNCTIONS)
    counts = {mode.name: mode.counts for mode in counted}
    code = {mode.name: code_of(mode, functions, counts.get(mode.name)) for mode in run.modes}
    main = {mode.name: mode.recording.profile for mode in run.modes}
    captions = [f"{run.scope_text}; heap {_heaps(*run.modes)}{_source(run)}"]
    subjects = [Subject(unit_of(main[names[0]]), main, pair, captions, code)]
    for event in run.baseline.recording.other_events:
        sides = {mode.name: mode.recording.other_events[event] for mode in run.modes}
        subjects.append(Subject(event_summary(event), sides, pair, captions))
    if own := {mode.name: mode.counts.profile() for mode in counted if not mode.same_as}:
        subjects.append(Subject(capability_counts.EVENT, own, (ALONE, next(iter(own))), captions))
    return explorer_data(run.title, run.manifest.label, "Event", subjects)


def _heaps(*modes: ModeRun) -> str:
    return " and ".join(f"{mode.heap_text} in {mode.name}" for mode in modes)


def _source(run: ProfileRun) -> str:
    return f"; {run.manifest.source}" if run.manifest.source else ""


def _subtitle(run: ProfileRun, *modes: ModeRun) -> str:
    return f"{run.title}, {run.scope_text}; heap {_heaps(*modes)}{_source(run)}"
