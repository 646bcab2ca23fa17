"""An annotated function as a table, a chart and JSON."""

from collections.abc import Collection
from dataclasses import dataclass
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
_SOURCE_CHARACTERS = 64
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

    @cached_property
    def _texts(self) -> dict[int, str]:
        return self.annotation.code.text(self.annotation.function)

    @cached_property
    def _sources(self) -> dict[SourceLine, str]:
        return source_texts(set(self.annotation.lines.values()), self.read_source)

    @cached_property
    def _sites(self) -> dict[int, str]:
        return {a: idiom for a, idiom in self.annotation.code.sites().items() if a in self._texts}

    @cached_property
    def _handlers(self) -> dict[int, str]:
        return {
            h.address: h.name for h in self.annotation.code.handlers if h.address in self._texts
        }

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
        optional |= {"Source": annotation.lines}
        columns = [Column("Cost", "{}"), Column("Share", "{:.1%}"), Column("Histogram")]
        columns += map(Column, ("Loop", "Address", "Handler", "Instruction", "Site", "Source"))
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
                    self._source(line) if line and line != last_line else "",
                ]
            )
            last_line, skipped = line or last_line, False
        kept = [n for n, column in enumerate(columns) if optional.get(column.heading, True)]
        rows = [[row[n] for n in kept] for row in rows]
        return Table([columns[n] for n in kept], rows, notes=self._notes(shown))

    def _source(self, line: SourceLine) -> str:
        text = self._sources.get(line, "")
        cut = f"{text[: _SOURCE_CHARACTERS - 1]}…" if len(text) > _SOURCE_CHARACTERS else text
        return f"{line} {cut}".rstrip()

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
