"""The part of a C program's report on what grew: its requests to malloc, and its structures."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from cheriscope.diagnosis.allocation_sites import Site, sizes_by_site, total_bytes
from cheriscope.diagnosis.source_lines import archive_reader, path_in_tree
from cheriscope.diagnosis.structures import Structure, structures_in
from cheriscope.errors import InputError
from cheriscope.model.modes import MODES
from cheriscope.model.profile_run import ModeRun, ProfileRun
from cheriscope.render.sections import Section
from cheriscope.render.tables import Column, Table, Value, to_records
from cheriscope.runs.allocations import ALLOCATIONS_FOLDER, read_allocations
from cheriscope.runs.layout import RAW, SOURCES, executable_in
from cheriscope.symbols.elf import load_elf

KEY = "layout"

_PAGE_ROWS, _TERMINAL_ROWS = 25, 5
_NEARBY_LINES = 8
_NOTABLE_GROWTH = 1.1
_NOTABLE_SAVING = 0.01
"""A new order of fields gets a finding if it would save this share of the bytes requested."""


@dataclass
class Growth:
    """Two modes whose pointers differ in size. Each pair below is of the first, then the second."""

    modes: tuple[ModeRun, ModeRun]
    sites: dict[Site, tuple[Counter[int], Counter[int]]] = field(default_factory=dict)
    """Requests by size, with the site whose bytes grew most first."""
    totals: list[dict[str, int]] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    @property
    def names(self) -> tuple[str, str]:
        return self.modes[0].name, self.modes[1].name


@dataclass(frozen=True)
class _Grown:
    before: Structure
    after: Structure
    allocated: int

    @property
    def saving(self) -> int:
        return self.after.size - self.after.reordered().size

    @property
    def order(self) -> str:
        return ", ".join(each.name for each in self.after.reordered().fields) * bool(self.saving)


def growth_in(run: ProfileRun) -> Growth | None:
    narrow = MODES[run.baseline.name].pointer_bytes
    wider = [mode for mode in run.modes if MODES[mode.name].pointer_bytes > narrow]
    if not wider:
        return None
    counted = [mode for mode in wider if (mode.folder / ALLOCATIONS_FOLDER).exists()]
    growth = Growth((run.baseline, (counted or wider)[0]))
    try:
        if counted:
            found = [read_allocations(mode.folder / ALLOCATIONS_FOLDER) for mode in growth.modes]
            before, after = map(
                sizes_by_site, found, (executable_in(m.folder) for m in growth.modes)
            )
            pairs = {
                s: (before.get(s, Counter()), after.get(s, Counter()))
                for s in sorted({*before, *after})
            }
            growth.sites = dict(sorted(pairs.items(), key=lambda item: -_added_bytes(item[1])))
            growth.totals = [each.scalars() for each in found]
    except InputError as error:
        growth.faults.append(f"No counts of malloc: {str(error).replace(f'{run.folder}/', '')}.")
    return growth


def layout(run: ProfileRun, growth: Growth) -> Section:
    grown = _grown_structures(run, growth)
    findings = _findings(growth, grown)
    tables = {
        "totals": _totals(growth),
        "sites": _sites(growth),
        "structures": _structures(growth, grown),
    }
    texts = [*growth.faults, *(each["summary"] for each in findings)]

    def shown(rows: int) -> list[str | Table]:
        cut = (Table(t.columns, t.rows[:rows], t.title, t.notes) for t in tables.values() if t.rows)
        return [*texts, *cut]

    data = {"modes": growth.names, "findings": findings}
    data |= {key: to_records(table) for key, table in tables.items()}
    blocks = shown(_PAGE_ROWS) or ["None of the program's own structures grew."]
    return Section(KEY, "What grew", blocks, shown(_TERMINAL_ROWS), data, faults=growth.faults)


def _added_bytes(sizes: tuple[Counter[int], Counter[int]]) -> int:
    return total_bytes(sizes[1]) - total_bytes(sizes[0])


def _grown_structures(run: ProfileRun, growth: Growth) -> list[_Grown]:
    """Those that take most new bytes from malloc first, and then those that grew most."""
    before, after = (
        structures_in(load_elf(executable_in(mode.folder)), MODES[mode.name].pointer_bytes)
        for mode in growth.modes
    )
    read = archive_reader(run.folder / RAW / SOURCES)
    files = {
        p: (read(p) or b"").splitlines() for p in {at.path for s in growth.sites for at in s.lines}
    }

    def words_near(site: Site) -> set[str]:
        nearby = (
            files[at.path][max(at.number - _NEARBY_LINES, 0) : at.number] for at in site.lines
        )
        return set(re.findall(r"\w+", b" ".join(chain(*nearby)).decode(errors="replace")))

    words = {site: words_near(site) for site in growth.sites}
    grown = []
    for key, new in after.items():
        if (old := before.get(key)) and new.size > old.size:
            # Many structures share a size, so the site must also name this one.
            allocated = sum(
                sizes[1][new.size]
                for site, sizes in growth.sites.items()
                if sizes[0][old.size] and new.aliases & words[site]
            )
            grown.append(_Grown(old, new, allocated))
    return sorted(
        grown,
        key=lambda each: (
            each.allocated * (added := each.before.size - each.after.size),
            added,
            each.after.name,
        ),
    )


def _findings(growth: Growth, grown: list[_Grown]) -> list[dict[str, Any]]:
    if not growth.totals:
        return []
    (narrow, wide), findings = growth.names, []
    before, after = (each["requested_bytes"] for each in growth.totals)
    best = max(grown, key=lambda each: each.allocated * each.saving, default=None)
    if best and (saved := best.allocated * best.saving) >= _NOTABLE_SAVING * after > 0:
        new = best.after
        summary = (
            f"`{new.name}` ({new.place}) grows from {best.before.size} to {new.size} bytes, of"
            f" which {new.padding} are padding. With its fields in the order {best.order}, it would"
            f" take {new.size - best.saving}, which saves {saved / after:.0%} of the bytes that"
            f" {wide} asks of malloc."
        )
        file = path_in_tree(new.place.path)
        findings.append({"kind": "padding", "bytes": saved, "file": file, "summary": summary})
    if before and after >= _NOTABLE_GROWTH * before:
        site, sizes = next(iter(growth.sites.items()))
        summary = (
            f"{wide} asks malloc for {after / before:.2f}x the bytes of {narrow}."
            f" {_added_bytes(sizes) / (after - before):.0%} of the difference comes from {site}."
        )
        findings.append(
            {"kind": "bytes", "bytes": after - before, "file": None, "summary": summary}
        )
    return findings


def _totals(growth: Growth) -> Table:
    headings = {
        "requests": "Requests",
        "requested_bytes": "Bytes",
        "peak_heap_bytes": "Most in use",
    }
    columns = [Column("Mode", key="mode"), *(Column(h, "{:,}", key) for key, h in headings.items())]
    rows: list[list[Value]] = [
        [name, *(totals[key] for key in headings)]
        for name, totals in zip(growth.names, growth.totals, strict=False)
    ]
    return Table(columns, rows, "What the program asks of malloc")


def size_text(sizes: Counter[int]) -> str:
    return "-".join(f"{size:,}" for size in sorted({min(sizes), max(sizes)})) if sizes else ""


def _sites(growth: Growth) -> Table:
    columns = [Column("Site", key="site")]
    for heading, form in (("requests", "{:,}"), ("size", "{}")):
        sides = zip(growth.names, ("before", "after"), strict=True)
        columns += [Column(f"{name} {heading}", form, f"{heading}_{side}") for name, side in sides]
    rows: list[list[Value]] = [
        [str(site), *(each.total() for each in sizes), *map(size_text, sizes), _added_bytes(sizes)]
        for site, sizes in growth.sites.items()
    ]
    note = 'A site is the first three callers that do not have "alloc" in their names.'
    added = Column("Bytes added", "{:+,}", "added_bytes")
    return Table([*columns, added], rows, "Requests by call site", [note])


def _structures(growth: Growth, grown: list[_Grown]) -> Table:
    narrow, wide = growth.names
    numbers = {"before": narrow, "after": wide, "padding": "Padding", "allocated": "Allocated"}
    columns = [Column("Structure", key="structure"), Column("Defined at", key="place")]
    columns += [Column(heading, "{:,}", key) for key, heading in numbers.items()]
    columns += [Column("Reordered", "{:,}", "reordered"), Column("In the order", key="order")]
    rows: list[list[Value]] = [
        [
            each.after.name,
            str(each.after.place),
            each.before.size,
            each.after.size,
            each.after.padding,
            each.allocated if growth.totals else None,
            each.after.size - each.saving,
            each.order,
        ]
        for each in grown
    ]
    note = (
        "Sizes are in bytes. Allocated counts the requests for one such structure alone. A new"
        " order is safe only if no other structure must begin with the same fields."
    )
    return Table(columns, rows, "The structures that grew", [note])
