"""A profile's findings in brief, each with a command that tries its remedy."""

import shlex
from collections.abc import Mapping
from typing import Any

from cheriscope.diagnosis import PYTHON_FRAMES_MACRO
from cheriscope.diagnosis.findings import HEAP_SIZE
from cheriscope.model.configuration import PATCH_CODEGEN, short_bytes
from cheriscope.model.modes import DEFAULT_STAGE
from cheriscope.model.platform import MORELLO
from cheriscope.model.profile_run import ProfileRun
from cheriscope.render import estimates
from cheriscope.render.opening import Finding
from cheriscope.reports import crossings

_NOTABLE_SHARE = 0.01
"""Waste, or a kind of crossing, is brought forward from this share of the instructions."""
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
        *_crossings(data),
        *_waste(run, data),
        *_patching(run, data),
    ]


def _crossings(data: Mapping[str, Any]) -> list[Finding]:
    found = data.get(crossings.KEY, {}).get("findings", [])
    return [Finding(each["summary"]) for each in found if each["share"] >= _NOTABLE_SHARE]


def _waste(run: ProfileRun, data: Mapping[str, Any]) -> list[Finding]:
    counted = [each for each in data.get(estimates.KEY, {}).values() if each["estimated_ratio"]]
    command = ["cheriscope", "review", *_selection(run), "--source", "my-tree", *_arguments(run)]
    return [
        Finding(
            f"On Morello, {each['summary']} would add {each['share']:.1%}, most of all at"
            f" {each['file']}:{each['line']}. {each['remedy']}.",
            f"cheriscope checkout my-tree; $EDITOR {shlex.quote('my-tree/' + each['file'])};"
            f" {shlex.join(command)}",
        )
        for mode in counted[:1]
        for each in mode["findings"]
        if each["share"] >= _NOTABLE_SHARE
    ]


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


def _selection(run: ProfileRun) -> list[str]:
    """The words that choose this run's workload, stage, modes and target again."""
    plan, workload = run.plan, run.plan.workload
    words = [workload.script or workload.name + ("" if workload.expected else ".py")]
    words += ["--size", workload.size] if workload.size else []
    words += ["--stage", plan.stage] * (plan.stage != DEFAULT_STAGE.name)
    words += ["--modes", ",".join(plan.modes)] * ([*plan.modes] != _DEFAULT_MODES)
    words += ["--target", run.manifest.target] * (run.manifest.platform.architecture == MORELLO)
    words += ["--sampler", plan.sampling.sampler] * (plan.sampling.sampler not in _DEFAULT_SAMPLERS)
    return words + [f"--env={name}={value}" for name, value in plan.environment.items()]


def _arguments(run: ProfileRun) -> list[str]:
    return ["--", *run.plan.workload.arguments] if run.plan.workload.arguments else []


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
