"""Reads what a workload printed, and checks its answer."""

import json
import math
import re
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cheriscope.files import marked_lines, tail
from cheriscope.model.workload import RATE_SUFFIX, Outcome, Workload, WrongAnswer
from cheriscope.runs.printed import printed_outcome

_REPORT_PREFIX = b"cheriscope-result "  # As benchmarks/driver.py prints it.
_MICROSECONDS = 1_000_000
_TICKS_PER_SECOND = {"us": _MICROSECONDS, "ns": 1_000_000_000}
_NAME = re.compile(r"[a-z][a-z0-9_]{0,59}")
_QUOTED_CHARACTERS = 120


def read_outcome(workload: Workload, stdout: Path) -> Outcome:
    """The outcome of a process that exited with status 0. Raises WrongAnswer."""
    if not workload.driven:
        return printed_outcome(stdout)
    outcome = _read_report(workload.name, stdout)
    if workload.expected is not None and outcome.answer != workload.expected:
        raise WrongAnswer(
            f"{workload.name} gave a wrong answer: {_shortened(outcome.answer)}, "
            f"where {_shortened(workload.expected)} is right"
        )
    return outcome


def _read_report(name: str, stdout: Path) -> Outcome:
    last = deque(marked_lines(stdout, _REPORT_PREFIX), maxlen=1)
    try:
        report = json.loads(last[0][1].rpartition(_REPORT_PREFIX)[2] if last else b"")
        return Outcome(
            answer=str(report["answer"]),
            seconds=report["microseconds"] / _MICROSECONDS,
            heap_bytes=report["heap_bytes"],
            cpu_seconds=report["cpu_microseconds"] / _MICROSECONDS,
            **_own_figures(report),
        )
    except _BadFigure as bad:
        raise WrongAnswer(f"{name} reported a bad figure: {bad}") from None
    except (ValueError, KeyError, TypeError, OverflowError):
        last_line = tail(stdout).strip().rpartition(b"\n")[2].decode(errors="replace")
        raise WrongAnswer(
            f"{name} ended without an answer; its last line was {_shortened(last_line)}"
        ) from None


class _BadFigure(ValueError):
    """A workload's own figure is unusable."""


def _amounts(subject: str, values: Iterable[object], scale: int = 1) -> tuple[float, ...]:
    amounts = []
    for value in values:
        if not (isinstance(value, int | float) and 0 <= value < math.inf):
            raise _BadFigure(f"{_shortened(str(value))} in {subject} is not a number of 0 or more")
        amounts.append(value / scale)
    return tuple(amounts)


def _named(variable: str, values: object) -> dict[str, Any]:
    if not (isinstance(values, dict) and all(map(_NAME.fullmatch, values))):
        raise _BadFigure(f"{variable} needs names of up to 60 small letters, digits and _")
    return values


def _own_figures(report: dict[str, Any]) -> dict[str, Any]:
    """The fields of Outcome that come from a workload's bm_ variables."""
    ticks = _TICKS_PER_SECOND.get(str(report.get("unit", "us")))
    if ticks is None:
        raise _BadFigure(f"bm_unit is not {' or '.join(map(repr, _TICKS_PER_SECOND))}")
    return {
        "latencies": _amounts("bm_latencies", report["latencies"], ticks),
        "series": {
            name: _amounts(f"bm_series[{name!r}]", each, 1 if name.endswith(RATE_SUFFIX) else ticks)
            for name, each in _named("bm_series", report.get("series", {})).items()
        },
        "figures": {
            name: _amounts(f"bm_figures[{name!r}]", [value])[0]
            for name, value in _named("bm_figures", report.get("figures", {})).items()
        },
    }


def _shortened(text: str) -> str:
    return repr(text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "...")
