"""What `bench` and `compare` leave: tables in four formats, a chart each, and one page."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from cheriscope.analysis.comparison import ALL, Comparison, noise_warnings
from cheriscope.analysis.statistics import Estimate
from cheriscope.files import write_atomically
from cheriscope.model.metrics import ALLOCATIONS, IN_TOPICS, METRICS, OCCASIONAL, Metric
from cheriscope.model.profile import HOST_MODEL
from cheriscope.model.samples import Samples, Series
from cheriscope.render import charts, comparison_tables, sections, tables
from cheriscope.render.both_ratios import both_ratios
from cheriscope.render.comparison_tables import GEOMETRIC_MEAN, measured
from cheriscope.render.report_page import report_page
from cheriscope.render.sections import Picture, Section
from cheriscope.render.topics import Topic, picture

PAGE = "index.html"
FORMATS = ("terminal", "markdown", "csv", "json")

HOST_CAVEAT = (
    "The host model shows what 16-byte layout costs. It leaves out C64 code quality and Morello's"
    " stalls, and its cache events are simulated."
)

_HEADLINE = ("time", "peak_memory", "instructions", "l1d_refills")
_CHARTED = (*_HEADLINE, "cycles", "l1i_refills", "l2_refills")
_MAIN_COUNTERS = ("requests", "search steps", "spilled frames", "collections")
_MOST_CATEGORIES = 60
_MOST_COLOURS = 8


@dataclass(frozen=True)
class Report:
    title: str
    comparisons: Sequence[Comparison]
    alone: Sequence[Samples] = ()
    """Configurations that are in no comparison."""
    appendix: Sequence[Section] = ()
    failures: Sequence[str] = field(default_factory=list)
    topics: Sequence[Topic] = ()
    """Shown after the comparisons."""
    stock: str | None = None
    """The name of the configuration that is a second baseline."""

    @property
    def label(self) -> str:
        parts: list[Comparison | Samples] = [*self.comparisons, *self.alone]
        return ", ".join(dict.fromkeys(part.label for part in parts))

    @property
    def warnings(self) -> list[str]:
        parts: list[Comparison | Samples] = [*self.comparisons, *self.alone]
        own = dict.fromkeys(warning for part in parts for warning in part.warnings)
        return [*own, *noise_warnings(self.comparisons)]

    def text(self, form: str) -> str:
        """The tables in one of FORMATS."""
        if form == "terminal":
            return sections.to_terminal(self._sections())
        if form == "markdown":
            return to_markdown(self._sections(), self.warnings)
        data = comparison_tables.data_table(self.comparisons, self.alone)
        if form == "csv":
            return tables.to_csv(data)
        document = {
            "label": self.label,
            "results": tables.to_records(data),
            **{t.section.key: t.section.data for t in self.topics if t.section.data is not None},
            "failures": self.failures,
            "notes": list(dict.fromkeys(note for each in self.comparisons for note in each.notes)),
            "warnings": self.warnings,
        }
        return json.dumps(document, indent=2, allow_nan=False) + "\n"

    def write(self, folder: Path, *, with_charts: bool = True) -> list[str]:
        """Write every file, and return their names."""
        files: dict[str, str | bytes] = {}
        pictures = {
            name: picture(chart_of(comparison), name, files)
            for name, comparison in self._named().items()
            if with_charts
        }
        topics = [each.illustrated(files) for each in self.topics if with_charts]
        page = [*self._sections(pictures, topics), *self.appendix]
        files[PAGE] = report_page(self.title, self.label, self.warnings, page)
        for form, suffix in (("markdown", "md"), ("csv", "csv"), ("json", "json")):
            files[f"summary.{suffix}"] = self.text(form)
        for name, content in files.items():
            write_atomically(folder / name, content)
        return list(files)

    def _named(self) -> dict[str, Comparison]:
        """Each comparison under a name that can be a file's."""
        suffixes = ("-against-stock" * self._is_second(c) for c in self.comparisons)
        names = [
            re.sub(r"[^\w@+-]", "_", each.candidate.name[-80:]) + suffix
            for each, suffix in zip(self.comparisons, suffixes, strict=True)
        ]
        if len(set(names)) < len(names):
            names = [f"{name}-{number}" for number, name in enumerate(names, 1)]
        return dict(zip(names, self.comparisons, strict=True))

    def _is_second(self, comparison: Comparison) -> bool:
        """Whether it compares with stock something that has another comparison already."""
        others = (each for each in self.comparisons if each.baseline.name != self.stock)
        named = {side.name for each in others for side in (each.baseline, each.candidate)}
        return comparison.baseline.name == self.stock and comparison.candidate.name in named

    def _sections(
        self, pictures: Mapping[str, Picture] | None = None, illustrated: Sequence[Section] = ()
    ) -> list[Section]:
        parts, seconds = [], []
        for name, comparison in self._named().items():
            part = _comparison_section(name, comparison, [pictures[name]] if pictures else [])
            if self._is_second(comparison):
                seconds.append(replace(part, summary=()))
            else:
                parts.append(part)
        if self.stock and (both := both_ratios(self.comparisons, self.stock)):
            parts.append(both)
        parts += seconds
        parts += map(_lone_section, self.alone)
        parts += illustrated or (topic.section for topic in self.topics)
        if HOST_MODEL in self.label:
            parts.append(Section("limits", "Limits", [HOST_CAVEAT], [HOST_CAVEAT]))
        return parts


