"""Names the interpreter's numbered trampolines after the Python functions that they stood for."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from cheriscope.model.counters import OTHER_FUNCTIONS, PythonFunction
from cheriscope.model.profile import SEPARATOR, Count, Profile, frame_name

PYTHON_PREFIX = "py::"  # perf's convention, which gives the frames their colour.

_TRAMPOLINE = re.compile(r"cheriscope_python_frame_([0-9a-f]{3})")
_BOOKKEEPING = ("cheriscope_function_slot", "cheriscope_function_cache_clear")


def python_frame(function: PythonFunction) -> str:
    place = f":{function.place}" if function.line else ""
    return frame_name(f"{PYTHON_PREFIX}{function.name}{place}")


def with_python_names(profile: Profile, functions: Mapping[int, PythonFunction]) -> Profile:
    """Rename each trampoline frame after the Python function in its slot. Costs are unchanged."""
    names = {slot: python_frame(function) for slot, function in functions.items()}
    unknown, used = set[int](), set[int]()

    def name(trampoline: re.Match[str]) -> str:
        slot = int(trampoline[1], 16)
        (used if slot in names else unknown).add(slot)
        return names.get(slot, trampoline[0])

    stacks: defaultdict[str, Count] = defaultdict(int)
    for stack, cost in profile.stacks.items():
        stacks[_TRAMPOLINE.sub(name, stack)] += cost
    warnings = list(profile.warnings)
    if unknown:
        warnings.append(
            f"{len(unknown)} Python frames stay unnamed, as the interpreter's standard error"
            " does not say whose they are"
        )
    if any(functions[slot] == OTHER_FUNCTIONS for slot in used):
        warnings.append(
            f"only the first {len(functions) - 1:,} Python functions to be called have frames of"
            f" their own; the rest share {python_frame(OTHER_FUNCTIONS)}"
        )
    return replace(profile, stacks=dict(stacks), warnings=warnings)


def python_costs(stacks: Mapping[str, Count]) -> tuple[dict[str, Count], Count]:
    """Return each Python function's self cost, C callees included, and the trampolines' cost."""
    costs: defaultdict[str, Count] = defaultdict(int)
    bookkeeping: Count = 0
    for stack, cost in stacks.items():
        _, found, rest = f"{SEPARATOR}{stack}".rpartition(SEPARATOR + PYTHON_PREFIX)
        function, *below = rest.split(SEPARATOR)
        if (found and not below) or any(frame in _BOOKKEEPING for frame in (function, *below)):
            bookkeeping += cost
        elif found:
            costs[PYTHON_PREFIX + function] += cost
    return dict(costs), bookkeeping
