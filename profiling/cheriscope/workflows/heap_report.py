"""The table of `heap`: each configuration's smallest heaps, against the first's."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from cheriscope.analysis import heap_search, statistics
from cheriscope.analysis.comparison import ALL, HELD_OUT, TUNING
from cheriscope.model.experiment import FAILED, OK
from cheriscope.model.metrics import BYTES
from cheriscope.model.workload import Workload
from cheriscope.render import tables
from cheriscope.render.comparison_tables import GEOMETRIC_MEAN, amount_text, mean_name
from cheriscope.render.tables import Cell, Column, Table, Value
from cheriscope.workflows.smallest_heaps import Found
from cheriscope.workflows.sweep_words import varying_warning

_FIELDS = (
    *("label", "configuration", "baseline", "row", "benchmark", "size", "status"),
    *("smallest_heap_bytes", "ratio", "lowest_success_bytes", "sizes_tried"),
)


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
            return (tables.to_terminal if form == "terminal" else tables.to_markdown)(self._table())
        rows = [[row.get(name) for name in _FIELDS] for row in self._rows()]
        data = Table([Column(name) for name in _FIELDS], rows)
        if form == "csv":
            return tables.to_csv(data)
        document = {
            "label": self.label,
            "method": heap_search.METHOD,
            "results": tables.to_records(data),
            "failures": self.failures,
            "warnings": self.warnings,
        }
        return json.dumps(document, indent=2) + "\n"

    def _size(self, workload: str, configuration: str) -> int | None:
        heap = self.found[workload, configuration].heap
        return heap.size if heap else None

    def _ratio(self, names: Sequence[str], configuration: str) -> float | None:
        """None rather than a mean that leaves a workload out."""
        pairs = [
            (self._size(n, configuration), self._size(n, self.configurations[0])) for n in names
        ]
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

    def _table(self) -> Table:
        def size(name: str, configuration: str) -> Cell:
            found = self._size(name, configuration)
            return Cell(found, amount_text(found, BYTES) if found else FAILED)

        first, *others = self.configurations
        columns = [Column("benchmark"), *(Column(name, "{}") for name in self.configurations)]
        columns += [Column(f"{name} / {first}", "{:.3f}x") for name in others]
        rows: list[list[Value | Cell]] = [
            [
                each.name,
                *(size(each.name, name) for name in self.configurations),
                *(self._ratio([each.name], name) for name in others),
            ]
            for each in self.workloads
        ]
        for group, names in self._groups().items():
            blanks = [""] * len(self.configurations)
            ratios = (self._ratio(names, name) for name in others)
            rows.append([mean_name(group), *blanks, *ratios])
        lucky = [
            f"{name} in {configuration} ran in {amount_text(heap.lowest_success, BYTES)},"
            " and failed in a larger heap."
            for (name, configuration), each in self.found.items()
            if (heap := each.heap) and heap.lowest_success and heap.lowest_success != heap.size
        ]
        notes = [*(f"{failure}." for failure in self.failures), *lucky, heap_search.METHOD]
        return Table(columns, rows, f"The smallest heap: {self.label}", notes)

    def _rows(self) -> Iterator[dict[str, Value]]:
        for configuration in self.configurations:
            compared = configuration != self.configurations[0]
            common: dict[str, Value] = {"label": self.label, "configuration": configuration}
            common["baseline"] = self.configurations[0] if compared else None
            for workload in self.workloads:
                heap = self.found[workload.name, configuration].heap
                yield common | {
                    "row": "benchmark",
                    "benchmark": workload.name,
                    "size": workload.size,
                    "status": OK if heap and heap.size else FAILED,
                    "smallest_heap_bytes": heap.size if heap else None,
                    "ratio": self._ratio([workload.name], configuration) if compared else None,
                    "lowest_success_bytes": heap.lowest_success if heap else None,
                    "sizes_tried": heap.tried if heap else 0,
                }
            for group, names in self._groups().items() if compared else ():
                ratio = self._ratio(names, configuration)
                status = OK if ratio else FAILED
                yield common | {
                    "row": GEOMETRIC_MEAN,
                    "benchmark": group,
                    "status": status,
                    "ratio": ratio,
                }
