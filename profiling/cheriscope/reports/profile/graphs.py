"""The flame graphs of a profile's report."""

from cheriscope.analysis.diff import Comparison, compare_profiles
from cheriscope.model.profile_run import ModeRun, ProfileRun
from cheriscope.render.flame import FlameOptions, draw_comparison, draw_profile
from cheriscope.render.sections import Picture, Section


def against_baseline(run: ProfileRun, mode: ModeRun) -> Comparison:
    profiles = (run.baseline.recording.profile, mode.recording.profile)
    return compare_profiles(*profiles, names=(run.baseline.name, mode.name))


def differential_graphs(run: ProfileRun) -> Section | None:
    pictures = []
    for mode in run.modes[1:]:
        title = f"{mode.name} against {run.baseline.name}"
        options = FlameOptions(title, _subtitle(run, run.baseline, mode))
        svg = draw_comparison(against_baseline(run, mode), options)
        pictures.append(
            Picture(f"diff-{mode.name}.svg", svg, "Red is overhead, and blue is saving")
        )
    return Section("differential_graphs", "Differential graphs", pictures) if pictures else None


def flame_graphs(run: ProfileRun) -> Section:
    pictures = []
    for mode in run.modes:
        svg = draw_profile(mode.recording.profile, FlameOptions(mode.name, _subtitle(run, mode)))
        pictures.append(Picture(f"{mode.name}.svg", svg, f"Cost by stack in {mode.name}"))
    return Section("flame_graphs", "Flame graphs", pictures)


def _subtitle(run: ProfileRun, *modes: ModeRun) -> str:
    heaps = " and ".join(f"{mode.heap_text} in {mode.name}" for mode in modes)
    return f"{run.title}, {run.scope_text}; heap {heaps}"
