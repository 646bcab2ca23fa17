"""Turns a run's records into samples, and says why any that were wanted are missing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import median

from cheriscope.model.configuration import PATCH_CODEGEN
from cheriscope.model.crossings import WRAPPED_COUNT
from cheriscope.model.events import EVENTS, MODEL_PREFIX
from cheriscope.model.experiment import COUNTS, KINDS, TIMING, BenchPlan, BenchRun, Record
from cheriscope.model.measurement import WHOLE_PROCESS
from cheriscope.model.metrics import METRICS, metrics_of
from cheriscope.model.modes import MODES, is_measurable, is_other
from cheriscope.model.samples import Absence, Samples, Series
from cheriscope.model.status import FAILED, NOT_RUN, OK, TOO_LONG
from cheriscope.model.timings import Side, Timings

BUSY_WARNING = (
    "processes took much longer than their CPU time, so they were waiting or the machine was busy;"
    " prefer CPU time and counts"
)

_BUSY_RATIO = 1.25
"""Time over CPU time beyond which a process spent much of its life waiting."""

_NOTABLE_ADAPTERS = 0.001
_ONLY_TESTED = Absence(NOT_RUN, "this mode is for tests, not for figures")

_Cells = dict[tuple[str, str, str], list[Record]]


def samples_of(run: BenchRun) -> dict[str, Samples]:
    """Each configuration's samples, by its name."""
    cells: _Cells = defaultdict(list)
    for record in sorted(run.records, key=lambda record: record.task.run):
        cells[record.task.workload, record.task.configuration, record.task.kind].append(record)
    return {name: _samples(run, cells, name) for name in run.plan.builds}


def failures(samples: Samples) -> dict[str, str]:
    """The reason for each benchmark that failed or timed out."""
    return {
        benchmark: series.reason
        for (benchmark, _), series in samples.series.items()
        if isinstance(series, Absence) and series.status not in (TOO_LONG, NOT_RUN)
    }


def timings_of(run: BenchRun, samples: Mapping[str, Samples]) -> Timings:
    """The timed records of each workload and configuration that has times in `samples`."""
    return _timings(run, samples, lambda times: isinstance(times, Series))


def checked_timings_of(run: BenchRun, samples: Mapping[str, Samples]) -> Timings:
    """The same for those that ran well in a checked mode, whose times are no figures."""
    return _timings(run, samples, lambda times: times == _ONLY_TESTED)


def _timings(
    run: BenchRun,
    samples: Mapping[str, Samples],
    is_wanted: Callable[[Series | Absence | None], bool],
) -> Timings:
    plan = run.plan
    records: dict[tuple[str, str], list[Record]] = {
        (workload, name): []
        for workload in plan.workloads
        for name, side in samples.items()
        if is_wanted(side.series.get((workload, "time")))
    }
    for record in run.records:
        key = (record.task.workload, record.task.configuration)
        if record.task.kind == TIMING and key in records:
            records[key].append(record)
    revoking = [mode.name for mode in MODES.values() if mode.revoke]
    sides = [
        Side(name, name.partition("@")[0] in revoking, build.heap_bytes, build.tunables)
        for name, build in plan.builds.items()
    ]
    manifest = run.manifest
    return Timings(manifest.platform, sides, records, manifest.machine, plan.settings.environment)


def _samples(run: BenchRun, cells: _Cells, configuration: str) -> Samples:
    plan = run.plan
    samples = Samples(
        configuration,
        run.manifest.label,
        list(plan.workloads),
        [each for each in metrics_of(run.records) if not (plan.emulated and each.needs_a_clock)],
        caveat=run.manifest.platform.caveat,
        heap_bytes=plan.builds[configuration].heap_bytes,
        held_out=frozenset(name for name, each in plan.workloads.items() if each.held_out),
    )
    measured = [
        metric
        for metric in samples.metrics
        if metric.name == "time"
        or any(r.task.kind == metric.kind and metric.read(r) is not None for r in run.records)
        or (metric.name == "instructions" and plan.runs_of(COUNTS))
    ]
    for workload in plan.workloads:
        absences = _absences(plan, cells, workload, configuration)
        for metric in measured:
            values = [metric.read(r) for r in cells[workload, configuration, metric.kind]]
            if metric.kind in absences:
                samples.series[workload, metric.name] = absences[metric.kind]
            elif values and None not in values:
                exact = metric.kind != TIMING and (metric.kind != COUNTS or plan.exact_counts)
                placed = exact and bool(metric.event and EVENTS[metric.event].placed)
                # Other exact counts are those of the build as it was first linked.
                kept = values[:1] if exact and not placed else values
                series = Series(tuple(value for value in kept if value is not None), exact, placed)
                samples.series[workload, metric.name] = series
    counted = {event for record in run.records for event in record.measurement.counts}
    for metric in measured:
        if metric.event:
            simulated = MODEL_PREFIX + metric.event
            samples.events[metric.name] = simulated if simulated in counted else metric.event
    _add_remarks(samples, run, cells)
    return samples


def _absences(
    plan: BenchPlan, cells: _Cells, workload: str, configuration: str
) -> dict[str, Absence]:
    """Why each kind of run has no figures. One failure voids its kind, and a timed one all."""
    absences = {}
    kinds = [kind for kind in KINDS if plan.runs_of(kind, configuration)]
    for kind in kinds:
        records = cells[workload, configuration, kind]
        if bad := next((record for record in records if record.status != OK), None):
            absences[kind] = Absence(bad.status, bad.reason)
        elif not records:
            absences[kind] = Absence(NOT_RUN)
    voiding = absences.get(TIMING) or _differing_answer(plan, cells, workload, configuration)
    if not (voiding or is_measurable(configuration)):
        return dict.fromkeys(KINDS, _ONLY_TESTED)
    return dict.fromkeys(kinds, voiding) if voiding else absences


