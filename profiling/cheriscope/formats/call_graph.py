"""Estimates stacks from a graph of calls, for recordings that know only each function's callers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

# A cost under this share of the total follows its main caller, which bounds the number of stacks.
_SPLITS = 5000
_MAX_GUESSED_DEPTH = 200


def _parents_towards_roots(
    functions: set[str], callers: Mapping[str, list[tuple[int, str]]]
) -> dict[str, str | None]:
    """Each function's caller on a shortest path from a root."""
    callees: defaultdict[str, list[str]] = defaultdict(list)
    for callee, edges in callers.items():
        for _, caller in edges:
            callees[caller].append(callee)
    queue = sorted(f for f in functions | set(callees) if f not in callers)
    parents: dict[str, str | None] = dict.fromkeys(queue)
    for caller in queue:
        for callee in callees[caller]:
            if callee not in parents:
                parents[callee] = caller
                queue.append(callee)
    return parents


def _apportion(amount: int, edges: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Split `amount` into whole parts, in proportion to the edges' weights."""
    remaining_weight = sum(weight for weight, _ in edges)
    for weight, caller in edges:
        share = (2 * amount * weight + remaining_weight) // (2 * remaining_weight)
        amount, remaining_weight = amount - share, remaining_weight - weight
        if share:
            yield share, caller


def estimate_stacks(
    costs: Mapping[str, int], calls: Mapping[tuple[str, str], int]
) -> Counter[tuple[str, ...]]:
    """Estimate root-first stacks, splitting each self cost among callers by their calls' cost."""
    callers: dict[str, list[tuple[int, str]]] = {}
    for (caller, callee), weight in sorted(calls.items(), key=lambda call: -call[1]):
        if weight and caller != callee:
            callers.setdefault(callee, []).append((weight, caller))
    parents = _parents_towards_roots(set(costs), callers)
    smallest_split = sum(costs.values()) // _SPLITS
    stacks: Counter[tuple[str, ...]] = Counter()
    unfinished: list[tuple[int, tuple[str, ...]]] = [(n, (f,)) for f, n in costs.items() if n]
    while unfinished:
        amount, stack = unfinished.pop()
        edges = [edge for edge in callers.get(stack[0], ()) if edge[1] not in stack]
        if edges and len(stack) < _MAX_GUESSED_DEPTH:
            shares = _apportion(amount, edges if amount > smallest_split else edges[:1])
            unfinished += [(share, (caller, *stack)) for share, caller in shares]
            continue
        while (parent := parents.get(stack[0])) is not None:  # After a recursion, go to a root.
            stack = (parent, *stack)
        stacks[stack] += amount
    return stacks
