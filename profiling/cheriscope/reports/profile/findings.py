"""The part of a profile's report that names the cause of the overhead, and what to change."""

from functools import partial
from typing import Any

from cheriscope.diagnosis.annotation import Loop
from cheriscope.diagnosis.findings import ALLOCATOR, Finding, ModeEvidence, diagnose
from cheriscope.model.counters import Counters
from cheriscope.model.profile_run import ModeRun, ProfileRun
from cheriscope.render.sections import Section
from cheriscope.reports.profile.allocator import load_counters
from cheriscope.reports.profile.hot_code import annotated
from cheriscope.reports.profile.overview import against_baseline

_NOTABLE_SHARE = 0.05


def findings(run: ProfileRun) -> Section | None:
    """The causes of overhead in each mode that has allocator counters of its own."""
    counted, _ = load_counters(run)
    modes = [mode for mode in run.modes[1:] if mode.name in counted]
    if run.baseline.name not in counted or not modes:
        return None
    paragraphs, data = [], []
    for mode in modes:
        comparison = against_baseline(run, mode)
        diagnosis = diagnose(comparison, _side(run.baseline, counted), _side(mode, counted))
        for finding in diagnosis.findings:
            data.append(_record(mode.name, finding))
            paragraphs.append(f"Finding {len(data)}. {data[-1]['text']}")
        if diagnosis.overlap >= _NOTABLE_SHARE:
            paragraphs.append(
                f"The shares overlap: {diagnosis.overlap:.0%} of the overhead is searching on"
                " behalf of spilled frames, and is counted in both."
            )
        if diagnosis.other_searches >= _NOTABLE_SHARE:
            paragraphs.append(
                f"A further {diagnosis.other_searches:.0%} is in other requests' searches."
                " Freeing a frame moves the search's starting point back, so these may shorten too."
            )
        if not diagnosis.findings:
            paragraphs.append(
                f"No findings for {mode.name}'s allocator: the block size, the frame limit and the"
                f" heap's size cost it nothing notable against {run.baseline.name}."
            )
    return Section("findings", "Findings", paragraphs, paragraphs, data)


def _side(mode: ModeRun, counted: dict[str, Counters]) -> ModeEvidence:
    return ModeEvidence(
        mode.name, counted[mode.name], mode.tunables, partial(_allocator_loop, mode)
    )


def _allocator_loop(mode: ModeRun) -> Loop | None:
    annotation = annotated(mode, ALLOCATOR)
    return annotation.loop if annotation else None


def _record(mode: str, finding: Finding) -> dict[str, Any]:
    cause, share = finding.cause, f"{finding.share:.1%}"
    amount = (
        f"All of {mode}'s overhead ({share}, as the rest cost less)"
        if round(finding.share, 3) > 1
        else f"{share} of {mode}'s overhead"
    )
    remedy = f"Raise {cause.macro} from {cause.value} to {cause.suggested}"
    text = f"{amount} goes on {cause.symptom}. {cause.evidence} {remedy}: {cause.effect}."
    return {
        "mode": mode,
        "kind": cause.kind,
        "share": finding.share,
        "cost": finding.cost,
        "macro": cause.macro,
        "value": cause.value,
        "suggested": cause.suggested,
        "evidence": cause.figures,
        "text": text,
        "summary": f"{amount} goes on {cause.symptom}. {remedy}.",
    }
