"""What the allocator and the collector did, as an instrumented interpreter counted it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

EXACT_SIZES = 4096
"""A larger request is counted under the next power of two."""
PEAKS = ("peak_blocks", "peak_live_blocks")
SUMS = (
    "search_steps",
    "failed_searches",
    "blocks_taken",
    "blocks_freed",
    "collections",
    "roots_scanned",
    "objects_marked",
    "blocks_marked",
    "mark_rescans",
    "blocks_swept",
)


class PythonFunction(NamedTuple):
    """Identifies a Python function, in the same way in every mode."""

    name: str
    file: str
    line: int
    """The line of its first statement, since bytecode does not keep the line of `def`."""
    state_words: int
    """The size of its locals and value stack, which tells two lambdas on one line apart."""

    @property
    def place(self) -> str:
        """`file:line`, without the folders, which differ between targets."""
        parts = self.file.split("/")
        return f"{'/'.join(parts[-2 if parts[-1] == '__init__.py' else -1 :])}:{self.line}"

    def __str__(self) -> str:
        return f"{self.name} ({self.place})" if self.line else self.name


OTHER_FUNCTIONS = PythonFunction("[other functions]", "", 0, 0)
"""Stands for the functions first called when the interpreter's table of functions was full."""


@dataclass
class Requests:
    count: int = 0
    bytes: int = 0
    blocks: int = 0
    search_steps: int = 0

    def add(self, other: "Requests") -> None:
        self.count += other.count
        self.bytes += other.bytes
        self.blocks += other.blocks
        self.search_steps += other.search_steps


@dataclass
class Calls:
    state_bytes: int = 0
    """The size of a call's frame, which VM_MAX_STATE_ON_STACK is compared with."""
    count: int = 0
    spills: int = 0
    """The calls whose frame was allocated on the heap."""
    search_steps: int = 0

    def add(self, other: "Calls") -> None:
        self.state_bytes = max(self.state_bytes, other.state_bytes)
        self.count += other.count
        self.spills += other.spills
        self.search_steps += other.search_steps


@dataclass
class Counters:
    block_bytes: int
    sizes: dict[int, Requests] = field(default_factory=dict)
    """The requests that were met, by their size in bytes."""
    functions: dict[PythonFunction, Calls] = field(default_factory=dict)
    totals: Counter[str] = field(default_factory=Counter)
    """By the names in SUMS and PEAKS."""

    def add(self, other: "Counters") -> None:
        for size, requests in other.sizes.items():
            self.sizes.setdefault(size, Requests()).add(requests)
        for function, calls in other.functions.items():
            self.functions.setdefault(function, Calls()).add(calls)
        for name in SUMS:
            self.totals[name] += other.totals[name]
        for name in PEAKS:
            self.totals[name] = max(self.totals[name], other.totals[name])

    @property
    def requests(self) -> int:
        return sum(each.count for each in self.sizes.values())

    @property
    def spills(self) -> int:
        return sum(each.spills for each in self.functions.values())

    @property
    def steps_per_request(self) -> float | None:
        return self.totals["search_steps"] / self.requests if self.requests else None

    def requests_within(self, size: int) -> int:
        return sum(each.count for limit, each in self.sizes.items() if limit <= size)

    def by_blocks(self, most: int) -> dict[int, Requests]:
        """The requests grouped by their blocks, with all above `most` under `most` + 1."""
        grouped = {blocks: Requests() for blocks in range(1, most + 2)}
        for size, requests in self.sizes.items():
            grouped[min(-(-size // self.block_bytes), most + 1)].add(requests)
        return grouped

    def scalars(self) -> dict[str, int]:
        """The totals that reports show. Peak live bytes are known only after a collection."""
        asked = sum(each.bytes for each in self.sizes.values())
        given = sum(each.blocks for each in self.sizes.values()) * self.block_bytes
        totals, block = self.totals, self.block_bytes
        live = {"peak_live_bytes": totals["peak_live_blocks"] * block}
        return {
            "requests": self.requests,
            "one_block_requests": self.requests_within(block),
            "requested_bytes": asked,
            "padding_bytes": given - asked,
            "search_steps": totals["search_steps"],
            "python_calls": sum(each.count for each in self.functions.values()),
            "spilled_frames": self.spills,
            "collections": totals["collections"],
            "roots_scanned": totals["roots_scanned"],
            "objects_marked": totals["objects_marked"],
            "bytes_marked": totals["blocks_marked"] * block,
            "mark_rescans": totals["mark_rescans"],
            "blocks_swept": totals["blocks_swept"],
            "peak_heap_bytes": totals["peak_blocks"] * block,
            **(live if totals["collections"] else {}),
        }
