"""Divides the cost inside mp_execute_bytecode among the opcodes' handlers.

Source lines cannot do this: the compiler merges the handlers' tails, and leaves over a third of
the instructions without a line.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from cheriscope.diagnosis.machine_code import Instruction
from cheriscope.model.profile import Count

ENTRY = "(entry and exceptions)"
SHARED = "(shared by handlers)"

Edges = Mapping[tuple[int, int], int]
_Origin = int | str
"""Where control came from: an address, or the name of the handler that was dispatched."""


@dataclass(frozen=True)
class HandlerCost:
    cost: Count
    executions: int | None = None
    """How often the handler was dispatched. Known only from exact counts."""

    @property
    def per_execution(self) -> float | None:
        return self.cost / self.executions if self.executions else None


def by_reach(
    costs: Mapping[int, Count], reaching: Mapping[int, Sequence[str]], entry_code: set[int]
) -> dict[str, HandlerCost]:
    """Give each sampled cost to the one handler that can reach it, or else to SHARED."""
    totals: defaultdict[str, Count] = defaultdict(int, {SHARED: 0})
    for address, cost in costs.items():
        owners = [*reaching.get(address, ()), *([ENTRY] if address in entry_code else ())]
        totals[owners[0] if len(owners) == 1 else SHARED] += cost
    return {name: HandlerCost(cost) for name, cost in totals.items()}


def by_edges(
    costs: Mapping[int, Count],
    jumps: Edges,
    instructions: Sequence[Instruction],
    handlers: Mapping[int, str],
) -> dict[str, HandlerCost]:
    """Give each instruction's exact cost to the handlers last dispatched before it.

    Where paths join, the cost that follows is split as the counts of the joining edges are.
    """
    inflows = _inflows(costs, jumps, instructions, handlers)
    executions: Counter[str] = Counter()
    for origins in inflows.values():
        executions.update({name: n for name, n in origins.items() if isinstance(name, str)})
    whole = _whole_numbers(_spread(costs, inflows), round(sum(costs.values())))
    return {
        name: HandlerCost(cost, None if name == ENTRY else executions[name])
        for name, cost in whole.items()
    }


def _inflows(
    costs: Mapping[int, Count],
    jumps: Edges,
    instructions: Sequence[Instruction],
    handlers: Mapping[int, str],
) -> dict[int, Counter[_Origin]]:
    inflows = {address: Counter[_Origin]() for address in costs}
    dispatches = {each.address for each in instructions if each.jumps_indirectly}
    left: Counter[int] = Counter()
    for (source, target), taken in jumps.items():
        if source in costs and target in costs:
            dispatched = source in dispatches and target in handlers
            inflows[target][handlers[target] if dispatched else source] += taken
            left[source] += taken
    for earlier, later in pairwise(instructions):
        before, address = earlier.address, later.address
        if before in costs and address in costs and address in earlier.successors:
            # Either may count too much: a call through the PLT is charged with the PLT's jump.
            fell = min(costs[before] - left[before], costs[address] - inflows[address].total())
            inflows[address][before] += max(round(fell), 0)
    return {address: +origins or Counter({ENTRY: 1}) for address, origins in inflows.items()}


def _spread(costs: Mapping[int, Count], inflows: dict[int, Counter[_Origin]]) -> dict[str, float]:
    """Passes each cost back along the edges that led to it. Loops make that a linear system."""
    import numpy as np

    # An instruction with one way in goes with the one before it, which keeps the system small.
    leaders: dict[int, int] = {}
    for address in sorted(inflows):
        origin, *others = inflows[address]
        follows = not others and isinstance(origin, int) and origin in leaders
        leaders[address] = leaders[int(origin)] if follows else address
    index = {leader: place for place, leader in enumerate(sorted(set(leaders.values())))}
    own, system = np.zeros(len(index)), np.identity(len(index))
    for address, cost in costs.items():
        own[index[leaders[address]]] += cost
    dispatched = []
    for leader, place in index.items():
        total = inflows[leader].total()
        for origin, count in inflows[leader].items():
            if isinstance(origin, str):
                dispatched.append((origin, place, count / total))
            else:
                system[index[leaders[origin]], place] -= count / total
    try:
        carried = np.linalg.solve(system, own)
    except np.linalg.LinAlgError:  # The recording began inside a loop, so nothing leads into it.
        carried = np.linalg.lstsq(system, own)[0]
    totals: defaultdict[str, float] = defaultdict(float)
    for name, place, share in dispatched:
        totals[name] += float(carried[place]) * share
    totals[ENTRY] += float(own.sum()) - sum(totals.values())
    return totals


def _whole_numbers(shares: Mapping[str, float], total: int) -> dict[str, int]:
    """Round the shares so that they still add up to `total`."""
    whole = {name: round(share) for name, share in shares.items()}
    excess = sum(whole.values()) - total
    most_raised = sorted(shares, key=lambda name: (round(shares[name] - whole[name], 6), name))
    for name in most_raised[:excess] if excess >= 0 else most_raised[excess:]:
        whole[name] -= 1 if excess > 0 else -1
    return {name: cost for name, cost in whole.items() if cost}
