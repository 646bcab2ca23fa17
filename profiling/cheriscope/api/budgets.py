"""Holds a workload's cost to a stored baseline. The pytest plug-in's fixture is made of this."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cheriscope.analysis.diff import ProfileDiff, compare_profiles
from cheriscope.analysis.diff_gate import apply_gate, require_one_workload
from cheriscope.api.common import PathLike
from cheriscope.api.profiles import Profiles, profile
from cheriscope.errors import InputError
from cheriscope.files import write_tree
from cheriscope.formats import read_profile
from cheriscope.formats.folded import format_folded
from cheriscope.render import tables
from cheriscope.render.flame import FlameOptions, draw_comparison
from cheriscope.render.tables import Column, Table
from cheriscope.runs.layout import folder_name
from cheriscope.runs.profiles import read_profile_run

UPDATE_FLAG = "--update-baselines"

_FUNCTIONS_SHOWN = 10


@dataclass
class Budget:
    baselines: Path
    """The folder of one test's stored profiles."""
    scratch: Path
    """Where a failure's graphs are drawn."""
    update: bool

    def check(self, benchmark: PathLike, *, percent: float = 1, **options: Any) -> Profiles:
        """Profile as `profile` does. Fail if a mode costs over `percent` more than its baseline."""
        __tracebackhide__ = True
        found = profile(benchmark, **options)
        run, complaints = read_profile_run(found.folder), []
        for mode in found.modes:
            stem = f"{folder_name(run.plan.workload.name)}-{mode}"
            stored, now = self.baselines / f"{stem}.folded", run.profile_in(mode)
            if self.update:
                write_tree(
                    self.baselines,
                    {stored.name: format_folded(now).encode(errors="surrogateescape")},
                )
                continue
            if not stored.exists():
                raise InputError(f"{stored}: no baseline yet; run pytest with {UPDATE_FLAG}")
            comparison = compare_profiles(read_profile(stored), now, names=(stored.name, "now"))
            require_one_workload(comparison)
            if not (gate := apply_gate(comparison, percent)).passed:
                complaints += [f"{now.workload} in {mode}: {gate.reason}", _growth(comparison)]
                complaints += [f"The differential graph: {self._draw(stem, comparison)}\n"]
        if complaints:
            raise AssertionError("\n".join([*complaints, f"To accept this, give {UPDATE_FLAG}."]))
        return found

    def _draw(self, stem: str, comparison: ProfileDiff) -> Path:
        graph = draw_comparison(comparison, FlameOptions(f"{stem}: now against the baseline"))
        write_tree(self.scratch, {f"{stem}.svg": graph.encode()})
        return self.scratch / f"{stem}.svg"


def _growth(comparison: ProfileDiff) -> str:
    grown = [f for f in comparison.ranked() if f.own.significant and f.own.difference > 0]
    columns = [Column("own before", "{:,}"), Column("now", "{:,}"), Column("growth", "{:+,}")]
    rows = [(f.own.before, f.own.after, f.own.difference, f.name) for f in grown[:_FUNCTIONS_SHOWN]]
    note = f"In {comparison.unit} ({comparison.label})."
    return tables.to_terminal(Table([*columns, Column("function")], rows, notes=[note])).rstrip()
