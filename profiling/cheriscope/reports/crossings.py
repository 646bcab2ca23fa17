"""Crossings as tables and findings, alike for the interpreter and for anyone's C program."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from cheriscope.diagnosis.crossings import (
    Avoidable,
    avoidable,
    grouped,
    most_bytes,
    mostly_under,
    under,
)
from cheriscope.diagnosis.source_lines import source_lines
from cheriscope.model.crossings import (
    LinkerStatistics,
    Site,
    by_adapters,
    calls_in,
    trampoline_cost,
    trusted,
)
from cheriscope.render.report import Report
from cheriscope.render.sections import Section
from cheriscope.render.tables import Cell, Column, Table, Value, to_records
from cheriscope.symbols.elf import load_elf

KEY, TITLE = "crossings", "Compartment crossings"

_NAMED = 3
_COSTS = (
    Column("Crossings", "{:,}", "crossings"),
    Column("In trampolines", "{:,}", "trampoline_instructions"),
    Column("Each", "{:.1f}", "trampoline_instructions_each"),
    Column("In the library, each", "{:,.1f}", "library_instructions_each"),
)
_STATISTICS = {
    "switches": "switches: calls and returns",
    "compartments": "compartments",
    "stacks": "stacks at exit",
    "trampolines": "trampolines",
    "trampoline_pages": "pages of trampolines",
    "memory_bytes": "bytes that c18n allocated",
}


def crossings_report(
    section: Section, subject: str, label: str, warnings: Sequence[str] = ()
) -> Report:
    """The report of `cheriscope crossings`, whose terminal form shows the whole section."""
    blocks = [block for block in section.blocks if isinstance(block, str | Table)]
    whole = replace(section, summary=[f"{subject}, whole process: {label}", *blocks])
    return Report(TITLE, label, [whole], {"subject": subject, **section.data}, warnings)


def exact_section(
    sites: Sequence[Site],
    instructions: int,
    program: Path,
    *,
    rows: int,
    remarks: Sequence[str] = (),
) -> Section:
    """Crossings that callgrind counted, among `instructions` in all. Tables show `rows` rows."""
    calls, cost = calls_in(sites), trampoline_cost(sites)
    opening = [_totals_text(sites, instructions), *remarks]
    findings = [_finding(each, instructions) for each in avoidable(sites, instructions)]
    verdicts = [f"Worth avoiding: {finding['text']}" for finding in findings]
    tables = {
        "libraries": _by_library(sites),
        "functions": _by_function(sites),
        "sites": _by_site(sites, _source_lines(program, sites)),
    }
    data = {
        "crossings": calls,
        "trusted_on_a_board": calls_in(trusted(sites)),
        "by_adapters": calls_in(by_adapters(sites)),
        "instructions": instructions,
        "trampoline_instructions": cost,
        "trampoline_instructions_each": cost / calls if calls else None,
        "findings": findings,
        **{name: to_records(table) for name, table in tables.items()},
    }
    shown = [_first_rows(table, rows) for table in tables.values() if table.rows]
    words = [" ".join(opening), *verdicts]
    return Section(KEY, TITLE, [*words, *shown], words, data)


def statistics_section(statistics: LinkerStatistics, remarks: Sequence[str] = ()) -> Section:
    text = (
        f"The run-time linker counted {statistics.switches:,} switches in the whole process. A call"
        f" and its return are one each, which makes {statistics.crossings:,} crossings; it does"
        " not say whose."
    )
    rows = [[meaning, getattr(statistics, name)] for name, meaning in _STATISTICS.items()]
    table = Table([Column("Run-time linker"), Column("Count", "{:,}")], rows)
    data = {"crossings": statistics.crossings, "linker": asdict(statistics)}
    words = " ".join([text, *remarks])
    return Section(KEY, TITLE, [words, table], [words], data)


def _totals_text(sites: Sequence[Site], instructions: int) -> str:
    calls, cost = calls_in(sites), trampoline_cost(sites)
    if not calls:
        return "No call crossed into a library."
    text = (
        f"{calls:,} calls crossed into a library, at {cost / calls:.1f} instructions each in the"
        f" trampoline: {cost / instructions:.2%} of all {instructions:,}."
    )
    if exempt := calls_in(trusted(sites)):
        text += (
            f" CheriBSD's default policy trusts the functions behind {exempt:,} of them, which"
            " would not cross on a board."
        )
    if adapted := calls_in(by_adapters(sites)):
        text += f" The model's own adapters, for printf and its like, made {adapted:,}."
    return text


def _costs(sites: Sequence[Site]) -> list[Value]:
    calls, cost = calls_in(sites), trampoline_cost(sites)
    return [calls, cost, cost / calls, sum(site.library_instructions for site in sites) / calls]


def _size(sites: Sequence[Site]) -> Cell:
    bound = most_bytes(sites)
    return Cell(bound, "" if bound is None else f"{bound:,.0f}")


_SIZE = Column("Mean bytes, at most", "{}", "most_mean_bytes")


def _by_library(sites: Sequence[Site]) -> Table:
    groups = grouped(sites, lambda site: site.library)
    rows = [[library, *_costs(members)] for library, members in groups.items()]
    return Table([Column("Library", key="library"), *_COSTS], rows, "Instructions by library")


def _by_function(sites: Sequence[Site]) -> Table:
    rows: list[list[Value | Cell]] = [
        [*names, *_costs(members), _size(members), "trusted" if trusted(members) else "crosses"]
        for names, members in grouped(sites, lambda site: (site.function, site.library)).items()
    ]
    columns = [Column("Function", key="function"), Column("Library", key="library")]
    columns += [*_COSTS, _SIZE, Column("On a board", key="on_a_board")]
    return Table(columns, rows, "Instructions by function")


def _by_site(sites: Sequence[Site], lines: Mapping[int, str]) -> Table:
    groups = grouped(sites, lambda site: (site.function, site.caller, site.address))
    rows: list[list[Value | Cell]] = [
        [
            function,
            caller,
            Cell(address, f"{address:#x}"),
            Cell(lines.get(address), lines.get(address, "")),
            mostly_under(members),
            calls_in(members),
            trampoline_cost(members),
            _size(members),
        ]
        for (function, caller, address), members in groups.items()
    ]
    columns = [Column(name, key=name.lower()) for name in ("Function", "Caller", "Address", "Line")]
    columns += [Column("Mostly under", key="under"), *_COSTS[:2], _SIZE]
    return Table(columns, rows, "Instructions by calling site")


def _source_lines(program: Path, sites: Sequence[Site]) -> dict[int, str]:
    addresses = sorted({site.address for site in sites})
    lines = source_lines(load_elf(program), addresses) if addresses else {}
    return {address: str(line) for address, line in lines.items()}


def _first_rows(table: Table, rows: int) -> Table:
    left_out = len(table.rows) - rows
    notes = [f"{left_out:,} more are in the JSON."] if left_out > 0 else []
    return Table(table.columns, table.rows[:rows], table.title, notes)


def _counts(sites: Sequence[Site], key: Callable[[Site], str]) -> dict[str, int]:
    return {name: calls_in(members) for name, members in grouped(sites, key).items()}


def _listed(counts: Mapping[str, int]) -> str:
    named = ", ".join(f"{name} ({calls:,})" for name, calls in list(counts.items())[:_NAMED])
    return named + (f" and {len(counts) - _NAMED} more" if len(counts) > _NAMED else "")


def _finding(found: Avoidable, instructions: int) -> dict[str, Any]:
    sites = found.sites
    calls, cost, exempt = calls_in(sites), trampoline_cost(sites), calls_in(trusted(sites))
    functions = _counts(sites, lambda site: site.function)
    callers = _counts(sites, lambda site: " < ".join(filter(None, (site.caller, under(site)))))
    inside, bound = _costs(sites)[-1], most_bytes(sites)
    size = "" if bound is None else f", on at most {bound:.0f} bytes"
    sentences = [
        f"{found.kind.subject}, whose trampolines take {cost:,} instructions"
        f" ({cost / instructions:.1%} of all).",
        f"The calls are to {_listed(functions)}, from {_listed(callers)}.",
        f"On average one takes {inside:,.0f} instructions in the library{size}.",
        found.kind.remedy,
    ]
    if exempt:
        sentences.append(
            f"On a board, {exempt:,} of these {calls:,} cross only under a policy stricter than the"
            " default."
        )
    return {
        "kind": found.kind.name,
        "summary": f"Worth avoiding under c18n: {sentences[0]} {found.kind.remedy}",
        "crossings": calls,
        "trusted_on_a_board": exempt,
        "cost": cost,
        "share": cost / instructions,
        "library_instructions_each": inside,
        "most_mean_bytes": bound,
        "functions": functions,
        "callers": callers,
        "text": " ".join(sentences),
    }
