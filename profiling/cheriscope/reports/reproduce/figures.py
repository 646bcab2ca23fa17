"""The sections of `reproduce`'s page that answer the paper's figures."""

from dataclasses import replace
from functools import partial

from cheriscope.analysis.diff import compare_profiles
from cheriscope.analysis.replication import self_share
from cheriscope.model import study
from cheriscope.model.profile_run import ProfileRun
from cheriscope.model.study import PURECAP
from cheriscope.programs.micropython import published
from cheriscope.render import charts
from cheriscope.render.comparison_tables import GEOMETRIC_MEAN
from cheriscope.render.flame import FlameOptions, draw_comparison, draw_profile
from cheriscope.render.sections import Picture, Section, chart_picture, graph_picture
from cheriscope.reports.comparison import chart_of
from cheriscope.reports.reproduce.results import Results

PUBLISHED = "published, on Morello"

_ALLOCATOR, _CALL = "gc_alloc", "fun_bc_call"
_STAGE_FIGURES = {
    "ported": ("figure-1", "Figure 1: the port with upstream's tunables"),
    "block": ("figure-3", "Figure 3: the block size follows the pointer"),
    "frame": ("figure-6", "Figure 6: the frame limit follows it too"),
    "scaled": ("figure-9", "In place of Figure 9: the heap and the other tunables follow it"),
}
_CHARTED = ("peak_memory", "instructions", "l1i_refills", "l1d_refills", "l2_refills")


def published_points(results: Results, stage: str, metric: str) -> dict[str, float]:
    """The paper's figures that are single values, for the benchmarks that we ran."""
    benchmarks = results.main(PURECAP[stage]).benchmarks
    names = [*benchmarks, GEOMETRIC_MEAN] if results.has_whole_suite else benchmarks
    return {
        figure.benchmark: figure.ratio
        for figure in published.figures()
        if (figure.stage, figure.metric) == (stage, metric) and figure.benchmark in names
    }


def stage_charts(results: Results) -> Section:
    theirs = {results.time.heading: "time", "instructions": "instructions"}
    blocks: list[str | Picture] = []
    for stage, (stem, title) in _STAGE_FIGURES.items():
        chart = chart_of(results.main(PURECAP[stage]), title, (results.time.name, *_CHARTED))
        bars = [
            replace(each, published=published_points(results, stage, theirs.get(each.name, "")))
            for each in chart.bars
        ]
        marked = replace(chart, bars=bars, published_name=PUBLISHED)
        blocks.append(chart_picture(stem, marked))
    blocks.append(
        "The paper's Figure 9 is of a binary from which 19 wasteful C64 instructions were removed"
        " by hand. That step is `cheriscope codegen --patch`, which needs a Morello binary; our"
        " fourth stage is another change, which the paper did not make."
    )
    return Section("figures", "Figures 1, 3, 6 and 9", blocks)


def search_loop(results: Results) -> Section | None:
    run = results.profiles.get(study.SEARCH_PROFILE)
    if run is None:
        return None
    profile = run.baseline.recording.profile
    share = self_share(profile, _ALLOCATOR)
    theirs = published.published_share(run.plan.workload.name, run.plan.stage, _ALLOCATOR)
    sampler, size = run.plan.sampling.sampler, run.plan.workload.size
    unit = "instructions" if profile.exact else "samples"
    finding = (
        f"Under {sampler}, {share:.1%} of the {profile.total:,.0f} {unit} of {run.title} are in"
        f" {_ALLOCATOR} itself. The paper found {theirs:.1%}."
    )
    blocks: list[str | Picture] = [finding]
    if costs := profile.addresses.get(_ALLOCATOR):
        title = f"Figure 2: where in {_ALLOCATOR} the {unit} fall"
        caption = f"{run.title}, purecap: {results.label}. Event: {profile.event}."
        blocks.append(chart_picture("figure-2", charts.Histogram(title, caption, unit, costs)))
        blocks.append(
            "The paper traced its peak to the loop that searches for free blocks. `cheriscope"
            f" annotate` shows the code behind ours, from the folder {study.SEARCH_PROFILE.part}."
        )
    data = {"sampler": sampler, "size": size, "share": share, "published": theirs}
    return Section("search_loop", "Figure 2", blocks, [finding], data)


def flame_graphs(results: Results) -> Section | None:
    spilling, final = map(results.profiles.get, (study.SPILL_PROFILE, study.FINAL_PROFILE))
    if spilling is None or final is None:
        return None
    graphs = {4: (spilling, 0), 5: (spilling, 1), 7: (final, 1)}
    shares = {
        number: self_share(run.modes[mode].recording.profile, _ALLOCATOR, [_CALL])
        for number, (run, mode) in graphs.items()
    }
    finding = (
        f"{_ALLOCATOR}, below {_CALL}, is {shares[4]:.1%} of pystone in hybrid, {shares[5]:.1%} in"
        f" purecap at block, and {shares[7]:.1%} at frame. The paper found about a quarter at"
        " block, and no significant share in the other two."
    )
    blocks: list[str | Picture] = [finding]
    blocks += [_flame_graph(number, *graph) for number, graph in graphs.items()]
    before, after = (mode.recording.profile for mode in final.modes)
    title = f"Figure 8: {final.title}, purecap against hybrid"
    comparison = compare_profiles(before, after, names=("hybrid", "purecap"))
    draw = partial(draw_comparison, comparison, FlameOptions(title=title))
    blocks.append(graph_picture("figure-8", f"{title}.", draw))
    if not results.platform.has_capabilities:
        blocks.append(
            "The paper's Figure 8 is reddest in mp_execute_bytecode, because of C64 code quality."
            " Ours has x86-64 code on both sides; the section on code generation estimates that."
        )
    data = {f"figure_{number}": share for number, share in shares.items()}
    return Section("allocation_share", "Figures 4, 5, 7 and 8", blocks, [finding], data)


def _flame_graph(number: int, run: ProfileRun, mode: int) -> Picture:
    title = f"Figure {number}: {run.title}, {run.modes[mode].name}"
    draw = partial(draw_profile, run.modes[mode].recording.profile, FlameOptions(title=title))
    return graph_picture(f"figure-{number}", f"{title}.", draw)
