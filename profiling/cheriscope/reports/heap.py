"""The tables of `heap`: each configuration's smallest heaps, against the first's."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cheriscope.analysis import heap_search, statistics
from cheriscope.analysis.comparison import ALL, HELD_OUT, TUNING
from cheriscope.measuring.smallest_heaps import Found
from cheriscope.model.experiment import FAILED, OK
from cheriscope.model.metrics import BYTES
from cheriscope.model.workload import Workload
from cheriscope.render import tables
from cheriscope.render.comparison_tables import GEOMETRIC_MEAN, amount_text, mean_name
from cheriscope.render.tables import Cell, Column, Table, Value
from cheriscope.reports.sweep.words import varying_warning

_FIELDS = (
    *("label", "configuration", "baseline", "row", "benchmark", "size", "status"),
    *("smallest_heap_bytes", "ratio", "dependable_heap_bytes", "dependable_ratio", "sizes_tried"),
)


class _Kind(NamedTuple):
    name: str
    read: Callable[[heap_search.Heaps], int | None]


_SMALLEST = _Kind("smallest", lambda heaps: heaps.smallest)
_DEPENDABLE = _Kind("dependable", lambda heaps: heaps.dependable)


@dataclass(frozen=True)
class Report:
    label: str
    workloads: Sequence[Workload]
    configurations: Sequence[str]
    """The baseline first."""
    found: Mapping[tuple[str, str], Found]

    @property
    def failures(self) -> list[str]:
        return [f"{w} in {c}: {each.reason}" for (w, c), each in self.found.items() if each.reason]

    @property
    def warnings(self) -> list[str]:
        varying = [name for (name, _), each in self.found.items() if each.output_varies]
        return list(filter(None, [varying_warning(varying)]))

    def text(self, form: str) -> str:
        """As `terminal`, `markdown`, `csv` or `json`."""
        if form in ("terminal", "markdown"):
            failures = [f"{failure}." for failure in self.failures]
            both = (
                self._table(_SMALLEST, [*failures, heap_search.METHOD]),
                self._table(_DEPENDABLE, [heap_search.DEPENDABLE_METHOD]),
            )
            return "\n".join(
                map(tables.to_terminal if form == "terminal" else tables.to_markdown, both)
            )
        rows = [[row.get(name) for name in _FIELDS] for row in self._rows()]
        data = Table([Column(name) for name in _FIELDS], rows)
        if form == "csv":
            return tables.to_csv(data)
        document = {
            "label": self.label,
            "method": f"{heap_search.METHOD} {heap_search.DEPENDABLE_METHOD}",
            "results": tables.to_records(data),
            "failures": self.failures,
            "warnings": self.warnings,
        }
        return json.dumps(document, indent=2) + "\n"

    def _size(self, kind: _Kind, workload: str, configuration: str) -> int | None:
        heaps = self.found[workload, configuration].heaps
        return kind.read(heaps) if heaps else None

    def _ratio(self, kind: _Kind, names: Sequence[str], configuration: str) -> float | None:
        """None rather than a mean that leaves a workload out."""
        sides = configuration, self.configurations[0]
        pairs = [[self._size(kind, name, side) for side in sides] for name in names]
        ratios = [own / baseline for own, baseline in pairs if own and baseline]
        return statistics.mean(ratios) if len(ratios) == len(names) else None

    def _groups(self) -> dict[str, list[str]]:
        groups = {
            ALL: [each.name for each in self.workloads],
            TUNING: [each.name for each in self.workloads if not each.held_out],
            HELD_OUT: [each.name for each in self.workloads if each.held_out],
        }
        if len(self.configurations) < 2 or len(self.workloads) < 2:
            return {}
        return groups if min(map(len, groups.values())) > 1 else {ALL: groups[ALL]}

    def _table(self, kind: _Kind, notes: list[str]) -> Table:
        def size(name: str, configuration: str) -> Cell:
            found = self._size(kind, name, configuration)
            return Cell(found, amount_text(found, BYTES) if found else FAILED)

        first, *others = self.configurations
        columns = [Column("benchmark"), *(Column(name, "{}") for name in self.configurations)]
        columns += [Column(f"{name} / {first}", "{:.3f}x") for name in others]
        rows: list[list[Value | Cell]] = [
            [
                each.name,
                *(size(each.name, name) for name in self.configurations),
                *(self._ratio(kind, [each.name], name) for name in others),
            ]
            for each in self.workloads
        ]
        for group, names in self._groups().items():
            blanks = [""] * len(self.configurations)
            ratios = (self._ratio(kind, names, name) for name in others)
            rows.append([mean_name(group), *blanks, *ratios])
        return Table(columns, rows, f"The {kind.name} heap: {self.label}", notes)

    def _ratios(self, names: Sequence[str], configuration: str) -> dict[str, Value]:
        if configuration == self.configurations[0]:
            return {}
        return {
            "baseline": self.configurations[0],
            "ratio": self._ratio(_SMALLEST, names, configuration),
            "dependable_ratio": self._ratio(_DEPENDABLE, names, configuration),
        }

    def _rows(self) -> Iterator[dict[str, Value]]:
        for configuration in self.configurations:
            common: dict[str, Value] = {"label": self.label, "configuration": configuration}
            for workload in self.workloads:
                heaps = self.found[workload.name, configuration].heaps
                yield {
                    **common,
                    **self._ratios([workload.name], configuration),
                    "row": "benchmark",
                    "benchmark": workload.name,
                    "size": workload.size,
                    "status": OK if heaps else FAILED,
                    "smallest_heap_bytes": heaps.smallest if heaps else None,
                    "dependable_heap_bytes": heaps.dependable if heaps else None,
                    "sizes_tried": heaps.tried if heaps else 0,
                }
            for group, names in self._groups().items():
                if ratios := self._ratios(names, configuration):
                    status = OK if ratios["ratio"] else FAILED
                    mean = {"row": GEOMETRIC_MEAN, "benchmark": group, "status": status}
                    yield {**common, **ratios, **mean}
