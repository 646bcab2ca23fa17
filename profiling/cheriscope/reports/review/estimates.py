"""What a change does to the estimate of Morello's instruction ratio."""

from dataclasses import dataclass

from cheriscope.analysis.review import SMALLEST_CHANGE, Review
from cheriscope.model.capability_counts import MorelloEstimate
from cheriscope.model.profile_run import ProfileRun
from cheriscope.render import estimates as render
from cheriscope.render.sections import Section
from cheriscope.render.tables import Column, Table, Value
from cheriscope.reports.profile.estimate import counted_modes

_Estimates = dict[str, dict[str, MorelloEstimate]]
"""By mode, then by workload."""


@dataclass(frozen=True)
class EstimateChange:
    before: _Estimates
    after: _Estimates
    faults: list[str]

    @classmethod
    def of(cls, review: Review) -> "EstimateChange":
        faults: list[str] = []

        def side(runs: dict[str, ProfileRun]) -> _Estimates:
            found: _Estimates = {}
            for workload, run in runs.items():
                modes, own_faults = counted_modes(run)
                faults.extend(f"{workload}: {fault}" for fault in own_faults)
                for mode in modes:
                    if mode.estimate:
                        found.setdefault(mode.name, {})[workload] = mode.estimate
            return found

        return cls(side(dict(review.before)), side(dict(review.after)), faults)

    def remarks(self) -> list[str]:
        """The largest move in each mode. Lines that only a board compiles show only here."""
        found = []
        for mode, after in self.after.items():
            moves = [
                (old.ratio, after[name].ratio, name)
                for name, old in self.before.get(mode, {}).items()
                if name in after
            ]
            for old, new, name in sorted(moves, key=lambda move: abs(move[1] - move[0]))[-1:]:
                if abs(new - old) >= SMALLEST_CHANGE:
                    found.append(
                        f"on Morello, {mode}'s instructions over hybrid's are estimated to go from"
                        f" {old:.4f}x to {new:.4f}x on {name}"
                    )
        return found

    def section(self) -> Section | None:
        rows: list[list[Value]] = [
            [workload, mode, side, *render.estimate_cells([estimates[mode][workload]])]
            for mode, workloads in self.after.items()
            for workload in workloads
            for side, estimates in (("before", self.before), ("after", self.after))
            if workload in estimates.get(mode, {})
        ]
        columns = [Column("Workload"), Column("Mode"), Column("Side"), *render.ESTIMATE_COLUMNS]
        table = Table(columns, rows, notes=[render.ESTIMATE_NOTE])
        data = {
            mode: {
                **render.workloads_record(after),
                "before": render.workloads_record(self.before[mode])
                if mode in self.before
                else None,
            }
            for mode, after in self.after.items()
        }
        blocks: list[str | Table] = [*self.faults, *[table] * bool(rows)]
        title = "Instructions over hybrid's, and an estimate for Morello"
        return Section(render.KEY, title, blocks, self.faults, data) if blocks else None
