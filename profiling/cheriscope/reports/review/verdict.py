"""A review's conclusions, in sentences."""

from cheriscope.analysis.comparison import listed
from cheriscope.analysis.diff_gate import apply_gate
from cheriscope.analysis.review import Case, Review
from cheriscope.model.modes import BASELINE_MODE


def largest_change(review: Review) -> Case | None:
    """The worst slowdown, or if there is none the best gain."""
    changed = [case for case in review.cases.values() if case.rise]
    return max(changed, key=lambda case: (case.rise > 0, abs(case.rise)), default=None)


def verdict(review: Review) -> str:
    """One line, such as "purecap 7.2% slower, hybrid unchanged: `f`, py/objlist.c:412"."""
    if all(change.identical for change in review.code.values()):
        return f"no change: the machine code is the same in {_and(review.plan.modes)}"
    if not review.cases:
        return "nothing to compare: no workload runs without the change"
    largest = largest_change(review)
    modes = sorted(review.plan.modes, key=lambda mode: not largest or mode != largest.mode)
    line = ", ".join(f"{mode} {_change_in(review, mode)}" for mode in modes)
    if culprit := largest and largest.culprit:
        line += f": `{culprit.function}`" + (f", {culprit.place}" if culprit.place else "")
        line += f", through `{culprit.through}`" if culprit.through else ""
    return line


def remarks(review: Review) -> list[str]:
    """What the reader must know besides the verdict, the gravest first."""
    plan, found = review.plan, _failed_checks(review)
    if review.other_answers:
        found.append(f"{_other_answers(review)}, so the two sides may have done different work")
    found += [f"before the change, {reason}" for reason in plan.failed_before.values()]
    same = [mode for mode, change in review.code.items() if change.identical]
    if len(same) < len(plan.modes):
        found += [f"the machine code is the same in {_and(same)}"] if same else []
        found += _reach(review) + _overheads(review)
    else:
        found.append(_why_the_same(review))
    if plan.checks and not _failed_checks(review):
        found.append(f"with capabilities enforced, {listed(plan.checks)} ran without a fault")
    return found


def gate_failures(review: Review) -> list[str]:
    """Why the change does not pass the limit, if there is one."""
    limit = review.plan.limit_percent
    if limit is None:
        return []
    cases = sorted(review.cases.values(), key=lambda case: -case.rise)
    gates = [(case, apply_gate(case.diff, limit)) for case in cases if not case.code.identical]
    found = [f"{c.workload} in {c.mode}: {gate.reason}" for c, gate in gates if not gate.passed]
    found += [f"{name} has no cost before the change" for name in review.plan.failed_before]
    return found + ([_other_answers(review)] if review.other_answers else [])


def failures(review: Review) -> list[str]:
    return _failed_checks(review) + gate_failures(review)


def _failed_checks(review: Review) -> list[str]:
    failed = {name: check for name, check in review.plan.checks.items() if check.failure}
    return [f"{name} in checked: {check.failure}" for name, check in failed.items()]


def _other_answers(review: Review) -> str:
    return f"the answers differ before and after in {listed(review.other_answers)}"


def _why_the_same(review: Review) -> str:
    sources = (review.plan.before, review.manifest.source)
    if len({each.diff if each and each.changed_files else None for each in sources}) > 1:
        return "the edits are only to comments, to layout, or to code that these builds leave out"
    if review.plan.defines:
        return "the macros have those values already, or these builds do not use them"
    return "the two sides have the same source: no file that is built was edited"


def _change_in(review: Review, mode: str) -> str:
    cases = sorted((c for c in review.cases.values() if c.mode == mode), key=lambda c: c.rise)
    extremes = {"slower": cases[-1]} if cases[-1].rise > 0 else {}
    extremes |= {"faster": cases[0]} if cases[0].rise < 0 else {}
    named = len(review.plan.workloads) > 1
    changes = [
        f"{abs(case.rise):.1%} {word}" + f" on {case.workload}" * named
        for word, case in extremes.items()
    ]
    is_sure = cases[0].diff.grains is None or cases[0].code.identical
    return " and ".join(changes) or ("unchanged" if is_sure else "within noise")


def _reach(review: Review) -> list[str]:
    costs = review.line_costs.values()
    if not costs or any(any(by_mode.values()) for by_mode in costs):
        return []
    exact = all(run.baseline.recording.profile.exact for run in review.after.values())
    happened = "never ran" if exact else "was never sampled"
    return [f"the changed code {happened} in {listed(review.after)}; try a workload that uses it"]


def _overheads(review: Review) -> list[str]:
    found = []
    for mode in review.plan.modes:
        own = [each for each in review.overheads if each.mode == mode and each.before]
        for most in sorted(own, key=lambda each: (each.growth > 0, abs(each.growth)))[-1:]:
            change = (
                f"{'grew' if most.growth > 0 else 'shrank'} from {most.before:.4f}x to"
                f" {most.after:.4f}x on {most.workload}"
            )
            subject = f"{mode}'s overhead over {BASELINE_MODE.name}"
            found.append(f"{subject} {change if most.growth else 'did not grow'}")
    return found


def _and(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
