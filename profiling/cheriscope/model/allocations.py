"""What a C program asked of malloc."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Requests:
    """All those of one size, from one call stack."""

    count: int
    size: int
    returns_to: tuple[int, ...]
    """Addresses in the executable, the innermost first. Empty for the C library's own requests."""


@dataclass(frozen=True)
class Allocations:
    requests: list[Requests]
    peak_bytes: int

    def scalars(self) -> dict[str, int]:
        return {
            "requests": sum(each.count for each in self.requests),
            "requested_bytes": sum(each.count * each.size for each in self.requests),
            "peak_heap_bytes": self.peak_bytes,
        }
