"""The flame graphs of a profile's report."""

from functools import partial

from cheriscope.analysis.diff import ProfileDiff, compare_profiles
from cheriscope.model.profile_run import ModeRun, ProfileRun
from cheriscope.render.flame import FlameOptions, draw_comparison, draw_profile
from cheriscope.render.sections import Picture, Section, graph_picture


def against_baseline(run: ProfileRun, mode: ModeRun) -> ProfileDiff:
    profiles = (run.baseline.recording.profile, mode.recording.profile)
    return compare_profiles(*profiles, names=(run.baseline.name, mode.name))


def differential_graphs(run: ProfileRun) -> Section | None:
    def graph(mode: ModeRun) -> Picture:
        title = f"{mode.name} against {run.baseline.name}"
        options = FlameOptions(title, _subtitle(run, run.baseline, mode))
        draw = partial(draw_comparison, against_baseline(run, mode), options)
        return graph_picture(f"diff-{mode.name}", "Red is overhead, and blue is saving", draw)

    pictures = list(map(graph, run.modes[1:]))
    return Section("differential_graphs", "Differential graphs", pictures) if pictures else None


def flame_graphs(run: ProfileRun) -> Section:
    def graph(mode: ModeRun) -> Picture:
        options = FlameOptions(mode.name, _subtitle(run, mode))
        draw = partial(draw_profile, mode.recording.profile, options)
        return graph_picture(mode.name, f"Cost by stack in {mode.name}", draw)

    return Section("flame_graphs", "Flame graphs", list(map(graph, run.modes)))


def _subtitle(run: ProfileRun, *modes: ModeRun) -> str:
    heaps = " and ".join(f"{mode.heap_text} in {mode.name}" for mode in modes)
    source = f"; {run.manifest.source}" if run.manifest.source else ""
    return f"{run.title}, {run.scope_text}; heap {heaps}{source}"
