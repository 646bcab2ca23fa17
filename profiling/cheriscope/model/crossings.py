"""Calls from one compartment into another, as the host model and a board each count them."""

from collections.abc import Sequence
from dataclasses import dataclass

TRAMPOLINE_PREFIX = "__c18n_trampoline."
"""The host model's trampoline for F is a function of this name followed by F."""
ANCESTORS = 2

WRAPPED_POINTERS = (
    "This CheriBSD also puts a trampoline before each of the program's own function pointers. Those"
    " calls cost instructions but are no crossings, so a crossing is given no price."
)
WRAPPED_COUNT = (
    "the run-time linker keeps its count of switches in 32 bits, and this run is long enough for"
    " that to have wrapped; use a shorter workload"
)

_ADAPTER_PREFIX = "__purecap_"
_SWITCH_LIMIT = 1 << 32  # A trampoline adds to the low half of the field alone.
_CHEAPEST_SWITCH = 20  # In instructions. CheriBSD's take over 30 each way.
_TRUSTED = """
    memset memcpy mempcpy memccpy memchr memrchr memmem memmove strcpy strncpy stpcpy stpncpy strcat
    strncat strlcpy strlcat strlen strnlen strcmp strncmp strchr strrchr strchrnul strspn strcspn
    strpbrk strsep strstr strnstr setjmp _setjmp __sigsetjmp
"""
TRUSTED_ON_A_BOARD = frozenset(_TRUSTED.split())
"""CheriBSD's default policy (rtld_c18n_policy.txt) gives these no trampoline. The model does."""


@dataclass(frozen=True)
class Site:
    """The calls that one instruction made to one library function. Costs are totals."""

    library: str
    function: str
    caller: str
    address: int
    """In the program's ELF file, or 0 where the recording has no addresses."""
    ancestors: tuple[str, ...]
    """Up to ANCESTORS frames that led to the caller, nearest first. Each path is listed apart."""
    calls: int
    trampoline_instructions: float
    library_instructions: float
    library_reads: float
    library_writes: float
    """A function's trampoline is measured over all its sites, and shared out by their calls."""


@dataclass(frozen=True)
class LinkerStatistics:
    """What CheriBSD's run-time linker kept for one process, in the order of its file."""

    compartments: int
    stacks: int
    trampolines: int
    trampoline_pages: int
    memory_bytes: int
    switches: int

    @property
    def crossings(self) -> int:
        """A call is one switch, and its return another."""
        return self.switches // 2

    def may_have_wrapped(self, instructions: int) -> bool:
        """Whether a run of this many instructions had room for 2**32 more switches."""
        room = instructions // _CHEAPEST_SWITCH
        return self.switches < _SWITCH_LIMIT <= room - self.switches


def calls_in(sites: Sequence[Site]) -> int:
    return sum(site.calls for site in sites)


def trampoline_cost(sites: Sequence[Site]) -> int:
    return round(sum(site.trampoline_instructions for site in sites))


def by_adapters(sites: Sequence[Site]) -> list[Site]:
    """The sites in purecap-cc's adapters, which wrap printf and its like."""
    return [
        site
        for site in sites
        if any(name.startswith(_ADAPTER_PREFIX) for name in (site.caller, *site.ancestors[:1]))
    ]


def trusted(sites: Sequence[Site]) -> list[Site]:
    return [site for site in sites if site.function in TRUSTED_ON_A_BOARD]
