"""An analysis as tables for people, and as a record for programs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from cheriscope.codegen.findings import Analysis, SiteFinding, Totals, ranked, total
from cheriscope.codegen.idioms import Idiom
from cheriscope.codegen.isa import decode, encode
from cheriscope.codegen.loading import abi_name
from cheriscope.codegen.side_by_side import Parts, Row, align
from cheriscope.render.tables import Cell, Column, Table, Value

NOT_RUN_ON_HARDWARE = (
    "Patched files have not yet run on Morello hardware: test before you trust one."
)
_COUNT, _ESTIMATE = "{:,}", "{:,.1f}"
_WHOLE_LISTING_ROWS, _CONTEXT_ROWS = 60, 6
_GROUPS: dict[str, Callable[[SiteFinding], str | None]] = {
    "function": lambda finding: finding.function,
    "handler": lambda finding: finding.handler,
}


def headline(analysis: Analysis, findings: Sequence[SiteFinding]) -> str:
    program, totals, profile = analysis.program, total(findings), analysis.profile
    text = (
        f"{abi_name(program.abi)}, {len(program.code):,} instructions."
        f" Sites: {totals.sites:,}. Wasted instructions: {totals.waste:,}."
    )
    if profile and profile.total:
        what = f"{profile.event or 'the recording'}{'' if profile.exact else ' samples'}"
        text += (
            f" They cost up to an estimated {totals.saving / profile.total:.2%} of {what}"
            f"{f' ({profile.label})' if profile.label else ''};"
            f" patching saves an estimated {totals.patch_saving / profile.total:.2%}."
        )
    if program.unpatchable:
        text += f" What patching would do is unproven, as {program.unpatchable}."
    return text


def _cost_columns(analysis: Analysis) -> list[Column]:
    if not analysis.profile:
        return []
    return [
        Column("Events" if analysis.profile.exact else "Samples", _COUNT),
        Column("Est. saving", _ESTIMATE),
        Column("By patch", _ESTIMATE),
    ]


def _totals_table(
    analysis: Analysis, heading: str, groups: dict[str, Totals], notes: Sequence[str] = ()
) -> Table:
    counts = ("Sites", "Rewritten", "Waste", "Removed", "Needs a compiler")
    columns = [
        Column(heading),
        *(Column(name, _COUNT) for name in counts),
        *_cost_columns(analysis),
    ]
    rows = [
        [
            *(name, t.sites, t.rewritten, t.waste, t.removed, t.needs_compiler),
            *(t.cost, t.saving, t.patch_saving),
        ][: len(columns)]
        for name, t in groups.items()
    ]
    return Table(columns, rows, f"By {heading.lower()}", notes)


def _by_idiom(findings: Sequence[SiteFinding]) -> dict[str, Totals]:
    return {i.value: total(f for f in findings if f.idiom == i.value) for i in Idiom}


def _cut_note(shown: int, count: int) -> list[str]:
    return [f"The first {shown:,} of {count:,}."] if shown < count else []


def idiom_table(analysis: Analysis, findings: Sequence[SiteFinding]) -> Table:
    totals = total(findings)
    note = (
        "Waste counts instructions. Removed ones no longer run once the file is patched. Of the"
        f" rest, which at best a better compiler could remove, {totals.nops:,} become NOPs."
    )
    return _totals_table(analysis, "Idiom", _by_idiom(findings) | {"all": totals}, [note])


def group_tables(
    analysis: Analysis, findings: Sequence[SiteFinding], top: int | None
) -> list[Table]:
    found = []
    for heading, key in _GROUPS.items():
        if groups := ranked(findings, key):
            shown = dict(list(groups.items())[:top])
            note = _cut_note(len(shown), len(groups))
            found.append(_totals_table(analysis, heading.title(), shown, note))
    return found


def _place(finding: SiteFinding) -> list[Value | Cell]:
    handler = f" {finding.handler}" if finding.handler else ""
    return [f"{finding.addresses[0]:#x}", finding.function + handler, finding.idiom]


_PLACE_COLUMNS = (Column("Address"), Column("Where"), Column("Idiom"))


def _effect(finding: SiteFinding) -> str:
    outcome = finding.outcome
    counts = ((outcome.removed, "removed"), (outcome.nops, "NOP"))
    return ", ".join(f"{count} {what}" for count, what in counts if count) or "left"


def site_table(analysis: Analysis, findings: Sequence[SiteFinding], top: int | None) -> Table:
    costs = _cost_columns(analysis)[:2]
    rows = [
        [
            *_place(finding),
            *[finding.cost, finding.saving(finding.outcome.site.waste)][: len(costs)],
            _effect(finding),
            "; ".join(map(analysis.program.text, finding.addresses)),
        ]
        for finding in findings[:top]
    ]
    columns = [*_PLACE_COLUMNS, *costs, Column("Patch"), Column("Instructions")]
    return Table(columns, rows, "Sites", _cut_note(len(rows), len(findings)))


def reason_tables(findings: Sequence[SiteFinding], *, with_shortfalls: bool) -> list[Table]:
    """Tables of why sites were left and, with `with_shortfalls`, why others kept some waste."""
    columns = [*_PLACE_COLUMNS, Column("Patch"), Column("Reason")]
    kinds = {"Sites left as they were": False}
    if with_shortfalls:
        kinds["Sites rewritten, with waste remaining"] = True
    tables = []
    for title, is_rewritten in kinds.items():
        chosen = [f for f in findings if f.outcome.reason and bool(f.outcome.words) == is_rewritten]
        if rows := [[*_place(f), _effect(f), f.outcome.reason] for f in chosen]:
            tables.append(Table(columns, rows, title))
    return tables


def dearest_parts(findings: Sequence[SiteFinding], top: int | None) -> list[str]:
    """Name the costliest functions, with the interpreter's long loop split into its handlers."""
    return list(ranked(findings, lambda finding: finding.handler or finding.function))[:top]


