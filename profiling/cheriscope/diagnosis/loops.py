"""Finds the loop that holds a function's cost."""

from collections.abc import Iterator, Mapping, Sequence

from cheriscope.diagnosis.machine_code import Instruction, reachable
from cheriscope.model.profile import Count

Graph = Mapping[int, Sequence[int]]

_SHARE_OF_FUNCTION = 0.25
_SHARE_OF_OUTER_LOOP = 0.5


def hot_loop(
    instructions: Sequence[Instruction], costs: Mapping[int, Count], *, exact: bool
) -> set[int]:
    """Return the addresses of the loop that holds most of a function's cost, or an empty set.

    It needs a quarter of the cost, and gives way to any inner loop that has half of its own. With
    exact counts, instructions that never ran make no loop.
    """
    graph: Graph = {
        i.address: i.successors for i in instructions if not exact or i.address in costs
    }

    def cost(addresses: set[int]) -> Count:
        return sum(costs.get(address, 0) for address in addresses)

    found: set[int] = set()
    needed = _SHARE_OF_FUNCTION * cost(set(graph))
    while (loop := max(_cycles(graph), key=cost, default=None)) and cost(loop) >= needed > 0:
        found, needed = loop, _SHARE_OF_OUTER_LOOP * cost(loop)
        # Without the ways back to its head, what still goes round is a loop inside it.
        entries = {b for a in graph if a not in loop for b in graph[a] if b in loop}
        head = min(entries or loop)
        graph = {a: [b for b in graph[a] if b != head] for a in sorted(loop)}
    return found


def _cycles(graph: Graph) -> Iterator[set[int]]:
    """The strongly connected components that hold a cycle, by Kosaraju's two passes."""
    predecessors: dict[int, list[int]] = {address: [] for address in graph}
    for address, successors in graph.items():
        for successor in successors:
            if successor in graph:
                predecessors[successor].append(address)
    for address in reversed(_in_order_of_finishing(graph)):
        component = reachable(predecessors, [address])
        for member in component:
            del predecessors[member]
        if len(component) > 1 or (component and address in graph[address]):
            yield component


def _in_order_of_finishing(graph: Graph) -> list[int]:
    finished, seen = [], set()
    pending = [(address, False) for address in reversed(list(graph))]
    while pending:
        address, is_finished = pending.pop()
        if is_finished:
            finished.append(address)
        elif address in graph and address not in seen:
            seen.add(address)
            pending += [(address, True), *((successor, False) for successor in graph[address])]
    return finished
