"""The sections of `reproduce`'s page that set our numbers beside the paper's."""

from collections.abc import Iterator

from cheriscope.analysis import replication
from cheriscope.analysis.comparison import ALL, Comparison, compare
from cheriscope.analysis.replication import CLIFF_ABOVE, CURED_BELOW, whole_mean
from cheriscope.analysis.statistics import Estimate, supported_digits
from cheriscope.model import study
from cheriscope.model.metrics import BYTES, METRICS
from cheriscope.model.study import PURECAP
from cheriscope.programs.micropython import published
from cheriscope.render import charts, tables
from cheriscope.render.comparison_tables import (
    GEOMETRIC_MEAN,
    amount_text,
    legend,
    mean_cell,
    measured,
    ratio_cell,
    ratio_table,
    ratio_text,
)
from cheriscope.render.sections import Picture, Section, chart_picture
from cheriscope.render.tables import Cell, Column, Table, Value, capitalised
from cheriscope.reports.comparison import ratios_by_benchmark
from cheriscope.reports.reproduce.figures import PUBLISHED, published_points
from cheriscope.reports.reproduce.results import Results

_RIGHT = "{}"
_PAPER_STAGES = ("ported", "block", "frame")
_HEAP_METRICS = {
    "peak_memory",
    "instructions",
    "l1d_refills",
    "l2_refills",
    "allocator_collections",
}

_Row = list[Value | Cell]


def stages(results: Results) -> Section:
    comparisons = {stage: results.main(each) for stage, each in PURECAP.items()}
    ported, time = comparisons["ported"], results.time
    heaps = f"Heaps are {_heap(ported)}, and purecap's is {_heap(comparisons['scaled'])} at scaled."
    title = (
        f"{capitalised(time.heading)} of purecap over hybrid, {results.size} size: {results.label}"
    )
    chart = charts.Chart(
        f"What 16-byte pointers cost MicroPython, stage by stage: {results.label}",
        f"{title}. {heaps} Lines are 95% intervals. Diamonds are the times that"
        f" {_source().short} print. {results.platform.caveat}",
        f"{time.heading} over hybrid's",
        [*ported.benchmarks, GEOMETRIC_MEAN],
        [
            charts.Bars(
                stage,
                ratios_by_benchmark(each, time.name),
                published_points(results, stage, "time"),
            )
            for stage, each in comparisons.items()
        ],
        PUBLISHED,
    )
    notes = [f"{heaps} The paper's are times on Morello, and ranges cover its other benchmarks."]
    table = _stage_table(results, comparisons, title, notes)
    cliffs = list(_cliffs(results))
    finding = _cliff_finding(cliffs)
    blocks: list[str | Table | Picture] = [
        chart_picture("stages", chart),
        f"This repeats {_source().citation} {_source().url}",
        table,
        " ".join(
            [legend(ported), *dict.fromkeys(n for c in comparisons.values() for n in c.notes)]
        ),
        finding,
    ]
    for stage in ("ported", "frame"):
        if others := results.find(study.OTHERS_PART, PURECAP[stage]):
            heading = f"The rest of the suite at {stage}, with fewer runs"
            blocks.append(ratio_table(others, [time], heading, with_baseline=[time]))
    data = {
        "metric": time.name,
        "rows": tables.to_records(table),
        "cliffs": [cliff.benchmark for cliff in cliffs if cliff.cured],
    }
    return Section("stages", "Stage by stage", blocks, [_without_intervals(table), finding], data)


def _stage_table(
    results: Results, comparisons: dict[str, Comparison], title: str, notes: list[str]
) -> Table:
    names = [*comparisons["ported"].benchmarks, GEOMETRIC_MEAN]
    columns = [Column("benchmark")]
    rows: list[_Row] = [[name] for name in names]
    for stage, comparison in comparisons.items():
        columns.append(Column(stage, _RIGHT))
        for name, row in zip(names[:-1], rows, strict=False):
            row.append(ratio_cell(comparison, name, results.time.name))
        rows[-1].append(mean_cell(comparison.summaries.get((ALL, results.time.name))))
        if stage in _PAPER_STAGES:
            columns.append(Column("paper", _RIGHT, key=f"{stage}_published"))
            for name, row in zip(names, rows, strict=True):
                comparable = name != GEOMETRIC_MEAN or results.has_whole_suite
                row.append(_published_text(name, stage, "time") if comparable else "")
    return Table(columns, rows, title, notes)


