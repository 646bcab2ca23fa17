"""A profile's second ratio: each mode against stock hybrid, where its own baseline is tuned."""

from typing import Any

from cheriscope.model.configuration import Configuration
from cheriscope.model.events import event_summary, is_placed
from cheriscope.model.profile_run import ProfileRun
from cheriscope.render.sections import Section
from cheriscope.render.tables import Column, Table, capitalised
from cheriscope.reports.profile.overview import event_ratio, sampled_ratio, shown_events, unit_of


def against_stock(run: ProfileRun) -> Section | None:
    stock = run.stock
    if stock is None:
        return None
    name, events = (
        Configuration.named(run.baseline.name, run.plan.stage).stock().name,
        [event for event in shown_events(run) if not is_placed(event)],
    )
    columns = [Column("Mode"), Column("Heap", "{}"), Column(unit_of(run), "{:.3f}x")]
    columns += [Column(capitalised(event_summary(event)), "{:.3f}x") for event in events]
    rows = [
        [
            mode.name,
            mode.heap_text,
            sampled_ratio(mode, stock),
            *(event_ratio(mode, stock, event) for event in events),
        ]
        for mode in run.modes
    ]
    notes = [
        f"Stock has none of our optimisations, so {run.baseline.name}'s row is what they gain."
        " Each other row is that gain times its mode's cost."
    ]
    if any(mode.heap_text != stock.heap_text for mode in run.modes):
        notes[0] += " The heaps differ; --heap-size 2M gives the ratios at equal heap bytes."
    title = f"Against stock, {name} (heap {stock.heap_text}): {run.manifest.label}"
    table = Table(columns, rows, title, notes)
    total = stock.recording.profile.total
    data: dict[str, Any] = {
        "configuration": name,
        "heap_bytes": stock.tunables.get("heap_bytes"),
        "total": total,
        "counts": stock.recording.measurement.counts,
        "ratios": {m.name: m.recording.profile.total / total for m in run.modes if total},
    }
    return Section("stock", "Against stock hybrid", [table], [table], data)
