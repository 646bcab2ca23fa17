"""Our estimate of Morello's instruction ratio, beside each that the paper measured."""

from collections.abc import Mapping
from statistics import geometric_mean

from cheriscope.model.capability_counts import MorelloEstimate
from cheriscope.model.study import PURECAP
from cheriscope.programs.micropython import published
from cheriscope.render import estimates as render
from cheriscope.render.comparison_tables import GEOMETRIC_MEAN
from cheriscope.render.sections import Section
from cheriscope.render.tables import Column, Table, Value
from cheriscope.reports.capabilities import record_of
from cheriscope.reports.reproduce.results import Results

_STAGE = "frame"
_KNOWN_CAUSES = (
    "What is known of the misses: the paper's port is not ours. It tested tag bits on"
    " capabilities, which ours does on integers. Its compiler also left loads and stores unpaired"
    " and added moves to the dispatch (its Listings 1 and 2), and its counters included the C"
    " library and the kernel. The estimate has none of these."
)


def instruction_ratios(results: Results) -> Section | None:
    estimates = results.estimates.get(PURECAP[_STAGE].name)
    if not estimates:
        return None
    rows: list[list[Value]] = [
        [name, *render.estimate_cells([each])] for name, each in estimates.items()
    ]
    rows.append([GEOMETRIC_MEAN, *render.estimate_cells(estimates.values())])
    title = f"Instructions at {_STAGE} over hybrid's, and an estimate for Morello: {results.label}"
    ours = Table(
        [Column("benchmark"), *render.ESTIMATE_COLUMNS], rows, title, [render.ESTIMATE_NOTE]
    )
    is_whole = results.has_whole_suite and len(estimates) == len(
        results.main(PURECAP[_STAGE]).benchmarks
    )
    beside = _beside_the_paper(estimates, is_whole)
    compared: list[str | Table] = [beside, _KNOWN_CAUSES] if beside.rows else []
    data = record_of(results.estimates)
    return Section(render.KEY, "Code generation", [ours, *compared], compared, data)


def _beside_the_paper(estimates: Mapping[str, MorelloEstimate], is_whole: bool) -> Table:
    ratios = {name: each.ratio for name, each in estimates.items()}
    if is_whole:
        own = [*ratios.values()]
        ratios |= {"best": min(own), "worst": max(own), GEOMETRIC_MEAN: geometric_mean(own)}
    rows: list[list[Value]] = [
        [
            figure.benchmark,
            "after its hand patch" if figure.stage == published.PATCHED_STAGE else f"at {_STAGE}",
            figure.ratio,
            ratios[figure.benchmark],
            ratios[figure.benchmark] - figure.ratio,
        ]
        for figure in published.figures()
        if figure.metric == "instructions" and figure.benchmark in ratios
    ]
    columns = [Column("instructions"), Column("the paper's build"), Column("paper", "{}x")]
    columns += [Column("our estimate", "{:.3f}x"), Column("miss", "{:+.3f}")]
    return Table(columns, rows, f"The estimate at {_STAGE}, beside what was measured on Morello")
