"""What a repeat of the study found, in a few sentences and one table."""

from dataclasses import replace
from statistics import geometric_mean

from cheriscope.analysis.replication import whole_mean
from cheriscope.analysis.statistics import supported_digits
from cheriscope.model.study import PURECAP
from cheriscope.programs.micropython import published
from cheriscope.render.opening import Opening
from cheriscope.render.sections import Section
from cheriscope.render.tables import Table
from cheriscope.reports.reproduce.results import Results


def opening(results: Results, stages: Section) -> Opening:
    """`stages` is the section whose table is shown."""
    (table,) = (block for block in stages.summary if isinstance(block, Table))
    time = results.time
    ported, frame = (whole_mean(results.main(PURECAP[s]), time.name) for s in ("ported", "frame"))
    verdict = "some benchmarks have no figure, so the study has no mean"
    if ported and frame:
        before, after = (supported_digits(each)[0] for each in (ported, frame))
        verdict = (
            f"With upstream's constants purecap takes {before}x the {time.heading} of hybrid,"
            f" and with two of them scaled {after}x"
        )
    unreal = "" if results.platform.has_capabilities else ", which has none of Morello's stalls"
    standing = f"Ours: {results.label}{unreal}. The paper's are times on Morello."
    return Opening(verdict, _remarks(results), table=replace(table, notes=()), standing=standing)


def _remarks(results: Results) -> list[str]:
    if not results.has_whole_suite:
        return []
    means = {
        (figure.stage, figure.metric): figure.ratio
        for figure in published.figures()
        if figure.benchmark == published.GEOMETRIC_MEAN
    }
    remarks = [
        f"on Morello the paper measured {means['ported', 'time']}x, and"
        f" {means[published.PATCHED_STAGE, 'time']:.1f}x with its binary patched as well"
    ]
    if estimates := results.estimates.get(PURECAP["frame"].name):
        ours = geometric_mean(each.ratio for each in estimates.values())
        theirs = means[published.PATCHED_STAGE, "instructions"]
        remarks.append(
            f"we estimate {ours:.2f}x the instructions there, where it counted {theirs:.2f}x"
        )
    return remarks