def to_markdown(parts: Iterable[Section], warnings: Sequence[str]) -> str:
    def paragraph(text: str) -> str:
        return tables.markdown_text(text) + "\n"

    blocks = [paragraph(f"Warning: {warning}.") for warning in warnings]
    for part in parts:
        blocks.append(f"## {paragraph(part.title)}")
        for block in part.blocks:
            if not isinstance(block, Picture):
                blocks.append(
                    paragraph(block) if isinstance(block, str) else tables.to_markdown(block)
                )
    return "\n".join(blocks)


def ratios_by_benchmark(comparison: Comparison, metric: str) -> dict[str, Estimate | str]:
    """For a chart: each benchmark's ratio or the reason for its absence, and their mean."""
    ratios: dict[str, Estimate | str] = {
        name: entry.ratio or comparison_tables.short_status(entry.status)
        for (name, of), entry in comparison.entries.items()
        if of == metric
    }
    if summary := comparison.summaries.get((ALL, metric)):
        # A bar cannot say that it leaves benchmarks out, so only the table has a partial mean.
        ratios[GEOMETRIC_MEAN] = (
            summary.mean if summary.mean and not summary.left_out else "partial"
        )
    return ratios


def chart_of(
    comparison: Comparison, title: str = "", metrics: Sequence[str] = _CHARTED
) -> charts.Chart:
    """Each benchmark's metrics side by side, as in the paper's Figures 1, 3, 6 and 9."""
    shown = _chosen(comparison, metrics)[:_MOST_COLOURS]
    categories = comparison.benchmarks[:_MOST_CATEGORIES]
    caption = [f"{comparison_tables.title(comparison)}. Lines are 95% intervals."]
    if len(comparison.benchmarks) > _MOST_CATEGORIES:
        caption.append(f"The first {_MOST_CATEGORIES} of {len(comparison.benchmarks)} are shown.")
    if comparison.label == HOST_MODEL:
        caption.append(HOST_CAVEAT)
    bars = [charts.Bars(each.heading, ratios_by_benchmark(comparison, each.name)) for each in shown]
    return charts.Chart(
        title or f"{comparison.candidate.name} against {comparison.baseline.name}",
        " ".join(caption),
        "ratio to the baseline",
        [*categories, GEOMETRIC_MEAN] if len(categories) > 1 else categories,
        bars or [charts.Bars("nothing was measured", {})],
    )


def _chosen(comparison: Comparison, names: Sequence[str]) -> list[Metric]:
    """Those of our metrics that have these names. A CSV file's own are always chosen."""
    return [
        metric
        for metric in measured(comparison)
        if metric.name in names
        or (METRICS.get(metric.name) != metric and metric.family not in (ALLOCATIONS, *OCCASIONAL))
    ]


def _comparison_section(key: str, comparison: Comparison, pictures: list[Picture]) -> Section:
    title = comparison_tables.title(comparison)
    notes = [comparison_tables.legend(comparison), *comparison.notes]
    families = {
        family: comparison_tables.ratio_table(
            comparison, metrics, family, with_baseline=_with_baseline(metrics)
        )
        for family in dict.fromkeys(metric.family for metric in comparison.metrics)
        if family not in IN_TOPICS and (metrics := measured(comparison, family))
    }
    headline = _chosen(comparison, _HEADLINE)
    table = comparison_tables.ratio_table(comparison, headline, title, with_baseline=headline[:1])
    summarised = [
        metric
        for metric in comparison.metrics
        if metric.family not in IN_TOPICS
        and (metric.family not in OCCASIONAL or metric in measured(comparison))
    ]
    main = [m for m in summarised if m.family != ALLOCATIONS or m.heading in _MAIN_COUNTERS]
    if len(comparison.benchmarks) > 1:
        summarise = partial(comparison_tables.summary_table, heading="Over all benchmarks")
        above = [table]
    else:
        summarise, above = partial(comparison_tables.metrics_table, heading=title), []
    return Section(
        key,
        f"{comparison.candidate.name} against {comparison.baseline.name}",
        [f"{title}.", *pictures, summarise(comparison, summarised), *families.values(), *notes],
        [*above, summarise(comparison, main), " ".join(notes)],
    )


def _with_baseline(metrics: Sequence[Metric]) -> Sequence[Metric]:
    """All the baseline's own figures where the table has room for them, or else the first."""
    if metrics[0].family == ALLOCATIONS:
        return []  # Their cells hold both sides.
    return metrics if len(metrics) <= len(_HEADLINE) else metrics[:1]


def _lone_section(side: Samples) -> Section:
    present = {metric for (_, metric), series in side.series.items() if isinstance(series, Series)}
    metrics = [
        metric
        for metric in side.metrics
        if metric.name in (*present, "time") and metric.family not in IN_TOPICS
    ]
    headline = [metric for metric in metrics if metric.name in _HEADLINE]
    return Section(
        side.name,
        side.name,
        [comparison_tables.values_table(side, metrics), *side.notes],
        [comparison_tables.values_table(side, headline), *side.notes],
    )