def _answers(cells: _Cells, workload: str, configuration: str) -> set[str]:
    records = (record for kind in KINDS for record in cells[workload, configuration, kind])
    return {record.outcome.answer for record in records if record.outcome}


def _differing_answer(
    plan: BenchPlan, cells: _Cells, workload: str, configuration: str
) -> Absence | None:
    first = next(iter(plan.builds))
    reference = _answers(cells, workload, first)
    steady = plan.settings.check_output and len(reference) == 1
    if steady and _answers(cells, workload, configuration) - reference:
        return Absence(FAILED, f"its output differs from that in {first} (--any-output allows it)")
    return None


def _add_remarks(samples: Samples, run: BenchRun, cells: _Cells) -> None:
    plan, name = run.plan, samples.name
    own = [record for record in run.records if record.task.configuration == name]
    plain = [each for each, workload in plan.workloads.items() if workload.size is None]
    if plain and not plan.emulated:
        samples.notes.append(f"Times cover the whole process for: {', '.join(plain)}.")
    if unpinned := [each for each, workload in plan.workloads.items() if workload.every_core]:
        samples.notes.append(
            "Not pinned to one core, and with counts that depend on how their threads were"
            f" scheduled: {', '.join(unpinned)}."
        )
    if with_peers := [each for each, workload in plan.workloads.items() if workload.has_peers]:
        samples.notes.append(f"CPU time leaves out the peer processes of: {', '.join(with_peers)}.")
    if any(r.measurement.counts and r.measurement.scope == WHOLE_PROCESS for r in own):
        samples.notes.append("Events cover the whole process, start-up included.")
        if isinstance(launcher := run.manifest.machine.get("launcher_instructions"), int):
            samples.notes.append(
                f"They include a shell that alone takes {launcher:,} instructions."
            )
    if adapted := [f"{share:.1%} to {each}" for each, share in _adapter_shares(own).items()]:
        samples.notes.append(
            f"In {name}, purecap-cc's adapters are left out of the events but not of the times."
            f" They would add {', '.join(adapted)}."
        )
    if PATCH_CODEGEN in plan.builds[name].flags:
        samples.notes.append(f"{name} was measured with {PATCH_CODEGEN}.")
        samples.remarks.append(f"the {name} that ran was patched by {PATCH_CODEGEN}")
    samples.warnings += run.manifest.machine_warnings
    varying = [each for each in plan.workloads if len(_answers(cells, each, name)) > 1]
    if varying and plan.settings.check_output:
        samples.warnings.append(
            f"the output of {', '.join(varying)} varies from run to run, so it was not checked"
        )
    if unfinished := _unfinished(plan, cells, name):
        samples.warnings.append(
            f"{name} lacks {unfinished} of its runs; the same command goes on where it stopped"
        )
    timed = [record for record in own if record.task.kind == TIMING and record.status == OK]
    silent = dict.fromkeys(record.task.workload for record in timed if not record.collector)
    if silent and not is_other(name) and any(record.collector for record in run.records):
        samples.warnings.append(
            f"some runs of {', '.join(silent)} in {name} left no whole report of their pauses"
        )
    alone = [r for r in own if r.task.kind == TIMING and r.task.workload not in with_peers]
    if not plan.emulated and _mostly_waited(alone):
        samples.warnings.append(BUSY_WARNING)
    if brief := _workloads(r for r in timed if r.measurement.peak_memory_bytes is None):
        samples.notes.append(
            f"No peak memory for {brief} in {name}: a run ended before the kernel took its size."
        )
    counted = [r for r in own if r.task.kind == COUNTS and r.status == OK]
    uncrossed = _workloads(r for r in counted if r.measurement.crossings is None)
    if uncrossed and run.manifest.platform.has_capabilities:
        samples.notes.append(
            f"No crossings for {uncrossed} in {name}: this release keeps no statistics, or"
            f" {WRAPPED_COUNT}."
        )


def _workloads(records: Iterable[Record]) -> str:
    return ", ".join(dict.fromkeys(record.task.workload for record in records))


def _adapter_shares(records: Sequence[Record]) -> dict[str, float]:
    """By workload, the adapters' instructions over all the others, where that is notable."""
    shares = {
        record.task.workload: record.measurement.adapters / instructions
        for record in records
        if record.measurement.adapters and (instructions := METRICS["instructions"].read(record))
    }
    return {name: share for name, share in sorted(shares.items()) if share >= _NOTABLE_ADAPTERS}


def _unfinished(plan: BenchPlan, cells: _Cells, configuration: str) -> int:
    missing = 0
    for workload in plan.workloads:
        for kind in KINDS:
            records = cells[workload, configuration, kind]
            before = [*cells[workload, configuration, TIMING], *records]
            if all(record.status == OK for record in before):
                missing += max(0, plan.runs_of(kind, configuration) - len(records))
    return missing


def _mostly_waited(records: Sequence[Record]) -> bool:
    times = ((METRICS["time"].read(r), METRICS["cpu_time"].read(r)) for r in records)
    ratios = [time / cpu_time for time, cpu_time in times if time and cpu_time]
    return bool(ratios) and median(ratios) > _BUSY_RATIO
