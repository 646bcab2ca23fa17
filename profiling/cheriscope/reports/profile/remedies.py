"""A profile's findings in brief, each with a command that tries its remedy."""

import os
import shlex
from collections.abc import Mapping
from typing import Any

from cheriscope.diagnosis import PYTHON_FRAMES_MACRO
from cheriscope.diagnosis.findings import HEAP_SIZE
from cheriscope.model.configuration import PATCH_CODEGEN, short_bytes
from cheriscope.model.modes import DEFAULT_STAGE
from cheriscope.model.profile_run import ProfileRun
from cheriscope.render import estimates
from cheriscope.render.opening import Finding
from cheriscope.reports import crossings
from cheriscope.reports.profile import constants, layout

_NOTABLE_SHARE = 0.01
"""Waste, or a kind of crossing, is brought forward from this share of the instructions."""
_SWEPT_FACTOR = 8
_DEFAULT_MODES = ["hybrid", "purecap", "c18n"]
_DEFAULT_SAMPLERS = ("callgrind", "pmcstat")


def remedies(run: ProfileRun, data: Mapping[str, Any]) -> list[Finding]:
    """`data` is the report's JSON. The allocator's findings come first, since they are larger."""
    found = {
        (each["macro"], each["suggested"]): Finding(
            each["summary"], _profile_command(run, {each["macro"]: each["suggested"]})
        )
        for each in reversed(data.get("findings", []))
    }
    return [
        *reversed(found.values()),
        *_constants(run, data),
        *_crossings(data),
        *_waste(run, data),
        *_growth(run, data),
        *_patching(run, data),
    ]


def _crossings(data: Mapping[str, Any]) -> list[Finding]:
    found = data.get(crossings.KEY, {}).get("findings", [])
    return [Finding(each["summary"]) for each in found if each["share"] >= _NOTABLE_SHARE]


def _waste(run: ProfileRun, data: Mapping[str, Any]) -> list[Finding]:
    counted = [each for each in data.get(estimates.KEY, {}).values() if each["estimated_ratio"]]
    return [
        Finding(
            f"On Morello, {each['summary']} would add {each['share']:.1%}, most of all at"
            f" {each['file']}:{each['line']}. {each['remedy']}.",
            _edit_command(run, each["file"]),
        )
        for mode in counted[:1]
        for each in mode["findings"]
        if each["share"] >= _NOTABLE_SHARE
    ]


def _constants(run: ProfileRun, data: Mapping[str, Any]) -> list[Finding]:
    def command(mode: str, macro: str, value: int) -> str:
        words = ["cheriscope", "sweep", *_workload(run), *_place(run)]
        words += ["--mode", mode] * (mode != "purecap")
        words += ["--vary", f"{macro}={value}..{_SWEPT_FACTOR * value}"]
        return shlex.join([*words, *_arguments(run)])

    return [
        Finding(each["summary"], command(each["mode"], each["macro"], each["value"]))
        for each in data.get(constants.KEY, [])
    ]


def _growth(run: ProfileRun, data: Mapping[str, Any]) -> list[Finding]:
    return [
        Finding(each["summary"], _edit_command(run, each["file"]) if each["file"] else "")
        for each in data.get(layout.KEY, {}).get("findings", [])
    ]


def _edit_command(run: ProfileRun, file: str) -> str:
    """Edits the file, in the user's own tree or in a new one, and reviews the change."""
    project = run.manifest.project
    review = ["cheriscope", "review", *_selection(run)]
    if project and project.folder:
        steps = [["$EDITOR", os.path.normpath(f"{project.folder}/{file}")], review]
    else:
        checkout = ["cheriscope", "checkout", "my-tree", *(project.words if project else ())]
        steps = [checkout, ["$EDITOR", f"my-tree/{file}"], [*review, "--source", "my-tree"]]
    steps[-1] += _arguments(run)
    return "; ".join(f"{first} {shlex.join(rest)}" for first, *rest in steps)


def _patching(run: ProfileRun, data: Mapping[str, Any]) -> list[Finding]:
    unpatched = [
        mode
        for mode, analysis in data.get("codegen", {}).items()
        if analysis["sites"] and not analysis["patched"]
    ]
    if not unpatched:
        return []
    text = f"The compiler left wasteful idioms in {unpatched[0]}, some of which can be patched out."
    return [Finding(text, _profile_command(run, {}, PATCH_CODEGEN))]


def _workload(run: ProfileRun) -> list[str]:
    """The words that choose this run's program, workload and stage again."""
    plan, workload, project = run.plan, run.plan.workload, run.manifest.project
    if project:
        is_whole_program = workload.script and workload.script in project.words
        return [*project.words, *([] if is_whole_program else [workload.script or workload.name])]
    words = [workload.script or workload.name + ("" if workload.expected else ".py")]
    words += ["--size", workload.size] if workload.size else []
    return words + ["--stage", plan.stage] * (plan.stage != DEFAULT_STAGE.name)


def _place(run: ProfileRun) -> list[str]:
    on_board = run.manifest.platform.has_capabilities
    variables = [f"--env={name}={value}" for name, value in run.plan.environment.items()]
    return ["--target", run.manifest.target] * on_board + variables


def _selection(run: ProfileRun) -> list[str]:
    """The words that choose this run's workload, stage, modes and target again."""
    plan = run.plan
    words = _workload(run) + ["--modes", ",".join(plan.modes)] * ([*plan.modes] != _DEFAULT_MODES)
    words += ["--sampler", plan.sampling.sampler] * (plan.sampling.sampler not in _DEFAULT_SAMPLERS)
    return words + _place(run)


def _arguments(run: ProfileRun) -> list[str]:
    return ["--", *run.plan.workload.given] if run.plan.workload.given else []


def _profile_command(run: ProfileRun, defines: Mapping[str, int], *flags: str) -> str:
    """The same profile with these changes, into a folder of its own."""
    plan, source = run.plan, run.manifest.source
    words = ["cheriscope", "profile", *_selection(run), *flags]
    for name, value in {**plan.defines, **defines}.items():
        words += ["--python-frames"] if name == PYTHON_FRAMES_MACRO else ["-D", f"{name}={value}"]
    if plan.heap_bytes and HEAP_SIZE not in defines:
        words += ["--heap-size", short_bytes(plan.heap_bytes)]
    words += ["--out", f"flamegraphs/{plan.workload.name}-tried", *_arguments(run)]
    # A manifest names no folder in full, so the user's own flags cannot be repeated.
    reminder = "  # with your --source, --patch and --c-modules" * bool(source)
    return shlex.join(words) + reminder
