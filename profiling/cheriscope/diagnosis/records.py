"""Reads what the diagnostic builds write to standard error, among the script's own output.

The formats are described in micropython-cheri/variant/counters.c and function_slots.c.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from cheriscope.diagnosis import RECORD_MARK
from cheriscope.errors import InputError
from cheriscope.files import marked_lines
from cheriscope.model.counters import (
    OTHER_FUNCTIONS,
    PEAKS,
    SUMS,
    Calls,
    Counters,
    PythonFunction,
    Requests,
)
from cheriscope.model.measurement import KERNEL
from cheriscope.model.phases import phase_names

_SHARED_SLOT = 0
_NUMBER = r" \d{1,20}"
_FIELDS = {
    "function": _NUMBER * 3 + r" \S* \S*",
    "requests": r" [1-9]\d{0,19}" + _NUMBER * 4,
    "calls": _NUMBER * 5,
    "counter": r" [a-z_]+" + _NUMBER,
    "phase": r" (?:mark|exit)",
}
# The script may have left a line unfinished, so a record need not start one.
_RECORD = re.compile(f"cheriscope-({'|'.join(_FIELDS)})( .*?)\r?$".encode())


def _records(path: Path) -> Iterator[tuple[int, str, list[str]]]:
    for number, line in marked_lines(path, RECORD_MARK):
        if found := _RECORD.search(line):
            kind, fields = (part.decode("latin-1") for part in found.groups())
            if not re.fullmatch(_FIELDS[kind], fields, re.ASCII):
                raise InputError(f"{path}:{number}: this cheriscope-{kind} record is damaged")
            yield number, kind, fields.split(" ")[1:]


def _function(fields: list[str]) -> tuple[int, PythonFunction]:
    slot, line, words, name, file = fields
    return int(slot), PythonFunction(unquote(name), unquote(file), int(line), int(words))


def read_functions(path: Path) -> dict[int, PythonFunction]:
    """The Python functions that the interpreter announced, by their slots."""
    announced = (_function(fields) for _, kind, fields in _records(path) if kind == "function")
    return {_SHARED_SLOT: OTHER_FUNCTIONS, **dict(announced)}


def read_counters(path: Path, block_bytes: int, scope: str) -> Counters:
    """The counters of the measured region if `scope` is KERNEL, or else of the whole process."""
    phases = read_phases(path, block_bytes)
    total = Counters(block_bytes)
    for name, phase in zip(phase_names(len(phases)), phases, strict=True):
        if scope != KERNEL or name == KERNEL:
            total.add(phase)
    return total


def read_phases(path: Path, block_bytes: int) -> list[Counters]:
    """The counters from each phase mark to the next, the last ending at the process's exit."""
    functions = {_SHARED_SLOT: OTHER_FUNCTIONS}
    phases, current = [], Counters(block_bytes)
    for number, kind, fields in _records(path):
        if kind == "function":
            functions.update([_function(fields)])
        elif kind == "requests":
            current.sizes[int(fields[0])] = Requests(*map(int, fields[1:]))
        elif kind == "counter":
            current.totals[fields[0]] = int(fields[1])
        elif kind == "calls":
            if int(fields[0]) not in functions:
                raise InputError(f"{path}:{number}: no record names function {fields[0]}")
            current.functions[functions[int(fields[0])]] = Calls(*map(int, fields[1:]))
        else:
            _check(current, f"{path}:{number}")
            phases.append(current)
            if fields == ["exit"]:
                return phases
            current = Counters(block_bytes)
    raise InputError(f"{path}: the counters stop before the interpreter's exit")


def _check(phase: Counters, place: str) -> None:
    steps = sum(requests.search_steps for requests in phase.sizes.values())
    if not phase.totals.keys() >= {*SUMS, *PEAKS} or steps != phase.totals["search_steps"]:
        raise InputError(f"{place}: records are missing from the phase that ends here")
