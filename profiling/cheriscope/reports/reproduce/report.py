"""Derives `reproduce`'s report from its folder: our counterpart of each of the paper's figures."""

from pathlib import Path

from cheriscope.analysis.bench_samples import samples_of
from cheriscope.analysis.morello_estimates import estimates_of
from cheriscope.errors import InputError
from cheriscope.model import study
from cheriscope.render import comparison_tables, tables
from cheriscope.render.report import Report
from cheriscope.render.sections import data_of, in_topic
from cheriscope.reports.bench import comparisons_of, failures_of, method_section
from cheriscope.reports.reproduce import estimates, figures, findings, verdict
from cheriscope.reports.reproduce.results import Results
from cheriscope.runs.folder import read_manifest
from cheriscope.runs.layout import MANIFEST
from cheriscope.runs.profiles import read_profile_run
from cheriscope.runs.records import read_bench

_TITLE = "The study of MicroPython on CHERI, repeated"
_BENCH_PARTS = (study.STAGES_PART, study.HEAPS_PART, study.SMALL_PART, study.OTHERS_PART)
_TOPICS = {
    "Stages": (findings.stages, figures.stage_charts),
    "Profiles": (figures.search_loop, figures.flame_graphs),
    "Against the paper": (findings.table_one, estimates.instruction_ratios, findings.disagreements),
    "The heap": (findings.heap,),
    "Method": (findings.limits,),
}


def report_of(folder: Path) -> Report:
    manifest = read_manifest(folder, study.StudyPlan)
    plan = manifest.details
    known = [*_BENCH_PARTS, *(each.part for each in study.PROFILES)]
    there = [name for name in known if name in plan.parts and (folder / name / MANIFEST).exists()]
    if study.STAGES_PART not in there:
        raise InputError(f"{folder}: holds no results yet; run `cheriscope reproduce` again")
    runs = {name: read_bench(folder / name) for name in there if name in _BENCH_PARTS}
    samples = {name: samples_of(run) for name, run in runs.items()}
    profiles = {
        each: read_profile_run(folder / each.part, addresses=each.sampled)
        for each in study.PROFILES
        if each.part in there
    }
    comparisons = {name: comparisons_of(run.plan, samples[name]) for name, run in runs.items()}
    results = Results(
        manifest.platform, plan.size, comparisons, profiles, estimates_of(runs[study.STAGES_PART])
    )

    sections = [
        section
        for topic, parts in _TOPICS.items()
        for section in in_topic(topic, *(make(results) for make in parts))
    ]
    sections.append(method_section(runs[study.STAGES_PART]))
    failures = [f"{name}: {each}" for name in runs for each in failures_of(samples[name])]
    warnings = [f"the part {name} has not been run yet" for name in plan.parts if name not in there]
    warnings += [*failures, *results.warnings]
    table = comparison_tables.data_table(comparisons[study.STAGES_PART])
    data = {
        "size": plan.size,
        "results": tables.to_records(table),
        **data_of(sections),
        "failures": failures,
    }
    opening = verdict.opening(results, sections[0])
    return Report(
        _TITLE, manifest.label, sections, data, warnings, failures, table, opening=opening
    )
