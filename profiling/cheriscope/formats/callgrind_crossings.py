"""Extracts the calls to the host model's c18n trampolines from a callgrind dump."""

from collections import Counter
from collections.abc import Callable

from cheriscope.formats.callgrind_syntax import RawPart, function_of, unpack
from cheriscope.formats.names import image_name
from cheriscope.model.crossings import TRAMPOLINE_PREFIX, Site

# For trampolines seen to call no library: atexit is static, and pthread_create is wrapped.
_C_LIBRARY = "libc.so.6"
_COSTS = ("Ir", "Dr", "Dw")


def sites_in(raw: RawPart, label: Callable[[str], str]) -> list[Site]:
    """List the dump's call sites of trampolines. `label` gives a function's name for display."""
    calls: Counter[str] = Counter()
    for (_, _, trampoline), count in raw.crossings.items():
        calls[trampoline] += count
    own: Counter[str] = Counter()
    for context, packed in raw.costs.items():
        if context.startswith(TRAMPOLINE_PREFIX):
            own[function_of(context)] += packed

    def costs(packed: int) -> list[int]:
        return [unpack(packed, raw.events.index(e)) if e in raw.events else 0 for e in _COSTS]

    sites = []
    for key, count in raw.crossings.items():
        if not count:  # A call that began before this dump.
            continue
        callers, address, trampoline = key
        overhead = [cost * count / calls[trampoline] for cost in costs(own[trampoline])]
        inside = (
            max(whole - part, 0)
            for whole, part in zip(costs(raw.crossing_costs[key]), overhead, strict=True)
        )
        sites.append(
            Site(
                image_name(raw.libraries.get(trampoline, _C_LIBRARY)),
                trampoline.removeprefix(TRAMPOLINE_PREFIX),
                label(callers[0]),
                address,
                tuple(map(label, callers[1:])),
                count,
                overhead[0],
                *inside,
            )
        )
    return sites
