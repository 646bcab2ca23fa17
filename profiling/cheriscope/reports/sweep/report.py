"""Derives a sweep's report from its folder, and nothing else."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from cheriscope.analysis import heap_search, statistics
from cheriscope.analysis.bench_samples import NOT_RUN
from cheriscope.analysis.comparison import ENOUGH_RUNS, listed
from cheriscope.analysis.sweep_choice import choose
from cheriscope.analysis.sweep_figures import WorkloadRecords, figures_of
from cheriscope.files import write_atomically
from cheriscope.messages import step
from cheriscope.model.experiment import OK, TOO_LONG
from cheriscope.model.metrics import BYTES
from cheriscope.model.profile import HOST_MODEL
from cheriscope.model.sweep import MEMORIES, SMALLEST_HEAP, SweepRun, read_sweep
from cheriscope.render import sections, sweep_charts, tables
from cheriscope.render.comparison_tables import amount_text
from cheriscope.render.report_page import report_page
from cheriscope.render.sections import Picture, Section
from cheriscope.render.sweep_tables import SweepTables
from cheriscope.render.tables import Table
from cheriscope.render.topics import picture_of
from cheriscope.reports.bench import machine_table, record_files
from cheriscope.reports.comparison import HOST_CAVEAT, PAGE, to_markdown
from cheriscope.reports.sweep import words as sweep_words
from cheriscope.reports.sweep.pictures import charts_of
from cheriscope.runs import folder as run_folder

_PERCENT = 100


class Report:
    def __init__(self, run: SweepRun) -> None:
        self._run, self._plan, self.label = run, run.plan, run.manifest.label
        self.figures = figures_of(run)
        self.choice = choose(run.plan, self.figures)
        self._tables = SweepTables(run.plan, self.label, self.figures, self.choice)
        fixed = [f"{a.name}={a.text(a.values[0])}" for a in run.plan.axes if len(a.values) == 1]
        self._title = " ".join([f"{run.plan.mode}@{run.plan.stage}", *fixed])

    @cached_property
    def warnings(self) -> list[str]:
        return [*self._run.manifest.machine_warnings, *filter(None, self._doubts())]

    @cached_property
    def reasons(self) -> list[str]:
        chosen = self.choice.recommended
        return list(sweep_words.reasons(self._plan, self.choice, chosen)) if chosen else []

    def text(self, form: str) -> str:
        """As `terminal`, `markdown`, `csv` or `json`."""
        if form == "terminal":
            return sections.to_terminal(self._sections({}))
        if form == "markdown":
            return to_markdown(self._sections({}), self.warnings)
        if form == "csv":
            return tables.to_csv(self._tables.data())
        return json.dumps(self.document(), indent=2, allow_nan=False) + "\n"

    def document(self) -> dict[str, Any]:
        plan, chosen = self._plan, self.choice.recommended
        return {
            "label": self.label,
            "mode": plan.mode,
            "stage": plan.stage,
            "rule": vars(plan.rule) | {"text": sweep_words.rule_text(plan)},
            "recommended": chosen and chosen.point.values,
            "flags": sweep_words.flags(plan, chosen) if chosen else [],
            "defaults_win": self.choice.defaults_win,
            "reasons": self.reasons,
            "points": self._tables.point_records(),
            "cliffs": self._tables.cliff_records(),
            "results": tables.to_records(self._tables.data()),
            "warnings": self.warnings,
        }

    def write(self, folder: Path, *, with_charts: bool = True) -> list[str]:
        """Write every file, and return their names."""
        files: dict[str, str | bytes] = {}
        pictures = {}
        subject = f"{self._title}: {self.label}"
        wanted = charts_of(self._plan, self.figures, self.choice, subject) if with_charts else ()
        for stem, chart in wanted:
            pictures[stem] = picture_of(sweep_charts.draw(chart), chart.title, stem, files)
        page = self._sections(pictures)
        files[PAGE] = report_page(f"Sweep of {self._title}", self.label, self.warnings, page)
        for form, suffix in (("markdown", "md"), ("csv", "csv"), ("json", "json")):
            files[f"summary.{suffix}"] = self.text(form)
        for name, content in files.items():
            write_atomically(folder / name, content)
        return list(files)

    def _sections(self, pictures: Mapping[str, Picture]) -> list[Section]:
        trade_off = [each for stem, each in pictures.items() if not stem.startswith("along-")]
        slopes = [each for each in pictures.values() if each not in trade_off]
        points = self._tables.points(f"{self._title}: {self.label}")
        factor = self._plan.rule.cliff
        cliffs: str | Table = f"No workload's cost jumps {factor:g} times between neighbours."
        if self.choice.cliffs:
            cliffs = self._tables.cliffs()
        advice = self._advice()
        machine = machine_table(self._run.manifest)
        limits = [HOST_CAVEAT] * (self.label == HOST_MODEL)
        return [
            Section("recommendation", "Recommendation", advice),
            Section("points", "Cost against memory", [*trade_off, points], [points]),
            Section("cliffs", "Cliffs", [cliffs, *slopes], [cliffs, *advice]),
            Section("workloads", "Each workload", self._tables.by_workload()),
            Section("method", "Method", [*self._method(), *limits, machine], limits),
        ]

    def _advice(self) -> list[str]:
        chosen, rule = self.choice.recommended, sweep_words.rule_text(self._plan)
        if chosen is None:
            return ["Nothing is recommended: no point has a figure for every workload.", rule]
        flags = " ".join(sweep_words.flags(self._plan, chosen))
        opening = "The best of these values" if self.choice.defaults_win else "Recommended"
        return [f"{opening}: {flags}", *self.reasons, rule]

    def _method(self) -> Sequence[str]:
        plan, manifest = self._plan, self._run.manifest
        sizes = " and ".join(dict.fromkeys(w.size for w in plan.workloads.values() if w.size))
        runs = f"Runs of each: {plan.cost_runs}, interleaved with seed {plan.settings.seed}."
        method = (
            f"Begun {manifest.created} on target {manifest.target}, with cheriscope"
            f" {manifest.cheriscope} and {plan.compiler}."
            f" {'Counts are exact, and taken once.' if plan.simulated else runs}"
            f" Memory is the {MEMORIES[plan.rule.memory]}. The default heap is"
            f" {amount_text(plan.points[0].heap_bytes, BYTES)}."
            + (f" Size: {sizes}." if sizes else "")
        )
        return [method, heap_search.METHOD] if plan.rule.memory == SMALLEST_HEAP else [method]

    def _doubts(self) -> Iterator[str | None]:
        plan, figures = self._plan, self.figures
        held_out = [name for name, workload in plan.workloads.items() if workload.held_out]
        yield sweep_words.held_out_warning(held_out)
        if self.choice.defaults_win:
            yield f"the rule prefers {plan.stage}'s own values to any that were tried"
        if any(figure.status == NOT_RUN for figure in figures.values()):
            yield "the sweep is unfinished; the same command goes on where it stopped"
        too_long = {name for (_, name), figure in figures.items() if figure.status == TOO_LONG}
        if uncounted := sorted(too_long - set(self.choice.lowest)):
            yield (
                "too long to simulate at every point, and so left out of the cost:"
                f" {listed(uncounted)}; use --size small, --cost cpu_time or --simulation-limit"
            )
        varying = [
            name for name in plan.workloads if WorkloadRecords(self._run, name).output_varies
        ]
        if plan.settings.check_output:
            yield sweep_words.varying_warning(varying)
        if not plan.simulated:
            yield self._noise()

    def _noise(self) -> str | None:
        plan = self._plan
        if plan.cost_runs < ENOUGH_RUNS:
            return (
                f"too few runs ({plan.cost_runs}): an interval needs {statistics.FEWEST_RUNS},"
                f" and a trustworthy one {ENOUGH_RUNS}"
            )
        costs = (each.cost for each in self.choice.standings.values() if each.status == OK)
        margin = max((c.high / c.value - 1 for c in costs if c and c.high), default=0) * _PERCENT
        if margin <= plan.rule.tolerance:
            return None
        return (
            f"intervals reach {margin:.1f}% either way, which is more than the tolerance of"
            f" {plan.rule.tolerance:g}%, so noise may have decided; add --runs"
        )


def write_report(folder: Path, *, with_charts: bool = True) -> Report:
    with run_folder.locked(folder), step("Drawing the report"):
        run = read_sweep(folder)
        report = Report(run)
        record_files(folder, run.manifest, report.write(folder, with_charts=with_charts))
    return report
