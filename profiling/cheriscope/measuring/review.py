"""`review`: profiles each workload before and after a change, and finds the changed code."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from cheriscope.building.git import commit_of
from cheriscope.diagnosis.changed_code import changed_lines, code_change
from cheriscope.diagnosis.faults import read_fault
from cheriscope.errors import InputError, RunError
from cheriscope.files import write_tree
from cheriscope.measuring import jobs
from cheriscope.measuring.profile import (
    Drawn,
    ProfileRequest,
    instrument_jobs,
    profile,
    recorded_jobs,
)
from cheriscope.measuring.runner import Runner
from cheriscope.messages import step
from cheriscope.model.configuration import Configuration
from cheriscope.model.experiment import CHECK, Settings, Task
from cheriscope.model.fault import CapabilityFault
from cheriscope.model.measurement import Sampling
from cheriscope.model.modes import MODES
from cheriscope.model.project import Project
from cheriscope.model.review import AFTER, BEFORE, Check, CodeChange, ReviewPlan
from cheriscope.model.source import Source, SourceRequest
from cheriscope.model.workload import Workload
from cheriscope.programs import find_program, prepared
from cheriscope.runs.folder import replacing
from cheriscope.runs.layout import CODE_CHANGES, DIFF, RAW, STDERR, review_part
from cheriscope.runs.manifest import write_manifest
from cheriscope.targets.interface import JobFailed, Target

DEFAULT_WORKLOADS = ("pystone", "json", "text", "tree")
DEFAULT_MODES = ("hybrid", "purecap")
DEFAULT_SIZE = "small"

_CHECKED = MODES["checked"]


@dataclass(frozen=True)
class ReviewRequest:
    workloads: Sequence[Workload]
    after: Sequence[Configuration]
    """One for each mode."""
    source_before: Source | None
    sampling: Sampling
    settings: Settings
    check: bool = False
    limit_percent: float | None = None

    @property
    def before(self) -> list[Configuration]:
        return [replace(each.without_macros(), source=self.source_before) for each in self.after]


def source_before(
    change: SourceRequest, against: str | None, project: Project | None, *, defines: bool
) -> Source | None:
    """The source without the change. C modules are the change only if nothing else is."""
    if project:
        return _project_before(change, against, project, defines=defines)
    if against:
        if not (change.tree or change.modules):
            raise InputError("--against names a git revision of --source or of --c-modules")
        return prepared(replace(change, patches=(), revision=against))
    if change.tree or change.patches or defines:
        return prepared(SourceRequest(modules=change.modules))
    if not change.modules:
        raise InputError("name the change to review: --source, --patch, --c-modules or -D")
    return None


def _project_before(
    change: SourceRequest, against: str | None, project: Project, *, defines: bool
) -> Source | None:
    """With no change named, it is what the project's folder holds beyond its last commit."""
    if not against and (change.tree or change.patches or defines):
        return None
    tree = change.tree or (Path(project.folder) if project.folder else None)
    if not (tree and commit_of(tree)):
        raise InputError(
            f"git has no history of {project.name}, so name the change to review: --source,"
            " --patch or -D"
        )
    return prepared(SourceRequest(tree, revision=against or "HEAD"), project)


def review(
    target: Target, request: ReviewRequest, out: Path, draw: Callable[[Path], Drawn]
) -> Drawn:
    """Replace the run in `out`. Its profiles are used again where they still hold."""
    jobs.check_measurable(target, request.after, request.settings)
    jobs.check_apart(request.workloads, out)
    if request.check:
        target.check_mode(_CHECKED)
    target.prepare(request.sampling, [each.mode for each in request.after])
    changed = request.after[0]
    with replacing(out, ReviewPlan.KIND) as draft:
        diff = find_program(changed.project).difference(request.source_before, changed.source)
        code = _code_changes(target, request, diff)
        write_tree(draft / RAW, {DIFF: diff, CODE_CHANGES: msgspec.json.encode(code)})
        checks = _checks(target, request, draft) if request.check else {}
        failed_before = {}
        for workload in request.workloads:
            # The counting build before the change comes first, as the one after starts from it.
            earlier = ProfileRequest(workload, request.before, request.sampling, request.settings)
            list(instrument_jobs(target, earlier, recorded_jobs(target, earlier)))
            try:
                _profile(target, request, workload, AFTER, out, draft)
            except JobFailed as failed:
                if (check := checks.get(workload.name)) and check.fault:
                    raise CapabilityFault(workload.name, check.fault) from failed
                raise RunError(f"after the change, {failed}") from failed
            try:
                _profile(target, request, workload, BEFORE, out, draft)
            except JobFailed as failed:
                failed_before[workload.name] = failed.reason
        plan = ReviewPlan(
            [each.name for each in request.workloads],
            [each.mode.name for each in request.after],
            request.source_before,
            dict(changed.defines),
            failed_before,
            checks,
            request.limit_percent,
        )
        write_manifest(draft, jobs.manifest_for(target, plan, changed))
        return draw(draft)


def _code_changes(target: Target, request: ReviewRequest, diff: bytes) -> dict[str, CodeChange]:
    # Before comes first, since a build of an edited tree starts from it.
    before, after = (
        [jobs.build_for(target, each).path for each in side]
        for side in (request.before, request.after)
    )
    lines = list(changed_lines(diff))
    with step("Finding the changed code"), ThreadPoolExecutor() as pool:
        changes = pool.map(lambda old, new: code_change(old, new, lines), before, after)
        return dict(zip((each.mode.name for each in request.after), changes, strict=True))


def _checks(target: Target, request: ReviewRequest, draft: Path) -> dict[str, Check]:
    build = jobs.build_for(target, replace(request.after[0], mode=_CHECKED))
    runner = Runner(target, 1, draft)
    workloads = {each.name: each for each in request.workloads}

    def check(name: str) -> Check:
        task = Task(name, _CHECKED.name, CHECK)
        place = review_part(_CHECKED.name, name)
        job = jobs.job_for(build, workloads[name], request.settings)
        failure = runner.attempt(task, job, place=place).reason
        return (
            Check(failure, read_fault(draft / place / STDERR, build.configuration))
            if failure
            else Check(None)
        )

    found = runner.each("Running with capabilities enforced", check, [*workloads])
    return dict(zip(workloads, found, strict=True))


def _profile(
    target: Target, request: ReviewRequest, workload: Workload, side: str, out: Path, draft: Path
) -> None:
    configurations = request.before if side == BEFORE else request.after
    wanted = ProfileRequest(workload, configurations, request.sampling, request.settings)
    earlier, part = (each / review_part(side, workload.name) for each in (out, draft))
    profile(target, wanted, part, lambda _folder: None, earlier)
