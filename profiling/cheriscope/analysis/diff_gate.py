"""Whether a comparison is a regression that should stop a pull request."""

from dataclasses import dataclass

from cheriscope.analysis.diff import ProfileDiff
from cheriscope.analysis.stack_table import as_fraction
from cheriscope.errors import InputError


@dataclass(frozen=True)
class Gate:
    passed: bool
    limit_percent: float
    rise_percent: float
    reason: str


def require_one_workload(comparison: ProfileDiff) -> None:
    """Refuse to gate against a baseline of another workload, where both sides name theirs."""
    old, new = comparison.before.workload, comparison.after.workload
    if old and new and old != new:
        raise InputError(
            f"different workloads: {comparison.names[0]} is of {old} and {comparison.names[1]} is"
            f" of {new}, so a limit would mean nothing"
        )


def apply_gate(comparison: ProfileDiff, limit_percent: float) -> Gate:
    """Check the rise in the total against the limit; after normalising, the worst function's."""
    subject, change, measure = "the total", comparison.total, ""
    if comparison.normalised:
        worst = max(
            comparison.functions,
            key=lambda f: (f.own.significant and f.own.difference > 0, f.own.difference),
        )
        subject, change, measure = f"the self cost of {worst.name}", worst.own, " of the total"
    # In fractions, so that a rise of exactly the limit passes.
    rise = 100 * as_fraction(change.difference) / as_fraction(comparison.total.before)
    above = rise > as_fraction(limit_percent)
    verdict = f"{'above' if above else 'not above'} the limit of {limit_percent:g}%"
    if above and not change.significant:
        verdict += " but within sampling noise"
    reason = f"{subject} changed by {float(rise):+.4g}%{measure}, {verdict}"
    return Gate(not (above and change.significant), limit_percent, float(rise), reason)
