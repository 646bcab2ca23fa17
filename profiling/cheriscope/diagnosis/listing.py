"""An annotated function as a table, a chart and JSON."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

from cheriscope.diagnosis.annotation import Annotation
from cheriscope.diagnosis.source_lines import Reader, SourceLine, source_texts
from cheriscope.model.events import event_summary
from cheriscope.model.profile import Count, Profile
from cheriscope.render.charts import Histogram
from cheriscope.render.tables import Column, Table, Value

_BAR_CHARACTERS = 10
_EIGHTHS = " ▏▎▍▌▋▊▉"
_SHORT_GAP = 2
_IN_LOOP, _GAP = "*", "..."


def unit_of(profile: Profile) -> str:
    if profile.exact:
        return event_summary(profile.event or "counts")
    return f"samples of {profile.event}" if profile.event else "samples"


def count_text(count: Count) -> str:
    return f"{count:,.0f}" if count == int(count) else f"{count:,.1f}"


@dataclass(frozen=True)
class Listing:
    annotation: Annotation
    subject: str
    """What is listed, such as "gc_alloc in purecap"."""
    read_source: Reader
    capabilities: Mapping[SourceLine, Counter[str]] = field(default_factory=dict)
    """The instructions that Morello's compiler would add to each line, by kind."""

    @cached_property
    def _texts(self) -> dict[int, str]:
        return self.annotation.code.text(self.annotation.function)

    @cached_property
    def _sources(self) -> dict[SourceLine, str]:
        return source_texts({*self.annotation.lines.values(), *self.capabilities}, self.read_source)

    @cached_property
    def _sites(self) -> dict[int, str]:
        return {a: idiom for a, idiom in self.annotation.code.sites().items() if a in self._texts}

    @cached_property
    def _handlers(self) -> dict[int, str]:
        return {
            h.address: h.name for h in self.annotation.code.handlers if h.address in self._texts
        }

    @cached_property
    def _marked(self) -> dict[int, SourceLine]:
        """Where each line's capability instructions are shown: at its dearest instruction."""
        costs, lines = self.annotation.costs, self.annotation.lines
        by_cost = sorted(costs.keys() & lines.keys(), key=lambda at: (costs[at], -at))
        dearest = {lines[address]: address for address in by_cost}
        return {address: line for line, address in dearest.items() if line in self.capabilities}

    def _added(self, line: SourceLine | None) -> str:
        kinds = self.capabilities[line].most_common() if line else []
        return ", ".join(f"+{cost:,} {kind}" for kind, cost in kinds)

    def unmarked_table(self) -> Table | None:
        """The capability instructions of lines that have no instruction of their own here."""
        lines = [line for line in self.capabilities if line not in self._marked.values()]
        rows = [[self._added(line), self._source(line)] for line in lines]
        title = "Capability instructions on lines that have no x86-64 instruction here"
        return Table([Column("On Morello"), Column("Source")], rows, title) if rows else None

    @property
    def in_loop(self) -> Collection[int]:
        return self.annotation.loop.addresses if self.annotation.loop else ()

    def headline(self) -> str:
        annotation, profile = self.annotation, self.annotation.profile
        label = f" ({profile.label})" if profile.label else ""
        text = (
            f"{self.subject}: {count_text(annotation.total)} {unit_of(profile)},"
            f" {annotation.total / profile.total:.1%} of all{label}."
        )
        if loop := annotation.loop:
            text += (
                f" The hot loop is {loop}: {len(loop.addresses)} instructions with"
                f" {loop.share:.1%} of that."
            )
        return text

    def histogram(self) -> Histogram:
        unit = unit_of(self.annotation.profile)
        return Histogram(self.subject, self.headline(), unit, self.annotation.costs)

    def bridged(self, wanted: Collection[int]) -> set[int]:
        """Return the `wanted` addresses, plus the gaps between them that are too short to omit."""
        addresses = list(self._texts)
        places = [place for place, address in enumerate(addresses) if address in wanted]
        gaps = (addresses[a + 1 : b] for a, b in pairwise(places) if b - a - 1 <= _SHORT_GAP)
        return set(wanted).union(*gaps)

    def table(self, shown: Collection[int]) -> Table:
        annotation = self.annotation
        most, total = max(annotation.costs.values(), default=0), annotation.total
        optional = {"Loop": self.in_loop, "Handler": self._handlers, "Site": self._sites}
        optional |= {"On Morello": self._marked, "Source": annotation.lines}
        columns = [Column("Cost", "{}"), Column("Share", "{:.1%}"), Column("Histogram")]
        columns += map(Column, ("Loop", "Address", "Handler", "Instruction", "Site"))
        columns += map(Column, ("On Morello", "Source"))
        rows: list[list[Value]] = []
        last_line, skipped = None, False
        for address, text in self._texts.items():
            if address not in shown:
                skipped = bool(rows)
                continue
            if skipped:
                rows.append([_GAP if column.heading == "Address" else "" for column in columns])
            cost, line = annotation.costs.get(address, 0), annotation.lines.get(address)
            rows.append(
                [
                    *((count_text(cost), cost / total, _bar(cost / most)) if cost else ("",) * 3),
                    _IN_LOOP if address in self.in_loop else "",
                    f"{address:#x}",
                    self._handlers.get(address, ""),
                    text,
                    self._sites.get(address, ""),
                    self._added(self._marked.get(address)),
                    self._source(line) if line and line != last_line else "",
                ]
            )
            last_line, skipped = line or last_line, False
        kept = [n for n, column in enumerate(columns) if optional.get(column.heading, True)]
        rows = [[row[n] for n in kept] for row in rows]
        return Table([columns[n] for n in kept], rows, notes=self._notes(shown))

    def _source(self, line: SourceLine) -> str:
        return f"{line} {self._sources.get(line, '')}".rstrip()

    def _notes(self, shown: Collection[int]) -> list[str]:
        hidden = len(self._texts.keys() - set(shown))
        notes = {
            f"{hidden:,} of the function's {len(self._texts):,} instructions are left out.": hidden,
            "A sample may be charged a few instructions after the one that caused it.": (
                not self.annotation.profile.exact
            ),
            "A call through the PLT is also charged with the PLT's jump.": (
                self.annotation.profile.exact and any("@plt>" in self._texts[a] for a in shown)
            ),
            "Site names the wasteful idiom that `cheriscope codegen` finds there.": self._sites,
            "On Morello has the capability instructions that its line would add.": self._marked,
            "The file has no line table for this function.": not self.annotation.lines,
        }
        return [" ".join(due)] if (due := [note for note, holds in notes.items() if holds]) else []

    def summary(self) -> dict[str, Any]:
        annotation, profile, loop = self.annotation, self.annotation.profile, self.annotation.loop
        return {
            "function": annotation.function.name,
            "label": profile.label,
            "event": profile.event,
            "exact": profile.exact,
            "cost": annotation.total,
            "share": annotation.total / profile.total,
            "capability_lines": [
                {"file": line.path, "line": line.number, "by_kind": dict(kinds)}
                for line, kinds in self.capabilities.items()
            ],
            "hot_loop": loop
            and {
                "first": min(loop.addresses),
                "last": max(loop.addresses),
                "instructions": len(loop.addresses),
                "share": loop.share,
                "lines": loop.lines,
            },
        }

    def records(self, shown: Collection[int]) -> list[dict[str, Any]]:
        lines = self.annotation.lines
        return [
            {
                "address": address,
                "cost": self.annotation.costs.get(address, 0),
                "text": text,
                "in_hot_loop": address in self.in_loop,
                "handler": self._handlers.get(address),
                "site": self._sites.get(address),
                "file": lines[address].path if address in lines else None,
                "line": lines[address].number if address in lines else None,
                "source": self._sources.get(lines[address]) if address in lines else None,
            }
            for address, text in self._texts.items()
            if address in shown
        ]


def _bar(fraction: float) -> str:
    whole, part = divmod(round(fraction * _BAR_CHARACTERS * len(_EIGHTHS)), len(_EIGHTHS))
    return ("█" * whole + _EIGHTHS[part]).rstrip()
