"""What a profile found, in a few sentences and one table."""

from collections.abc import Mapping, Sequence
from typing import Any

from cheriscope.diagnosis.listing import unit_of
from cheriscope.model.profile_run import ModeRun, ProfileRun
from cheriscope.render import estimates
from cheriscope.render.opening import Opening
from cheriscope.render.tables import Cell, Column, Table, Value, capitalised
from cheriscope.reports.profile.overview import (
    against_baseline,
    mode_cells,
    mode_columns,
    sampled_ratio,
)
from cheriscope.reports.profile.remedies import remedies


def opening(run: ProfileRun, data: Mapping[str, Any], faults: Sequence[str]) -> Opening:
    """`data` is the report's JSON."""
    gaps = (fault.removesuffix(".") for fault in faults)
    remarks = [*gaps, _estimate(data), _culprit(run, data), _gain(run)]
    return Opening(
        _verdict(run),
        [remark for remark in remarks if remark],
        remedies(run, data),
        _table(run, data),
        _standing(run),
    )


def _times(mode: ModeRun, baseline: ModeRun) -> str:
    own, base = (each.recording.profile for each in (mode, baseline))
    ratio = own.total / base.total
    if not own.exact:
        return f"about {ratio:.1f}x"
    return f"{ratio:.3f}x" if abs(ratio - 1) < 0.1 else f"{ratio:,.2f}x"


def _of(owner: str, unit: str) -> str:
    return f"{owner}'s {unit}" if " of " in unit else f"the {unit} of {owner}"


def _verdict(run: ProfileRun) -> str:
    baseline, profile = run.baseline, run.baseline.recording.profile
    unit, workload = unit_of(profile), run.plan.workload.name
    if not run.modes[1:]:
        return f"{workload} takes {profile.total:,.0f} {unit} in {baseline.name}"
    real = [mode for mode in run.modes[1:] if against_baseline(run, mode).total.significant]
    same = " and ".join(mode.name for mode in run.modes[1:] if mode not in real)
    doubt = "" if profile.exact else " beyond sampling noise"
    if not real:
        return f"{workload} shows no difference{doubt} between {baseline.name} and {same}"
    first, *others = real
    verdict = f"{first.name} takes {_times(first, baseline)} {_of(baseline.name, unit)}"
    rest = [f"{mode.name} {_times(mode, baseline)}" for mode in others]
    verdict += f" on {workload}" + "".join(f", {each}" for each in rest[:-1])
    verdict += "".join(f", and {each}" for each in rest[-1:])
    return verdict + f"; no difference{doubt} in {same}" * bool(same)


def _estimate(data: Mapping[str, Any]) -> str | None:
    for mode, costs in data.get(estimates.KEY, {}).items():
        if costs["estimated_ratio"]:
            return f"on Morello we estimate {costs['estimated_ratio']:.2f}x for {mode}"
    return None


def _culprit(run: ProfileRun, data: Mapping[str, Any]) -> str | None:
    """The function that changed most, or with one mode the dearest."""
    if not run.modes[1:]:
        hottest = data.get("hot_addresses")
        return (
            hottest
            and f"the dearest function is `{hottest['function']}`, with {hottest['share']:.0%}"
        )
    mode = run.modes[1].name
    for function in data["differences"][mode][:1]:
        return (
            f"the largest change in {mode} is in `{function['function']}`:"
            f" {function['share_of_baseline']:+.1%} of {run.baseline.name}'s total"
        )
    return None


def _gain(run: ProfileRun) -> str | None:
    """What the optimisations gain, with no mode's cost in it."""
    if run.stock is None:
        return None
    unit = unit_of(run.baseline.recording.profile)
    return (
        f"apart from that, our optimisations bring {run.baseline.name} to"
        f" {_times(run.baseline, run.stock)} {_of('stock MicroPython', unit)}"
    )


def _table(run: ProfileRun, data: Mapping[str, Any]) -> Table:
    estimated = {m: c for m, c in data.get(estimates.KEY, {}).items() if c["estimated_ratio"]}
    parts = ("estimated_ratio", "layout", "unavoidable", "waste") if estimated else ()
    columns = [
        *mode_columns(run),
        Column(capitalised(unit_of(run.baseline.recording.profile)), "{:,}"),
        Column(f"vs {run.baseline.name}", "{:.3f}x"),
        *estimates.ESTIMATE_COLUMNS[1 : 1 + len(parts)],
    ]
    rows: list[list[Value | Cell]] = [
        [
            *mode_cells(run, mode),
            mode.recording.profile.total,
            sampled_ratio(mode, run.baseline),
            *(estimated.get(mode.name, {}).get(part, "") for part in parts),
        ]
        for mode in run.modes
    ]
    return Table(columns, rows, run.title)


def _standing(run: ProfileRun) -> str:
    platform, profile = run.manifest.platform, run.baseline.recording.profile
    kind = "Exact counts" if profile.exact else "Samples of single runs"
    scope = "the measured region" if run.scope_text.endswith("only") else "the whole process"
    unreal = "" if platform.has_capabilities else ", not from Morello"
    return f"{kind} in {scope}: {platform.label}{unreal}."
