"""Groups a program's crossings, and names the ones that are worth avoiding."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from cheriscope.model.crossings import Site, calls_in, trampoline_cost

SMALL_BYTES = 128
LEAST_SHARE = 0.005
"""The share of all instructions that trampolines must cost to be reported."""

_WIDEST_ACCESS_BYTES = 32  # valgrind has AVX2, and nothing wider.
_WRITERS = ("memcpy", "memmove", "memset")
_READERS = ("strlen", "strchr", "strcmp", "strncmp", "memchr", "memcmp", "bcmp")
_COLLECTOR_PREFIX, _WRAPPER_PREFIX = "gc_", "mp_thread_"

_Key = TypeVar("_Key", bound=Hashable)


@dataclass(frozen=True)
class Kind:
    name: str
    subject: str
    remedy: str
    includes: Callable[[Site], bool]


@dataclass(frozen=True)
class Avoidable:
    kind: Kind
    sites: list[Site]


def grouped(sites: Sequence[Site], key: Callable[[Site], _Key]) -> dict[_Key, list[Site]]:
    """Group the sites by `key`, the most called group first."""
    groups: defaultdict[_Key, list[Site]] = defaultdict(list)
    for site in sites:
        groups[key(site)].append(site)
    return dict(sorted(groups.items(), key=lambda group: (-calls_in(group[1]), str(group[0]))))


def under(site: Site) -> str:
    """The nearest function above the site's caller that is not a threading wrapper."""
    return next((name for name in site.ancestors if not name.startswith(_WRAPPER_PREFIX)), "")


def mostly_under(sites: Sequence[Site]) -> str:
    return next(iter(grouped(sites, under)))


def most_bytes(sites: Sequence[Site]) -> float | None:
    """An upper bound on the mean bytes a call handles, if all are memory or string calls."""
    accesses = 0.0
    for site in sites:
        if site.function in _WRITERS:
            accesses += site.library_writes
        elif site.function in _READERS:
            accesses += site.library_reads - site.calls  # Each call reads its return address.
        else:
            return None
    return max(accesses, 0) * _WIDEST_ACCESS_BYTES / calls_in(sites)


def _is_small(site: Site) -> bool:
    bound = most_bytes([site])
    return bound is not None and bound <= SMALL_BYTES


def _is_lock(site: Site) -> bool:
    return site.function.startswith("pthread_mutex_") and site.function.endswith("lock")


def _is_allocation_lock(site: Site) -> bool:
    callers = (site.caller, under(site))
    return _is_lock(site) and any(name.startswith(_COLLECTOR_PREFIX) for name in callers)


KINDS = (
    Kind(
        "small_calls",
        "small memory and string calls",
        "Handle short lengths in line, and call the library for long ones.",
        _is_small,
    ),
    Kind(
        "libm",
        "calls into libm",
        "Use instructions where there are any (floor, sqrt), or link libm statically.",
        lambda site: site.library.startswith("libm."),
    ),
    Kind(
        "thread_state",
        "the look-up of the thread's state",
        "Keep it in a thread-local variable, or pass it down.",
        lambda site: site.function == "pthread_getspecific",
    ),
    Kind(
        "allocation_lock",
        "the allocation lock",
        "Take it only once a second thread has started.",
        _is_allocation_lock,
    ),
    Kind("locks", "mutexes", "Take them less often, or try an atomic fast path first.", _is_lock),
)
"""The kinds of avoidable crossing. A site belongs to the first kind that includes it."""


def avoidable(sites: Sequence[Site], instructions: float) -> list[Avoidable]:
    """List the avoidable crossings, costliest first. `instructions` is the whole run's count."""
    kinds = grouped(sites, lambda site: next((k for k in KINDS if k.includes(site)), None))
    found = [
        Avoidable(kind, members)
        for kind, members in kinds.items()
        if kind and trampoline_cost(members) >= LEAST_SHARE * instructions
    ]
    return sorted(found, key=lambda each: -trampoline_cost(each.sites))