def _without_intervals(table: Table) -> Table:
    def short(cell: Value | Cell) -> Value | Cell:
        if not isinstance(cell, Cell) or "[" not in cell.text:
            return cell
        return Cell(cell.value, cell.text.partition(" [")[0] + cell.text.partition("]")[2])

    return Table(
        table.columns, [list(map(short, row)) for row in table.rows], table.title, table.notes
    )


def _cliffs(results: Results) -> Iterator[replication.StageCliff]:
    for part in (study.STAGES_PART, study.OTHERS_PART):
        ported, frame = (results.find(part, PURECAP[stage]) for stage in ("ported", "frame"))
        if ported and frame:
            yield from replication.cliffs(ported, frame, results.time.name)


def _cliff_finding(cliffs: list[replication.StageCliff]) -> str:
    def names(cured: bool) -> str:
        return ", ".join(f"{c.benchmark} ({_short(c.ported)})" for c in cliffs if c.cured == cured)

    finding = f"Over {CLIFF_ABOVE}x at ported and under {CURED_BELOW}x at frame:"
    uncured = f" Over {CLIFF_ABOVE}x, but not then under {CURED_BELOW}x: {names(False)}."
    return f"{finding} {names(True) or 'none'}.{uncured if names(False) else ''}"


def table_one(results: Results) -> Section:
    frame = results.main(PURECAP["frame"])
    theirs = [f.metric for f in published.figures() if f.benchmark == "best"]
    refills = [name.replace("accesses", "refills") for name in theirs if "accesses" in name]
    rows: list[_Row] = []
    for name in [*theirs, *refills]:
        metric = results.time if name == "time" else METRICS[name]
        summary = frame.summaries.get((ALL, metric.name))
        ends = (summary.best, summary.worst) if summary else (None, None)
        best, worst = (ratio_cell(frame, end, metric.name) if end else None for end in ends)
        if best and worst and summary and summary.mean and summary.mean.is_luck:
            best, worst = Cell(best.value, ""), Cell(worst.value, "")
        paper = [
            _published_text(row, published.PATCHED_STAGE, name)
            for row in ("best", "worst", GEOMETRIC_MEAN)
        ]
        rows.append([metric.heading, best, worst, mean_cell(summary), *paper])
    headings = ("best", "worst", GEOMETRIC_MEAN)
    table = Table(
        [
            Column("metric"),
            *(Column(heading, _RIGHT) for heading in headings),
            *(Column(f"paper's {heading}", _RIGHT) for heading in headings),
        ],
        rows,
        f"Purecap over hybrid at frame, both heaps {_heap(frame)}: {results.label}",
        [
            "The paper's are of frame with its binary patched by hand. It calls its cache figures"
            " misses but gives them the names of Arm's access events, so both of ours are here."
        ],
    )
    return Section("table_1", "Table 1", [table], data=tables.to_records(table))


def disagreements(results: Results) -> Section | None:
    main = results.main(PURECAP["ported"])
    heaps = {_heap(main): main}
    for _, candidate in study.SMALLER_HEAPS.values():
        if comparison := results.find(study.HEAPS_PART, candidate):
            heaps[_heap(comparison)] = comparison
    sizes = {results.size: main}
    if small := results.find(study.SMALL_PART, PURECAP["ported"]):
        sizes["small"] = small
    theirs = published_points(results, "ported", "time")
    names = [name for name in study.SLOWEST if name in main.benchmarks]
    if not names:
        return None
    shown = {f"heap {size}": each for size, each in heaps.items()}
    shown |= {"small size": small} if small else {}
    table = Table(
        [Column("benchmark"), Column("paper", "{}x"), *(Column(key, _RIGHT) for key in shown)],
        [
            [name, theirs[name], *(ratio_cell(c, name, results.time.name) for c in shown.values())]
            for name in names
        ],
        f"{capitalised(results.time.heading)} of purecap over hybrid at ported: {results.label}",
        [
            "Both sides have the same heap."
            + (f" The small size's is {_heap(small)}." if small else "")
        ],
    )
    findings = [_explanation(results, name, theirs[name], heaps, sizes) for name in names]
    introduction = (
        "The paper states neither its benchmarks' sizes nor its heap's. At ported, an allocation"
        " searches from the start of the heap, so its cost grows with how much has been allocated"
        " since the last collection. Both sizes bound that. A setting that gives the paper's figure"
        " shows what could explain a difference, not what the authors used."
    )
    return Section(
        "disagreements",
        "Where we disagree",
        [introduction, table, *findings],
        [_without_intervals(table), " ".join(findings)],
        tables.to_records(table),
    )


