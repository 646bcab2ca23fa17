"""One function's cost, instruction by instruction."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from cheriscope.diagnosis import bytecodes
from cheriscope.diagnosis.bytecodes import Edges, HandlerCost
from cheriscope.diagnosis.loops import hot_loop
from cheriscope.diagnosis.machine_code import Instruction, MachineCode, reachable
from cheriscope.diagnosis.source_lines import SourceLine, source_lines
from cheriscope.model.profile import Count, Profile
from cheriscope.symbols.elf import Function


@dataclass(frozen=True)
class Loop:
    addresses: frozenset[int]
    share: float
    """The loop's share of its function's self cost."""
    lines: str | None
    """The loop's source lines, such as gc.c:812-818."""

    def __str__(self) -> str:
        lines = f" ({self.lines})" if self.lines else ""
        return f"{min(self.addresses):#x}-{max(self.addresses):#x}{lines}"


@dataclass(frozen=True)
class Annotation:
    code: MachineCode
    function: Function
    profile: Profile
    costs: Mapping[int, Count]
    """The function's self cost, by address."""

    @property
    def total(self) -> Count:
        return sum(self.costs.values())

    @cached_property
    def instructions(self) -> list[Instruction]:
        return self.code.instructions(self.function)

    @cached_property
    def lines(self) -> dict[int, SourceLine]:
        return source_lines(self.code.elf, [each.address for each in self.instructions])

    @cached_property
    def loop(self) -> Loop | None:
        addresses = hot_loop(self.instructions, self.costs, exact=bool(self.profile.exact))
        if not addresses:
            return None
        share = sum(self.costs.get(address, 0) for address in addresses) / self.total
        return Loop(frozenset(addresses), share, self._span(addresses))

    def _span(self, addresses: set[int]) -> str | None:
        lines = [self.lines[address] for address in sorted(addresses) if address in self.lines]
        if not lines:
            return None
        path = Counter(line.path for line in lines).most_common(1)[0][0]
        own = [line for line in lines if line.path == path]
        return str(min(own)) + (f"-{max(own).number}" if min(own) != max(own) else "")

    def by_handler(self, jumps: Edges | None) -> dict[str, HandlerCost]:
        """Split the interpreter loop's cost by opcode handler, using jump counts if known."""
        if jumps:
            names = {handler.address: handler.family for handler in self.code.handlers}
            return bytecodes.by_edges(self.costs, jumps, self.instructions, names)
        successors = {each.address: each.successors for each in self.instructions}
        entry_code = reachable(successors, [self.function.start])
        families = {handler.name: handler.family for handler in self.code.handlers}
        reaching = {
            address: sorted({families[name] for name in names})
            for address, names in self.code.reaching_handlers(self.function).items()
        }
        return bytecodes.by_reach(self.costs, reaching, entry_code)


def annotations(code: MachineCode, profile: Profile, name: str) -> list[Annotation]:
    """Annotate each function of this name, the costliest first. Static ones may share a name.

    A namesake in a library has a prefix in the profile, and so is not counted.
    """
    found = []
    for function in code.elf.functions_named(name):
        frames = dict.fromkeys([name, function.name, f"{code.elf.path.name}`{function.name}"])
        costs: dict[int, Count] = {}
        for frame in frames:
            for address, cost in profile.addresses.get(frame, {}).items():
                if function.start <= address < function.end:
                    costs[address] = costs.get(address, 0) + cost
        found.append(Annotation(code, function, profile, costs))
    return sorted(found, key=lambda annotation: -annotation.total)
