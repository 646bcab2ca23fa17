"""The part of a profile's report that sets the modes' allocator counters side by side."""

from dataclasses import asdict
from typing import Any

from cheriscope.analysis.statistics import Estimate
from cheriscope.diagnosis import BLOCK_SIZE
from cheriscope.diagnosis.findings import FRAME_LIMIT
from cheriscope.diagnosis.records import read_counters
from cheriscope.errors import InputError
from cheriscope.model.counters import EXACT_SIZES, Calls, Counters, PythonFunction, Requests
from cheriscope.model.profile_run import ModeRun, ProfileRun
from cheriscope.programs.instruments import SAME_ALLOCATOR
from cheriscope.programs.micropython.instruments import COUNTERS
from cheriscope.render import charts
from cheriscope.render.sections import Picture, Section, chart_picture
from cheriscope.render.tables import Column, Table, Value
from cheriscope.runs.layout import FAILURE_LOG, STDERR

_MOST_BLOCKS = 8
_MOST_ROWS = 16
_KIB = 1024
_CHARTED = (
    "requests",
    "one_block_requests",
    "requested_bytes",
    "padding_bytes",
    "search_steps",
    "spilled_frames",
    "collections",
    "bytes_marked",
    "blocks_swept",
    "peak_heap_bytes",
)
_METHOD = (
    "Counted exactly in a separate run of an instrumented interpreter. A search step examines one"
    " byte of the allocation table, which describes four blocks. Padding is what rounding requests"
    " up to whole blocks adds. The peak heap includes garbage; live bytes survived a collection."
)


def load_counters(run: ProfileRun) -> tuple[dict[str, Counters], list[str]]:
    """The counters of each mode that has them, and a sentence for each whose counting failed."""
    found, faults = {}, []
    for mode in run.modes:
        folder = mode.folder / COUNTERS.folder
        try:
            if (folder / FAILURE_LOG).exists():
                raise InputError(f"the instrumented run failed; see {folder / FAILURE_LOG}")
            if folder.exists() and mode.tunables.get(BLOCK_SIZE, 0) > 0:
                scope = mode.recording.measurement.scope
                found[mode.name] = read_counters(folder / STDERR, mode.tunables[BLOCK_SIZE], scope)
        except InputError as error:
            reason = str(error).replace(f"{run.folder}/", "")
            faults.append(f"No allocator counters for {mode.name}: {reason}.")
    return found, faults


def allocator(run: ProfileRun) -> Section | None:
    counted, faults = load_counters(run)
    if not counted:
        return Section("allocator", "Allocator", faults, faults, faults=faults) if faults else None
    modes = [mode for mode in run.modes if mode.name in counted]
    twins = {m.name: SAME_ALLOCATOR.get(m.name) for m in run.modes if m not in modes}
    twins = {name: twin for name, twin in twins.items() if twin in counted}
    notes = [f"{name} allocates as {twin} does." for name, twin in twins.items()]
    overview = _overview(run, counted, [" ".join(notes)] if notes else [])
    heaps = " and ".join(f"{mode.heap_text} in {mode.name}" for mode in modes)
    caption = f"{run.title}, {run.scope_text}; {run.manifest.label}; heap {heaps}."
    blocks: list[str | Table | Picture | None] = [*faults, overview, _every_counter(modes, counted)]
    blocks += [_ratio_chart(counted, caption), _block_chart(counted, caption), _by_blocks(counted)]
    blocks += [*(_by_bytes(*item) for item in counted.items()), _spilled(modes, counted)]
    data = {name: _data(counters) for name, counters in counted.items()}
    data |= {name: {**data[twin], "same_as": twin} for name, twin in twins.items() if twin}
    return Section(
        "allocator", "Allocator", [*filter(None, blocks)], [*faults, overview], data, faults=faults
    )


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _overview(run: ProfileRun, counted: dict[str, Counters], notes: list[str]) -> Table:
    columns = [
        Column("Mode"),
        Column("Requests", "{:,}"),
        Column("One block", "{:.1%}"),
        Column("Steps each", "{:,.1f}"),
        Column("Spilled frames", "{:,}"),
        Column("Collections", "{:,}"),
        Column("Peak heap", "{:,.0f} KiB"),
        Column("Padding", "{:.1%}"),
    ]
    rows: list[list[Value]] = []
    for name, counters in counted.items():
        totals = counters.scalars()
        rows.append(
            [
                name,
                totals["requests"],
                _share(totals["one_block_requests"], totals["requests"]),
                counters.steps_per_request,
                totals["spilled_frames"],
                totals["collections"],
                totals["peak_heap_bytes"] / _KIB,
                _share(
                    totals["padding_bytes"], totals["padding_bytes"] + totals["requested_bytes"]
                ),
            ]
        )
    return Table(columns, rows, f"Allocator, {run.scope_text}: exact counts", notes)


def _every_counter(modes: list[ModeRun], counted: dict[str, Counters]) -> Table:
    first, *others = counted
    sides = [
        {"heap_bytes": m.tunables.get("heap_bytes"), "block_bytes": counted[m.name].block_bytes}
        | counted[m.name].scalars()
        for m in modes
    ]
    columns = [Column("Counter"), *(Column(name, "{:,}") for name in counted)]
    columns += [Column(f"{name} / {first}", "{:,.2f}x") for name in others]
    rows: list[list[Value]] = []
    for counter in dict.fromkeys(counter for side in sides for counter in side):
        base, *rest = (side.get(counter) for side in sides)
        ratios = (None if value is None else _share(value, base or 0) for value in rest)
        rows.append([counter.replace("_", " "), base, *rest, *ratios])
    return Table(columns, rows, "Every counter", [_METHOD])