def _explanation(
    results: Results,
    name: str,
    theirs: float,
    heaps: dict[str, Comparison],
    sizes: dict[str, Comparison],
) -> str:
    ours = results.main(PURECAP["ported"]).ratio(name, results.time.name)
    if ours is None:
        return f"{name} has no ratio here."
    if ours.low and ours.high and ours.low <= theirs <= ours.high:
        return f"{name}: our interval holds the paper's {theirs}x."
    causes = []
    for setting, comparisons in (("a heap", heaps), ("a size", sizes)):
        ratios = {key: each.ratio(name, results.time.name) for key, each in comparisons.items()}
        if pair := replication.bracketing(ratios, theirs):
            causes.append(f"{setting} between {pair[1]} and {pair[0]}")
    verdict = " or ".join(causes) or "no heap or size tried"
    return (
        f"{name}: ours is {ours.value / theirs:.1f} times the paper's, which {verdict} would give."
    )


def heap(results: Results) -> Section:
    frame, scaled = results.main(PURECAP["frame"]), results.main(PURECAP["scaled"])
    doubled = results.main(study.DOUBLED_HEAP)
    change = compare(frame.candidate, doubled.candidate)
    metrics = [each for each in measured(frame) if each.name in (results.time.name, *_HEAP_METRICS)]
    rows: list[_Row] = []
    for metric in metrics:
        before, after, gain = (whole_mean(each, metric.name) for each in (frame, doubled, change))
        share = (
            replication.share_removed(before, after, gain) if before and after and gain else None
        )
        means = (
            each.summaries.get((ALL, metric.name)) for each in (frame, doubled, scaled, change)
        )
        rows.append(
            [
                metric.heading,
                *map(mean_cell, means),
                Cell(share, "") if gain and gain.is_luck else share,
            ]
        )
    table = Table(
        [
            Column("metric"),
            Column("frame", _RIGHT),
            Column(f"frame, heap {_heap(doubled)}", _RIGHT, key="doubled_heap"),
            Column("scaled", _RIGHT),
            Column("doubled over frame", _RIGHT, key="doubled_over_frame"),
            Column("overhead removed", "{:.0%}", key="share_removed"),
        ],
        rows,
        f"Geometric means of purecap over hybrid, whose heap is {_heap(frame)}: {results.label}",
        [
            "The last column is the heap's share of frame's overhead, unless noise hides either."
            " A mean of collections leaves out the benchmarks that make none."
        ],
    )
    introduction = (
        "Upstream's default heap is counted in integers, as the paper's two constants were. With"
        " blocks of twice the size it holds half as many, so purecap collects about twice as often."
        " Here frame is run again with only its heap doubled."
    )
    by_benchmark = ratio_table(change, metrics, "The doubled heap over frame's, by benchmark")
    return Section(
        "heap",
        "What the paper missed: the heap",
        [introduction, table, by_benchmark, " ".join(_heap_findings(change))],
        [table, " ".join(_heap_findings(change))],
        tables.to_records(table),
    )


def _heap_findings(change: Comparison) -> Iterator[str]:
    summary = change.summaries.get((ALL, "instructions"))
    if summary and summary.mean and summary.best:
        most = change.ratio(summary.best, "instructions")
        yield (
            f"Doubling the heap takes purecap's instructions to {ratio_text(summary.mean)} of"
            f" frame's, and to {_short(most)} where it helps most ({summary.best})."
        )


def limits(results: Results) -> Section | None:
    if results.platform.has_capabilities:
        return None
    mean = _published_text(GEOMETRIC_MEAN, published.PATCHED_STAGE, "time")
    cpi = _published_text(GEOMETRIC_MEAN, published.PATCHED_STAGE, "cpi")
    paragraphs = [
        f"{results.platform.caveat} Nothing here ran on Morello.",
        f"That is most of the {mean} that remained in the paper: {cpi} of it was cycles per"
        " instruction, which the host cannot count for Morello's core, and much of the rest was"
        " C64 code (its Listings 1 and 2). So ratios near 1 from block onwards do not mean that"
        " purecap is free. What carries over is the size of structures, and the allocator's"
        " behaviour that follows from them.",
    ]
    return Section("limits", "What the host cannot show", paragraphs, paragraphs[:1])


def _source() -> published.Publication:
    return published.sources()["vmil23"]


def _published_text(benchmark: str, stage: str, metric: str) -> str:
    figures = published.published_ratios(benchmark, stage)
    return next((figure.text for figure in figures if figure.metric == metric), "")


def _heap(comparison: Comparison) -> str:
    return amount_text(comparison.candidate.heap_bytes or 0, BYTES)


def _short(estimate: Estimate | None) -> str:
    return f"{supported_digits(estimate)[0]}x" if estimate else tables.ABSENT
