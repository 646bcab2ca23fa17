"""The parts of a profile's report that look inside a function: hot addresses and bytecodes."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from cheriscope.diagnosis.annotation import Annotation, annotations
from cheriscope.diagnosis.bytecodes import SHARED, HandlerCost
from cheriscope.diagnosis.listing import Listing, unit_of
from cheriscope.diagnosis.machine_code import MachineCode, machine_code
from cheriscope.diagnosis.source_lines import archive_reader
from cheriscope.errors import InputError
from cheriscope.model.modes import MODES
from cheriscope.model.profile_run import ModeRun, ProfileRun
from cheriscope.render.sections import Picture, Section, chart_picture
from cheriscope.render.tables import Column, Table, Value
from cheriscope.reports.profile.overview import against_baseline
from cheriscope.runs.layout import SOURCES, executable_in
from cheriscope.symbols.elf import load_elf
from cheriscope.symbols.handlers import INTERPRETER_FUNCTION

_LISTED_INSTRUCTIONS = 48
_TERMINAL_HANDLERS = 3


@lru_cache(maxsize=len(MODES))
def _code_in(path: Path, _version: tuple[int, int]) -> MachineCode:
    return machine_code(load_elf(path), own_decoder=True)


def annotated(mode: ModeRun, function: str) -> Annotation | None:
    """A function's cost by instruction, or None if it is a library's or has no such costs."""
    path = executable_in(mode.folder)
    if not mode.recording.profile.addresses.get(function):
        return None
    try:
        status = path.stat()
        code = _code_in(path, (status.st_ino, status.st_mtime_ns))
    except (InputError, OSError):
        return None  # The rest of the report stands without it, and `annotate` names the fault.
    return next((a for a in annotations(code, mode.recording.profile, function) if a.total), None)


def hot_addresses(run: ProfileRun) -> Section | None:
    """List the function that adds most in the first mode compared, or else the dearest."""
    mode = run.modes[:2][-1]
    costs = mode.recording.profile.addresses
    ranked = against_baseline(run, mode).ranked() if mode is not run.baseline else []
    dearer = [f.name for f in ranked if f.own.significant and f.own.difference > 0]
    names = [*dearer, *sorted(costs, key=lambda name: (-sum(costs[name].values()), name))]
    annotation = next(filter(None, (annotated(mode, name) for name in names)), None)
    if annotation is None:
        return None
    name = annotation.function.name
    sources = archive_reader(mode.folder.parent / SOURCES)
    listing = Listing(annotation, f"{name} in {mode.name}", sources)
    by_cost = sorted(annotation.costs, key=lambda address: (-annotation.costs[address], address))
    shown = listing.bridged(listing.in_loop or by_cost[:_LISTED_INSTRUCTIONS])
    blocks: list[str | Table | Picture] = [
        listing.headline(),
        chart_picture("hot-addresses", listing.histogram()),
        listing.table(shown),
        "`cheriscope annotate FUNCTION RUN_DIR` lists any function or opcode handler.",
    ]
    summary = [f"Hot addresses. {listing.headline()} See `cheriscope annotate {name}`."]
    data = {"mode": mode.name, **listing.summary()}
    return Section("hot_addresses", "Hot addresses", blocks, summary, data)


def bytecodes(run: ProfileRun) -> Section | None:
    costs = {}
    for mode in run.modes:
        annotation = annotated(mode, INTERPRETER_FUNCTION)
        if annotation is None or not annotation.code.handlers:
            return None
        costs[mode.name] = annotation.by_handler(mode.recording.jumps.get(INTERPRETER_FUNCTION))
    exact = not any(SHARED in by_name for by_name in costs.values())
    nothing = HandlerCost(0, 0 if exact else None)
    rows = {
        name: [by_name.get(name, nothing) for by_name in costs.values()]
        for name in sorted({name for by_name in costs.values() for name in by_name})
    }
    ranked = sorted(rows, key=lambda name: -sum(each.cost for each in rows[name]))
    title = f"{INTERPRETER_FUNCTION}'s own {unit_of(run.baseline.recording.profile)}, by handler"
    note = (
        "A handler's cost includes the dispatch that ends it, but not the functions that it calls."
    ) + (
        " Code that handlers share is divided by the counts of the jumps into it."
        if exact
        else " Samples do not say which handler led to shared code, so that has a row of its own."
        " The compiler shares different code in each mode, which moves cost between rows."
    )
    table = _handler_table(run, {name: rows[name] for name in ranked}, title, exact, [note])
    if exact and len(run.modes) > 1:
        ranked.sort(key=lambda name: -abs(rows[name][1].cost - rows[name][0].cost))
        title += ": the largest changes"
    else:
        title += ": the dearest"
    top = {name: rows[name] for name in ranked[:_TERMINAL_HANDLERS]}
    data = {mode: _records(by_name) for mode, by_name in costs.items()}
    summary = [_handler_table(run, top, title, exact, [], brief=True)]
    return Section("bytecodes", "Bytecodes", [table], summary, data)


def _handler_table(
    run: ProfileRun,
    rows: dict[str, list[HandlerCost]],
    title: str,
    exact: bool,
    notes: list[str],
    *,
    brief: bool = False,
) -> Table:
    names = [mode.name for mode in run.modes]
    # Every mode runs the same bytecodes, unless the program depends on time or on addresses.
    alike = all(len({each.executions for each in row}) == 1 for row in rows.values())
    counted = [] if not exact else ["Executions"] if alike else [f"{n} executions" for n in names]
    totalled = [] if brief and exact else names
    each = [f"{name} each" for name in names] if exact else []
    # A difference between a few samples would be mostly noise.
    compared = slice(1, 2 if exact else 1)
    columns = [Column("Handler"), *(Column(name, "{:,.0f}") for name in [*counted, *totalled])]
    columns += [Column(name, "{:.1f}") for name in each]
    columns += [Column(f"{name} - {names[0]}", "{:+,.0f}") for name in names[compared]]
    lines: list[list[Value]] = [
        [
            name,
            *(cost.executions for cost in row[: len(counted)]),
            *(cost.cost for cost in row[: len(totalled)]),
            *(cost.per_execution for cost in row[: len(each)]),
            *(cost.cost - row[0].cost for cost in row[compared]),
        ]
        for name, row in rows.items()
    ]
    return Table(columns, lines, title, notes)


def _records(costs: dict[str, HandlerCost]) -> list[dict[str, Any]]:
    return [
        {
            "handler": name,
            "cost": each.cost,
            "executions": each.executions,
            "per_execution": each.per_execution,
        }
        for name, each in sorted(costs.items(), key=lambda item: (-item[1].cost, item[0]))
    ]
