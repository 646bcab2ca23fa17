"""Rewrites a copy of a program's code, site by site, and then closes what gaps it can.

Each rewrite is proven on the code as the earlier ones left it, so sites may overlap.
Passes repeat until one changes nothing, which is why patching a patched file changes nothing.
"""

from collections.abc import Container
from dataclasses import dataclass, field
from itertools import zip_longest

from cheriscope.codegen.code import Binary, Code
from cheriscope.codegen.flow import ControlFlow
from cheriscope.codegen.idioms import IdiomSite, candidates, site_at
from cheriscope.codegen.isa import encode
from cheriscope.codegen.isa.instruction import UNCONDITIONAL, Flow, Op
from cheriscope.codegen.isa.machine import WORD_BYTES
from cheriscope.codegen.liveness import Liveness
from cheriscope.codegen.proof import Declined, check_span, check_values
from cheriscope.codegen.rewrites import PROPOSALS


@dataclass
class SiteOutcome:
    site: IdiomSite
    words: dict[int, int] = field(default_factory=dict)
    """The new words, at the addresses of those that they replace. Empty if the site was left."""
    removed: int = 0
    """How many instructions no longer run at all, not even as NOPs."""
    reason: str | None = None
    """Why the site was left, or why it is not as short as it might be."""

    @property
    def gaps(self) -> list[int]:
        return [address for address, word in self.words.items() if word == encode.NOP]

    @property
    def nops(self) -> int:
        return len(self.gaps) - self.removed


@dataclass
class PatchPlan:
    outcomes: list[SiteOutcome]
    """The outcome at each site, in order of address."""
    patched: Code
    flow: ControlFlow
    """The control flow of the code before it was patched."""


def plan_patch(program: Binary) -> PatchPlan:
    code = program.code.copy()
    flow = first_flow = ControlFlow(program, code)
    done: list[SiteOutcome] = []
    while True:
        sites = (site_at(code, address) for address in candidates(code))
        outcomes = [_attempt(flow, site) for site in sites if site]
        if not any(outcome.words for outcome in outcomes):
            break
        done += [outcome for outcome in outcomes if outcome.words]
        flow = ControlFlow(program, code)
    _close_gaps(flow, done)
    first_flow.code = program.code
    everything = sorted(done + _distinct(outcomes), key=lambda outcome: outcome.site.addresses)
    return PatchPlan(everything, code, first_flow)


def _attempt(flow: ControlFlow, site: IdiomSite) -> SiteOutcome:
    """Apply the first proposed rewrite that is proven safe, or record why none is."""
    try:
        check_span(flow, site.addresses[0], site.addresses[-1])
    except Declined as declined:
        return SiteOutcome(site, reason=str(declined))
    reasons = []
    for propose in PROPOSALS[site.idiom]:
        try:
            if not (rewrite := propose(flow, site)):
                continue
            check_values(flow, Liveness(flow), rewrite)
        except Declined as declined:
            reasons.append(str(declined))
            continue
        outcome = SiteOutcome(site, {address: new.word for address, new in sorted(rewrite.items())})
        for address, word in outcome.words.items():
            flow.code[address] = word
        if len(outcome.gaps) < site.waste:
            outcome.reason = reasons[0] if reasons else "one MOV remains"
        return outcome
    return SiteOutcome(site, reason=reasons[-1])


def _distinct(left: list[SiteOutcome]) -> list[SiteOutcome]:
    """Drop sites that overlap an earlier one of their idiom: a transfer can pair only once."""
    claimed: set[tuple[object, int]] = set()
    distinct = []
    for outcome in left:
        parts = {(outcome.site.idiom, address) for address in outcome.site.addresses}
        if claimed.isdisjoint(parts):
            claimed |= parts
            distinct.append(outcome)
    return distinct


def _close_gaps(flow: ControlFlow, done: list[SiteOutcome]) -> None:
    owners = {gap: outcome for outcome in done for gap in outcome.gaps}
    code, reached = flow.code, 0
    for gap in sorted(owners):
        if gap < reached:
            continue
        reached, obstacle = _movable_end(flow, gap, owners)
        block = range(gap, reached + WORD_BYTES, WORD_BYTES)
        words = [code[address].word for address in block if address not in owners]
        if not obstacle and code[reached].flow is Flow.JUMP:
            new_place = gap + WORD_BYTES * (len(words) - 1)
            jump = encode.jump(code[reached].target(reached) - new_place)
            obstacle = None if jump else f"the branch at {reached:#x} would be out of range"
            words[-1] = jump or words[-1]
        if obstacle:
            for outcome in (owners[address] for address in block[:-1] if address in owners):
                outcome.reason = outcome.reason or f"the code cannot move up: {obstacle}"
            continue
        # Nothing reaches the words that are freed. If that were wrong, a trap would say so.
        for address, word in zip_longest(block, words, fillvalue=encode.TRAP):
            code[address] = word
            if address in owners:
                owners[address].removed += 1


def _movable_end(flow: ControlFlow, gap: int, gaps: Container[int]) -> tuple[int, str | None]:
    """The unconditional branch that ends the block; or else the first obstacle, and what it is."""
    address = gap
    while True:
        address += WORD_BYTES
        if obstacle := _obstacle(flow, address, address in gaps):
            return address, obstacle
        if flow.code[address].flow in UNCONDITIONAL:
            return address, None


def _obstacle(flow: ControlFlow, address: int, is_gap: bool) -> str | None:
    instruction = flow.code[address]
    if instruction.flow is Flow.UNKNOWN or flow.is_fixed(address):
        return f"the word at {address:#x} is unknown, relocated or data"
    if way := flow.way_into(address):
        return way
    if instruction.flow not in (Flow.NEXT, *UNCONDITIONAL):
        return f"the block ends in {instruction.mnemonic.upper()} at {address:#x}"
    if instruction.relative is not None and instruction.flow is Flow.NEXT:
        return f"{instruction.mnemonic.upper()} at {address:#x} is PC-relative"
    if instruction.op is Op.NOP and not is_gap:
        return f"the NOP at {address:#x} may be a tracing probe"
    if flow.changes_unwinding(address):
        return f"the unwind table names {address:#x}"
    return None
