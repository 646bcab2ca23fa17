"""Lists a program's wasteful sites, with their places, their costs and what patching would do."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import PurePath

from cheriscope.codegen.code import Binary
from cheriscope.codegen.ownership import handlers_by_address, owner_name
from cheriscope.codegen.planner import PatchPlan, SiteOutcome, plan_patch
from cheriscope.model.profile import Count, Profile, frame_name
from cheriscope.symbols.tools import demangle

_UNRESOLVED_FRAME = re.compile(r"(.*)\+0x[0-9a-f]+")


@dataclass(frozen=True)
class SiteFinding:
    outcome: SiteOutcome
    function: str
    handlers: list[str]
    cost: Count | None
    """The samples, or exact events, on the site's own instructions. None without a profile."""

    @property
    def addresses(self) -> tuple[int, ...]:
        return self.outcome.site.addresses

    @property
    def idiom(self) -> str:
        return self.outcome.site.idiom.value

    @property
    def handler(self) -> str | None:
        return owner_name(self.handlers)

    def saving(self, instructions: int) -> float:
        """Estimate the saving from removing this many of the site's instructions, at equal cost."""
        return (self.cost or 0) * instructions / len(self.addresses)


@dataclass(frozen=True)
class Totals:
    sites: int
    waste: int
    rewritten: int
    removed: int
    nops: int
    cost: Count
    saving: float
    """The estimated saving if all of the waste were removed."""
    patch_saving: float

    @property
    def needs_compiler(self) -> int:
        return self.waste - self.removed


@dataclass(frozen=True)
class Analysis:
    program: Binary
    plan: PatchPlan
    findings: list[SiteFinding]
    """The findings, costliest first; without a profile, the most wasteful first."""
    owners: dict[int, list[str]]
    """The opcode handlers that reach each instruction of the interpreter's loop."""
    profile: Profile | None
    costs: dict[int, Count]
    """The part of the profile that lies in this program, by address."""


def analyse(program: Binary, profile: Profile | None = None, image: str | None = None) -> Analysis:
    """Find the wasteful sites and their costs. `image` is the file's name in the recording."""
    plan = plan_patch(program)
    owners = handlers_by_address(plan.flow)
    costs = costs_in(program, profile, image) if profile else {}
    findings = []
    for outcome in plan.outcomes:
        addresses = outcome.site.addresses
        cost = sum(costs.get(address, 0) for address in addresses) if profile else None
        function = plan.flow.routine_at(addresses[0]).name
        findings.append(SiteFinding(outcome, function, owners.get(addresses[-1], []), cost))
    findings.sort(key=lambda finding: (-(finding.cost or 0), -finding.outcome.site.waste))
    return Analysis(program, plan, findings, owners, profile, costs)


def costs_in(program: Binary, profile: Profile, image: str | None = None) -> dict[int, Count]:
    """The profile's costs in `program`, matched by name too, as libraries reuse its addresses."""
    image = frame_name(image or PurePath(program.name).name)
    readable = demangle(routine.name for routine in program.routines) or {}
    costs: dict[int, Count] = defaultdict(int)
    for frame, histogram in profile.addresses.items():
        prefix, _, name = frame.rpartition("`")
        unresolved = _UNRESOLVED_FRAME.fullmatch(frame)
        if prefix and PurePath(prefix).name != image:
            continue
        for address, cost in histogram.items():
            if (routine := program.routine_at(address)) is None:
                continue
            names = (routine.name, frame_name(readable.get(routine.name, routine.name)))
            if unresolved[1] == image if unresolved else name in names:
                costs[address & ~1] += cost
    return dict(costs)


def unnamed_images(profile: Profile) -> Counter[str]:
    """The files that a recording has no function names for, by their number of addresses."""
    frames = map(_UNRESOLVED_FRAME.fullmatch, profile.addresses)
    return Counter(frame[1] for frame in frames if frame)


def total(findings: Iterable[SiteFinding]) -> Totals:
    chosen = list(findings)
    outcomes = [finding.outcome for finding in chosen]
    return Totals(
        sites=len(chosen),
        waste=sum(outcome.site.waste for outcome in outcomes),
        rewritten=sum(bool(outcome.words) for outcome in outcomes),
        removed=sum(outcome.removed for outcome in outcomes),
        nops=sum(outcome.nops for outcome in outcomes),
        cost=sum(finding.cost or 0 for finding in chosen),
        saving=sum(finding.saving(finding.outcome.site.waste) for finding in chosen),
        patch_saving=sum(finding.saving(finding.outcome.removed) for finding in chosen),
    )


def ranked(
    findings: Iterable[SiteFinding], key: Callable[[SiteFinding], str | None]
) -> dict[str, Totals]:
    """Totals by `key`, dearest first. Findings without a key are left out."""
    groups = defaultdict(list)
    for finding in findings:
        if (name := key(finding)) is not None:
            groups[name].append(finding)
    totals = {name: total(group) for name, group in groups.items()}
    order = sorted(totals, key=lambda name: (-totals[name].cost, -totals[name].waste, name))
    return {name: totals[name] for name in order}
