"""The parts of a profile's report that come from a native run of each mode."""

from cheriscope.errors import InputError
from cheriscope.model.metrics import METRICS
from cheriscope.model.modes import find_mode
from cheriscope.model.profile_run import ProfileRun
from cheriscope.model.status import OK
from cheriscope.model.timings import Side, Timings
from cheriscope.programs.micropython.instruments import PAUSES
from cheriscope.render.distribution_tables import amount_cells, provenance
from cheriscope.render.sections import Section
from cheriscope.render.tables import Column, Table, Value
from cheriscope.reports.latency import latency_section
from cheriscope.reports.revocation import revocation_section
from cheriscope.runs.layout import RECORD
from cheriscope.runs.records import parse_record

_RESOURCES = [METRICS[name] for name in ("time", "cpu_time", "peak_memory")]
_ONE_RUN = "One process each, so without intervals: `cheriscope bench` gives those."


def _load(run: ProfileRun) -> tuple[Timings, list[str]]:
    """The usable runs, and a sentence for each of the others."""
    records, faults = {}, []
    for mode in () if run.manifest.platform.emulated else run.modes:
        path = mode.folder / PAUSES.folder / RECORD
        if not path.parent.is_dir():
            continue
        try:
            record = parse_record(path.read_bytes(), str(path))
            if record.status != OK:
                raise InputError(record.reason)
        except (InputError, OSError) as error:
            reason = str(error).replace(f"{run.folder}/", "")
            faults.append(f"No timed run of {mode.name}: {reason}.")
            continue
        records[run.plan.workload.name, mode.name] = [record]
        if not record.collector:
            faults.append(f"{mode.name} left no whole report of its pauses.")
    sides = [
        Side(m.name, find_mode(m.name).revoke, m.tunables.get("heap_bytes"), m.tunables)
        for m in run.modes
    ]
    platform, machine = run.manifest.platform, run.manifest.machine
    return Timings(platform, sides, records, machine, run.plan.environment), faults


def native_run(run: ProfileRun) -> Section | None:
    timings, faults = _load(run)
    if not timings.records:
        return Section("timed", "Native run", faults, faults, faults=faults) if faults else None
    data: list[dict[str, Value]] = []
    rows = []
    for (_, mode), (record,) in timings.records.items():
        data.append({"mode": mode, **{each.name: each.read(record) for each in _RESOURCES}})
        amounts = (amount_cells([each.read(record)], each.unit)[0] for each in _RESOURCES)
        rows.append([mode, *amounts])
    columns = [Column("mode"), *(Column(each.heading, "{}") for each in _RESOURCES)]
    table = Table(columns, rows, f"Native run: {provenance(timings)}", [_ONE_RUN])
    return Section("timed", "Native run", [*faults, table], [*faults, table], data, faults=faults)


def pauses(run: ProfileRun) -> Section | None:
    return revocation_section(_load(run)[0])


def latencies(run: ProfileRun) -> Section | None:
    return latency_section(_load(run)[0])
