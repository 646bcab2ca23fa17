"""The timed processes of a run that ended well, whether `bench` or `profile` made them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cheriscope.model.experiment import Record
from cheriscope.model.platform import Platform


@dataclass(frozen=True)
class Side:
    name: str
    revokes: bool
    heap_bytes: int | None
    tunables: Mapping[str, int]


@dataclass(frozen=True)
class Timings:
    platform: Platform
    sides: Sequence[Side]
    records: Mapping[tuple[str, str], Sequence[Record]]
    """By workload and side, in the order of the report. No list is empty."""
    machine: Mapping[str, object]
    environment: Mapping[str, str]
    """The variables that the user added to each process's environment."""