def _near_sites(rows: list[Row], marks: dict[int, str]) -> Iterator[Row | None]:
    """Yield the rows near a marked site, and None for each stretch that is left out."""
    marked = [number for number, (_, address) in enumerate(rows) if address in marks]
    shown = {n + step for n in marked for step in range(-_CONTEXT_ROWS, _CONTEXT_ROWS + 1)}
    for number, row in enumerate(rows):
        if number in shown:
            yield row
        elif number == 0 or number - 1 in shown:
            yield None


def site_marks(findings: Sequence[SiteFinding]) -> dict[int, str]:
    """The idiom's name, for each instruction of each site."""
    return {address: finding.idiom for finding in findings for address in finding.addresses}


def listing_table(
    analysis: Analysis, name: str, purecap: Parts, baseline: Parts | None, *, whole: bool
) -> Table:
    rows, marks = align(name, baseline, purecap), site_marks(analysis.findings)
    is_cut = not whole and len(rows) > _WHOLE_LISTING_ROWS
    a64_count = sum(left is not None for left, _ in rows)
    columns = [Column("A64")] * bool(a64_count) + [Column("Address"), Column("C64"), Column("Site")]
    columns += _cost_columns(analysis)[:1]
    lines: list[list[Value]] = []
    for row in _near_sites(rows, marks) if is_cut else rows:
        left, right = row or (None, None)
        line: list[Value] = ["", "" if row else "...", "", "", ""]
        if baseline and left is not None:
            line[0] = baseline.program.text(left)
        if right is not None:
            text, cost = analysis.program.text(right), analysis.costs.get(right, "")
            line[1:] = [f"{right:#x}", text, marks.get(right, ""), cost]
        lines.append(line[0 if a64_count else 1 :][: len(columns)])
    title = f"{name}: {sum(right is not None for _, right in rows):,} instructions in C64"
    if baseline:
        title += f", {a64_count:,} in A64" if a64_count else "; the baseline has no such name"
    return Table(columns, lines, title)


def _totals_record(analysis: Analysis, totals: Totals) -> dict[str, Any]:
    unmeasured = () if analysis.profile else ("cost", "saving", "patch_saving")
    return asdict(totals) | {"needs_compiler": totals.needs_compiler} | dict.fromkeys(unmeasured)


def _site_record(analysis: Analysis, finding: SiteFinding) -> dict[str, Any]:
    outcome, code = finding.outcome, analysis.program.code
    new = {address: word for address, word in outcome.words.items() if word != encode.NOP}
    kept = {a: code[a].word for a in finding.addresses if outcome.words and a not in outcome.words}
    figures = _totals_record(analysis, total([finding]))
    del figures["sites"]
    return {
        "idiom": finding.idiom,
        "addresses": finding.addresses,
        "function": finding.function,
        "handlers": finding.handlers,
        "instructions": [code[address].text(address) for address in finding.addresses],
        "replacement": [decode(word).text(a) for a, word in sorted((kept | new).items())],
        **figures,
        "rewritten": bool(outcome.words),
        "reason": outcome.reason,
    }


def record(analysis: Analysis, findings: Sequence[SiteFinding]) -> dict[str, Any]:
    """The analysis as JSON data, in the built-in decoder's text, which is the same everywhere."""

    def rows(heading: str, groups: dict[str, Totals]) -> list[dict[str, Any]]:
        return [{heading: name, **_totals_record(analysis, t)} for name, t in groups.items()]

    program, profile = analysis.program, analysis.profile
    return {
        "abi": program.abi,
        "instructions": len(program.code),
        "unpatchable": program.unpatchable,
        "profile": profile
        and {
            "event": profile.event,
            "exact": profile.exact,
            "label": profile.label,
            "total": profile.total,
            "in_file": sum(analysis.costs.values()),
        },
        "totals": _totals_record(analysis, total(findings)),
        "idioms": rows("idiom", _by_idiom(findings)),
        **{f"{heading}s": rows(heading, ranked(findings, key)) for heading, key in _GROUPS.items()},
        "sites": [_site_record(analysis, finding) for finding in findings],
    }


def listing_record(name: str, purecap: Parts, baseline: Parts | None) -> dict[str, Any]:
    def side(parts: Parts | None, address: int | None) -> dict[str, Any] | None:
        if parts is None or address is None:
            return None
        return {"address": address, "text": parts.program.code[address].text(address)}

    rows = align(name, baseline, purecap)
    return {
        "name": name,
        "rows": [
            {"a64": side(baseline, left), "c64": side(purecap, right)} for left, right in rows
        ],
    }
