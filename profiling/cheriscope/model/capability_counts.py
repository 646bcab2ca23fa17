"""What a program built with `purecap-cc --count` counted, and the estimate that follows from it."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from cheriscope.model.capability_prices import OPERATIONS, priced
from cheriscope.model.profile import SEPARATOR, Count, Profile

EVENT = "capability instructions"

_Key = TypeVar("_Key", bound=Hashable)


class Place(NamedTuple):
    """One kind of operation, on one line, under one stack."""

    stack: str
    """As in a Profile. A handler of an interpreter's loop is a frame, in brackets."""
    function: str
    handler: str | None
    file: str
    line: int
    kind: str


@dataclass
class CapabilityCounts:
    places: Counter[Place] = field(default_factory=Counter)
    """How often each ran."""

    def operations(self) -> dict[str, int]:
        """How often each kind ran."""
        totals = dict.fromkeys(OPERATIONS, 0)
        for place, count in self.places.items():
            totals[place.kind] += count
        return totals

    def instructions_by(self, key: Callable[[Place], _Key | None]) -> dict[_Key, Counter[str]]:
        """The added instructions of each kind, in groups, the dearest first. None is left out."""
        groups: dict[_Key, Counter[str]] = {}
        for place, count in sorted(self.places.items(), key=lambda item: item[0][3:]):
            if (price := OPERATIONS[place.kind].price) and (group := key(place)) is not None:
                groups.setdefault(group, Counter())[place.kind] += price * count
        return dict(sorted(groups.items(), key=lambda item: -item[1].total()))

    def profile(self) -> Profile:
        """The added instructions by stack, with their kind as the last frame."""
        stacks: dict[str, Count] = {
            f"{stack}{SEPARATOR}[{kind}]": cost
            for stack, kinds in self.instructions_by(lambda place: place.stack).items()
            for kind, cost in kinds.items()
        }
        return Profile(stacks, event=EVENT, exact=True)


@dataclass(frozen=True)
class MorelloEstimate:
    """Morello's instructions in a mode over hybrid's, from the host's exact counts.

    It takes A64 to need as many instructions as x86-64 for what both modes do.
    """

    hybrid: int
    counted: int
    """The host's instructions in hybrid, and in the mode."""
    index_shifts: int
    """How many more of those the mode spends on scaling indexes, which is free on Morello."""
    operations: Mapping[str, int]

    @property
    def layout_ratio(self) -> float:
        return self.counted / self.hybrid

    @property
    def layout(self) -> float:
        """This and the next two are shares of hybrid's instructions. With 1 they make `ratio`."""
        return (self.counted - self.index_shifts) / self.hybrid - 1

    @property
    def unavoidable(self) -> float:
        return sum(priced(self.operations).values()) / self.hybrid - self.waste

    @property
    def waste(self) -> float:
        costs = priced(self.operations)
        return sum(cost for name, cost in costs.items() if OPERATIONS[name].is_waste) / self.hybrid

    @property
    def ratio(self) -> float:
        return 1 + self.layout + self.unavoidable + self.waste
