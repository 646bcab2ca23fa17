"""The events that a target can count, under Arm's names."""

from collections.abc import Mapping
from dataclasses import dataclass

MODEL_PREFIX = "model."


@dataclass(frozen=True)
class Event:
    name: str
    summary: str
    callgrind_columns: tuple[str, ...] = ()
    """Their sum simulates the event. Empty where the host model has no counterpart."""
    placed: bool = False
    """Whether it depends on which addresses happen to share a cache set."""

    @property
    def model_name(self) -> str:
        return MODEL_PREFIX + self.name


EVENTS = {
    event.name: event
    for event in (
        Event("INST_RETIRED", "instructions", ("Ir",)),
        Event("CPU_CYCLES", "cycles"),
        # callgrind fetches one instruction at a time, where a core fetches several.
        Event("L1I_CACHE", "L1I accesses", ("Ir",)),
        Event("L1I_CACHE_REFILL", "L1I refills", ("I1mr",), placed=True),
        Event("L1D_CACHE", "L1D accesses", ("Dr", "Dw")),
        Event("L1D_CACHE_REFILL", "L1D refills", ("D1mr", "D1mw"), placed=True),
        Event("L2D_CACHE", "L2 accesses", ("I1mr", "D1mr", "D1mw"), placed=True),
        Event("L2D_CACHE_REFILL", "L2 refills", ("ILmr", "DLmr", "DLmw"), placed=True),
    )
}
INSTRUCTIONS = EVENTS["INST_RETIRED"]


def simulated_counts(columns: Mapping[str, int]) -> dict[str, int]:
    """callgrind's totals as `model.` events. One whose columns were not collected is left out."""
    return {
        event.model_name: sum(columns[name] for name in event.callgrind_columns)
        for event in EVENTS.values()
        if event.callgrind_columns and all(name in columns for name in event.callgrind_columns)
    }


def event_summary(name: str) -> str:
    """Words for a simulated or counted event. One that is not in the table keeps its name."""
    event = EVENTS.get(name.removeprefix(MODEL_PREFIX))
    return event.summary if event else name


def is_placed(name: str) -> bool:
    """Whether this is a simulated event whose count is partly luck, unless placements vary."""
    event = EVENTS.get(name.removeprefix(MODEL_PREFIX))
    return name.startswith(MODEL_PREFIX) and bool(event and event.placed)
