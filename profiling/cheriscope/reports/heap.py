"""The tables of `heap`: each configuration's smallest heaps, against the first's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from cheriscope.analysis import heap_search, statistics
from cheriscope.analysis.comparison import ALL, HELD_OUT, TUNING
from cheriscope.analysis.heap_search import HeapSearch
from cheriscope.analysis.sweep_figures import varying_warning
from cheriscope.model.metrics import BYTES
from cheriscope.model.status import FAILED, OK
from cheriscope.model.workload import Workload
from cheriscope.render import tables
from cheriscope.render.comparison_tables import GEOMETRIC_MEAN, amount_text, mean_name
from cheriscope.render.opening import Opening
from cheriscope.render.report import Report
from cheriscope.render.sections import Section
from cheriscope.render.tables import Cell, Column, Table, Value

_FIELDS = (
    *("label", "configuration", "baseline", "row", "benchmark", "size", "status"),
    *("smallest_heap_bytes", "ratio", "dependable_heap_bytes", "dependable_ratio", "sizes_tried"),
)


_SMALLEST, _DEPENDABLE = "smallest", "dependable"
"""The two sizes that a search finds, by their fields in HeapSearch."""


def heap_report(
    label: str, workloads: Sequence[Workload], found: Mapping[tuple[str, str], HeapSearch]
) -> Report:
    """`found` is by workload and configuration. The first configuration is the baseline."""
    heaps = _HeapTables(label, workloads, list(dict.fromkeys(name for _, name in found)), found)
    failures = [f"{w} in {c}: {each.reason}" for (w, c), each in found.items() if each.reason]
    both = (
        heaps.table(_SMALLEST, [*(f"{failure}." for failure in failures), heap_search.METHOD]),
        heaps.table(_DEPENDABLE, [heap_search.DEPENDABLE_METHOD]),
    )
    rows = [[row.get(name) for name in _FIELDS] for row in heaps.rows()]
    figures = Table([Column(name) for name in _FIELDS], rows)
    data = {
        "method": f"{heap_search.METHOD} {heap_search.DEPENDABLE_METHOD}",
        "results": tables.to_records(figures),
        "failures": failures,
    }
    warning = varying_warning([name for (name, _), each in found.items() if each.output_varies])
    sections = [Section("heaps", "", both, both)]
    warnings, opening = [warning] if warning else [], Opening(heaps.verdict())
    return Report("Heaps", label, sections, data, warnings, failures, figures, opening=opening)


@dataclass(frozen=True)
class _HeapTables:
    label: str
    workloads: Sequence[Workload]
    configurations: Sequence[str]
    found: Mapping[tuple[str, str], HeapSearch]

    def _size(self, kind: str, workload: str, configuration: str) -> int | None:
        size: int | None = getattr(self.found[workload, configuration], kind)
        return size

    def _ratio(self, kind: str, names: Sequence[str], configuration: str) -> float | None:
        """The mean ratio to the baseline, or None if that would leave a workload out."""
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

    def verdict(self) -> str:
        first, *others = self.configurations
        names = [each.name for each in self.workloads]
        ratios = {other: self._ratio(_SMALLEST, names, other) for other in others}
        if known := [f"{name} needs {ratio:.3f}x" for name, ratio in ratios.items() if ratio]:
            return f"{' and '.join(known)} the heap of {first}"
        sizes = {name: self._size(_SMALLEST, name, first) or 0 for name in names}
        largest = max(names, key=sizes.__getitem__)
        if not sizes[largest]:
            return f"nothing runs in {first}, whatever the heap"
        most = ", the most of any" * (len(names) > 1)
        return f"{largest} needs a heap of {amount_text(sizes[largest], BYTES)} in {first}{most}"

    def table(self, kind: str, notes: list[str]) -> Table:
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
        return Table(columns, rows, f"The {kind} heap: {self.label}", notes)

    def _ratios(self, names: Sequence[str], configuration: str) -> dict[str, Value]:
        if configuration == self.configurations[0]:
            return {}
        return {
            "baseline": self.configurations[0],
            "ratio": self._ratio(_SMALLEST, names, configuration),
            "dependable_ratio": self._ratio(_DEPENDABLE, names, configuration),
        }

    def rows(self) -> Iterator[dict[str, Value]]:
        for configuration in self.configurations:
            common: dict[str, Value] = {"label": self.label, "configuration": configuration}
            for workload in self.workloads:
                heaps = self.found[workload.name, configuration]
                yield {
                    **common,
                    **self._ratios([workload.name], configuration),
                    "row": "benchmark",
                    "benchmark": workload.name,
                    "size": workload.size,
                    "status": OK if heaps.smallest else FAILED,
                    "smallest_heap_bytes": heaps.smallest,
                    "dependable_heap_bytes": heaps.dependable,
                    "sizes_tried": heaps.tried,
                }
            for group, names in self._groups().items():
                if ratios := self._ratios(names, configuration):
                    status = OK if ratios["ratio"] else FAILED
                    mean = {"row": GEOMETRIC_MEAN, "benchmark": group, "status": status}
                    yield {**common, **ratios, **mean}
