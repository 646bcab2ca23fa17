"""What kind of machine a run was made on, and so what its figures may claim."""

from dataclasses import dataclass

from cheriscope.model.architectures import MORELLO, Architecture
from cheriscope.model.events import EVENTS

HOST_MODEL = "host model"
X86_64 = "x86-64"


@dataclass(frozen=True)
class Platform:
    label: str
    """Where the figures come from. It is shown with every one of them."""
    architecture: str
    hardware: bool
    """Whether times are those of a real CHERI processor."""
    events: tuple[str, ...]
    """The events that it can count or simulate, by Arm's names."""
    exact_counts: bool
    """Whether counts repeat exactly, so that one run is enough."""
    parallel: bool
    """Whether several runs that are not timed may share the machine."""
    caveat: str = ""
    """What its figures leave out."""
    emulated: bool = False
    """Whether an emulator ran the programs, so that no time may be reported."""

    @property
    def has_capabilities(self) -> bool:
        """Whether programs run as real CHERI code, rather than with its layout alone."""
        return self.architecture != X86_64


HOST_PLATFORM = Platform(
    HOST_MODEL,
    X86_64,
    hardware=False,
    events=tuple(name for name, event in EVENTS.items() if event.callgrind_columns),
    exact_counts=True,
    parallel=True,
    caveat="The host model counts what 16-byte layout costs, and estimates Morello's instructions."
    " It leaves out Morello's stalls, and its cache events are simulated.",
)


def board_platform(
    label: str, architecture: Architecture = MORELLO, *, emulated: bool = False
) -> Platform:
    events, caveats = tuple(EVENTS), []
    if not architecture.has_hwpmc:
        events = ("INST_RETIRED", "CPU_CYCLES")
        caveats.append(
            "libstatcounters counts all that the core does between the program's first constructor"
            " and its exit: the kernel, other processes and any waiting too."
        )
    if emulated:
        events = ("INST_RETIRED",)
        caveats.append("An emulator has no caches, and its times mean nothing, so none is shown.")
    return Platform(
        label,
        architecture.name,
        hardware=not emulated,
        events=events,
        exact_counts=False,
        parallel=False,
        caveat=" ".join(caveats),
        emulated=emulated,
    )
