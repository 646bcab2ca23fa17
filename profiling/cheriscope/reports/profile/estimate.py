"""Loads a profile's counts of capability operations, and estimates Morello's ratio from them."""

from dataclasses import dataclass

from cheriscope.diagnosis import PYTHON_FRAMES_MACRO
from cheriscope.diagnosis.index_shifts import index_shifts
from cheriscope.errors import InputError
from cheriscope.model.capability_counts import CapabilityCounts, MorelloEstimate
from cheriscope.model.experiment import CAPABILITIES
from cheriscope.model.modes import BASELINE_MODE
from cheriscope.model.profile_run import ModeRun, ProfileRun
from cheriscope.programs.instruments import SAME_ALLOCATOR
from cheriscope.runs.capability_counts import read_counts
from cheriscope.runs.layout import FAILURE_LOG, executable_in
from cheriscope.symbols.elf import load_elf


@dataclass(frozen=True)
class CountedMode:
    name: str
    counts: CapabilityCounts
    same_as: str | None
    """The mode whose code it runs, and whose counts it shares."""
    estimate: MorelloEstimate | None
    """None without exact counts of both the mode and hybrid."""


def counts_in(mode: ModeRun) -> CapabilityCounts | None:
    """The mode's counts, or those of the mode whose code it runs. Raises InputError for a fault."""
    for name in filter(None, (mode.name, SAME_ALLOCATOR.get(mode.name))):
        folder = mode.folder.with_name(name) / CAPABILITIES
        if (folder / FAILURE_LOG).exists():
            raise InputError(f"the counting run failed; see {folder / FAILURE_LOG}")
        if folder.exists():
            return read_counts(folder, mode.recording.measurement.scope)
    return None


def counted_modes(run: ProfileRun) -> tuple[list[CountedMode], list[str]]:
    """Each mode that has counts, and a sentence for each whose counting failed."""
    found: dict[str, CountedMode] = {}
    faults = []
    hybrid = next((mode for mode in run.modes if mode.name == BASELINE_MODE.name), None)
    # Python frames cost instructions of their own, in both modes.
    is_exact = run.baseline.recording.profile.exact and PYTHON_FRAMES_MACRO not in run.plan.defines
    for mode in run.modes:
        twin = found.get(SAME_ALLOCATOR.get(mode.name, ""))
        try:
            if counts := twin.counts if twin else counts_in(mode):
                estimate = _estimate(hybrid, mode, counts) if hybrid and is_exact else None
                found[mode.name] = CountedMode(
                    mode.name, counts, twin.name if twin else None, estimate
                )
        except InputError as error:
            reason = str(error).replace(f"{run.folder}/", "")
            faults.append(f"No capability costs for {mode.name}: {reason}.")
    return list(found.values()), faults


def _estimate(hybrid: ModeRun, mode: ModeRun, counts: CapabilityCounts) -> MorelloEstimate:
    before, after = (
        index_shifts(load_elf(executable_in(each.folder)), each.recording.profile)
        for each in (hybrid, mode)
    )
    baseline, own = (round(each.recording.profile.total) for each in (hybrid, mode))
    return MorelloEstimate(baseline, own, after - before, counts.operations())
