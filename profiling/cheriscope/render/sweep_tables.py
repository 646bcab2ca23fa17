"""A sweep's results as tables, for people and for programs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cheriscope.analysis import statistics
from cheriscope.analysis.sweep_choice import Choice, Cliff, Figures, Standing
from cheriscope.analysis.sweep_figures import Figure
from cheriscope.model.events import MODEL_PREFIX
from cheriscope.model.metrics import BYTES
from cheriscope.model.status import OK
from cheriscope.model.sweep import DEFAULTS, MEMORIES, Point, SweepPlan
from cheriscope.render.comparison_tables import amount_text, ratio_text, short_status
from cheriscope.render.tables import Cell, Column, Table, Value

_RIGHT = "{}"
_FIELDS = (
    *("heap_bytes", "workload", "held_out", "status", "reason", "metric", "event", "unit"),
    *("cost", "runs", "exact", "native_cpu_seconds", "memory", "memory_bytes", "verdict"),
)


@dataclass(frozen=True)
class SweepTables:
    plan: SweepPlan
    label: str
    figures: Figures
    choice: Choice

    def points(self, title: str) -> Table:
        plan, standings = self.plan, self.choice.standings.values()
        headings = ("heap", plan.rule.metric.heading, MEMORIES[plan.rule.memory])
        columns = [*self._axis_columns(), *(Column(heading, _RIGHT) for heading in headings)]
        rows = [[*self._axis_cells(each.point), *_standing_cells(each)] for each in standings]
        # The heap may be an axis and the measure of memory as well.
        columns += [Column("furthest from its lowest"), Column("verdict")]
        kept = [i for i, column in enumerate(columns) if column not in columns[:i]]
        notes = [
            f"Geometric means over the workloads; the cost is a ratio to the cheapest point's."
            f' "{DEFAULTS}" has the stage\'s own values, and is never chosen.',
            *(
                f"{each.point.name}: {each.status}: {each.reason}"
                for each in standings
                if each.reason
            ),
        ]
        return Table(
            [columns[i] for i in kept], [[row[i] for i in kept] for row in rows], title, notes
        )

    def cliffs(self) -> Table:
        """Each workload's steepest between two values, whatever the other tunables were."""
        steepest: dict[tuple[str, str, str, str], Cliff] = {}
        for cliff in sorted(self.choice.cliffs, key=lambda cliff: -cliff.factor):
            axis = cliff.axis
            ends = (axis.text(point.values[axis.name]) for point in (cliff.dear, cliff.cheap))
            steepest.setdefault((axis.name, next(ends), next(ends), cliff.workload), cliff)
        heading, several = self.plan.rule.metric.heading, len(self.plan.varied) > 1
        rows: list[list[Value | Cell]] = [
            [
                *key,
                Cell(each.factor, f"{each.factor:.3g}x"),
                "native CPU time" if each.native else heading,
                *([self.plan.held_text(each.dear, each.axis)] * several),
            ]
            for key, each in steepest.items()
        ]
        columns = [Column("tunable"), Column("dear at", _RIGHT), Column("cheap at", _RIGHT)]
        columns += [Column("workload"), Column("up to", _RIGHT), Column("in")]
        columns += [Column("steepest with")] * several
        return Table(columns, rows, "Cliffs")

    def by_workload(self) -> list[Table]:
        def cost(workload: str, figure: Figure) -> str | None:
            if not figure.costs or workload not in self.choice.lowest:
                return None
            return f"{statistics.mean(figure.costs) / self.choice.lowest[workload]:.3f}x"

        def memory(_workload: str, figure: Figure) -> str | None:
            return amount_text(figure.memory_bytes, BYTES) if figure.memory_bytes else None

        rule = self.plan.rule
        return [
            self._grid(f"Cost: {rule.metric.heading} over the workload's lowest", cost),
            self._grid(f"Memory: {MEMORIES[rule.memory]}", memory),
        ]

    def data(self) -> Table:
        """Every figure unrounded, with a row for each point and workload."""
        plan, metric = self.plan, self.plan.rule.metric
        event = metric.event and MODEL_PREFIX * plan.exact_counts + metric.event
        rows: list[list[Value]] = []
        for (name, workload), figure in self.figures.items():
            standing = self.choice.standings[name]
            point = standing.point
            rows.append(
                [
                    *(self.label, plan.mode, plan.stage, name),
                    *(point.values.get(axis.name) for axis in plan.varied),
                    *(point.heap_bytes or None, workload, plan.workloads[workload].held_out),
                    *(figure.status, figure.reason or None, metric.name, event, metric.unit),
                    statistics.mean(figure.costs) if figure.costs else None,
                    *(len(figure.costs), plan.simulated, figure.native_seconds),
                    *(plan.rule.memory, figure.memory_bytes, standing.verdict or None),
                ]
            )
        names = ("label", "mode", "stage", "point", *(axis.name for axis in plan.varied), *_FIELDS)
        return Table([Column(name) for name in names], rows)

    def point_records(self) -> list[dict[str, Any]]:
        return [
            {
                "point": name,
                "values": each.point.values,
                "heap_bytes": each.point.heap_bytes or None,
                "status": each.status,
                "reason": each.reason or None,
                "cost_ratio": each.cost and each.cost.value,
                "low": each.cost and each.cost.low,
                "high": each.cost and each.cost.high,
                "memory_bytes": each.memory_bytes,
                "worst_ratio": each.worst and each.worst[0],
                "worst_workload": each.worst and each.worst[1],
                "verdict": each.verdict or None,
            }
            for name, each in self.choice.standings.items()
        ]

    def cliff_records(self) -> list[dict[str, Any]]:
        return [
            {
                "tunable": cliff.axis.name,
                "workload": cliff.workload,
                "dear": cliff.dear.values,
                "cheap": cliff.cheap.values,
                "factor": cliff.factor,
                "metric": "native_cpu_seconds" if cliff.native else self.plan.rule.cost,
            }
            for cliff in self.choice.cliffs
        ]

    def _grid(self, title: str, text: Callable[[str, Figure], str | None]) -> Table:
        def cell(point: Point, workload: str) -> str:
            figure = self.figures[point.name, workload]
            return text(workload, figure) or short_status(figure.status)

        columns = [*self._axis_columns(), *(Column(name, _RIGHT) for name in self.plan.workloads)]
        rows = [
            [*self._axis_cells(point), *(cell(point, name) for name in self.plan.workloads)]
            for point in self.plan.points
        ]
        return Table(columns, rows, title)

    def _axis_columns(self) -> list[Column]:
        return [Column(axis.name, _RIGHT) for axis in self.plan.varied]

    def _axis_cells(self, point: Point) -> list[str]:
        if point.name != DEFAULTS:
            return [axis.text(point.values[axis.name]) for axis in self.plan.varied]
        own = self.plan.tunables | {"heap": point.heap_bytes}
        cells = [axis.text(own[axis.name]) if axis.name in own else "" for axis in self.plan.varied]
        return [f"{DEFAULTS}: {cells[0]}" if cells[0] else DEFAULTS, *cells[1:]]


def _standing_cells(standing: Standing) -> list[Value]:
    heap, memory, worst = standing.point.heap_bytes, standing.memory_bytes, standing.worst
    return [
        amount_text(heap, BYTES) if heap else None,
        ratio_text(standing.cost) if standing.cost else None,
        amount_text(memory, BYTES) if memory else None,
        f"{worst[0]:.2f}x {worst[1]}" if worst else "",
        standing.verdict if standing.status == OK else standing.status,
    ]