def _ratio_chart(counted: dict[str, Counters], caption: str) -> Picture | None:
    first, *others = counted
    base = counted[first].scalars()
    bars = []
    for name in others:
        pairs = {c.replace("_", " "): (base[c], counted[name].scalars()[c]) for c in _CHARTED}
        ratios: dict[str, Estimate | str] = {
            counter: Estimate(new / old) if old and new else f"{old:,} to {new:,}"
            for counter, (old, new) in pairs.items()
            if old or new
        }
        bars.append(charts.Bars(name, ratios))
    categories = list(dict.fromkeys(counter for each in bars for counter in each.ratios))
    if not categories:
        return None
    title = f"The allocator's work, against {first}"
    chart = charts.Chart(title, caption, f"ratio to {first}", categories, bars)
    return chart_picture("allocator-work", chart)


def _block_names() -> list[str]:
    return [*map(str, range(1, _MOST_BLOCKS + 1)), f"over {_MOST_BLOCKS}"]


def _block_chart(counted: dict[str, Counters], caption: str) -> Picture | None:
    shares = {
        f"{name} ({counters.block_bytes}-byte blocks)": [
            each.count / counters.requests for each in counters.by_blocks(_MOST_BLOCKS).values()
        ]
        for name, counters in counted.items()
        if counters.requests
    }
    chart = charts.Shares(
        "Requests by blocks", caption, "share of requests", _block_names(), shares
    )
    return chart_picture("allocator-blocks", chart) if shares else None


def _by_blocks(counted: dict[str, Counters]) -> Table:
    columns = [Column("Blocks")]
    rows: list[list[Value]] = [[name] for name in _block_names()]
    for name, counters in counted.items():
        columns += [Column(f"{name} requests", "{:,}"), Column("Steps each", "{:,.1f}")]
        for row, each in zip(rows, counters.by_blocks(_MOST_BLOCKS).values(), strict=True):
            row += [each.count, _share(each.search_steps, each.count)]
    return Table(columns, [row for row in rows if any(row[1:])], "Requests by blocks")


def _by_bytes(name: str, counters: Counters) -> Table | None:
    sizes = {size: each for size, each in counters.sizes.items() if each.count}
    commonest = sorted(sizes, key=lambda size: (-sizes[size].count, size))
    labelled = {
        f"{size:,}" if size <= EXACT_SIZES else f"{size // 2 + 1:,} to {size:,}": sizes[size]
        for size in sorted(commonest[:_MOST_ROWS])
    }
    for size in commonest[_MOST_ROWS:]:
        labelled.setdefault("other sizes", Requests()).add(sizes[size])
    columns = [Column("Bytes"), Column("Requests", "{:,}"), Column("Share", "{:.1%}")]
    columns += [Column("Blocks each", "{:,.4g}"), Column("Padding each", "{:,.0f}")]
    columns += [Column("Steps each", "{:,.1f}")]
    rows: list[list[Value]] = [
        [
            label,
            each.count,
            each.count / counters.requests,
            each.blocks / each.count,
            (each.blocks * counters.block_bytes - each.bytes) / each.count,
            each.search_steps / each.count,
        ]
        for label, each in labelled.items()
    ]
    return Table(columns, rows, f"Requests by bytes in {name}") if rows else None


def _spilled(modes: list[ModeRun], counted: dict[str, Counters]) -> Table | str:
    spills: dict[PythonFunction, int] = {}
    for counters in counted.values():
        for function, calls in counters.functions.items():
            if calls.spills:
                spills[function] = spills.get(function, 0) + calls.spills
    if not spills:
        return "No call spills its frame to the heap."
    columns = [Column("Python function")]
    for name in counted:
        columns += [Column(f"{name} bytes", "{:,}"), Column("Calls", "{:,}")]
        columns += [Column("Spilled", "{:,}"), Column("Search steps", "{:,}")]
    rows: list[list[Value]] = []
    for function in sorted(spills, key=lambda each: (-spills[each], each))[:_MOST_ROWS]:
        sides = (counters.functions.get(function, Calls()) for counters in counted.values())
        cells = (
            n for s in sides for n in (s.state_bytes or None, s.count, s.spills, s.search_steps)
        )
        rows.append([str(function), *cells])
    limits = " and ".join(f"{mode.tunables.get(FRAME_LIMIT)} in {mode.name}" for mode in modes)
    note = f"A frame spills when its bytes exceed {FRAME_LIMIT}, which is {limits}."
    if len(spills) > len(rows):
        note += f" summary.json has {len(spills) - len(rows):,} more functions."
    return Table(columns, rows, "Frames spilled to the heap", [note])


def _data(counters: Counters) -> dict[str, Any]:
    blocks = zip(_block_names(), counters.by_blocks(_MOST_BLOCKS).values(), strict=True)
    return {
        "block_bytes": counters.block_bytes,
        **counters.scalars(),
        "by_bytes": [{"size": n, **asdict(each)} for n, each in sorted(counters.sizes.items())],
        "by_blocks": {name: asdict(each) for name, each in blocks},
        "spilled": [
            {"function": function.name, "place": function.place, **asdict(calls)}
            for function, calls in sorted(counters.functions.items())
            if calls.spills
        ],
    }
