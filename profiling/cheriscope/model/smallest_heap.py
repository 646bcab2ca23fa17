"""What a search for a workload's smallest heap found."""

from dataclasses import dataclass


@dataclass(frozen=True)
class HeapSearch:
    smallest: int | None = None
    dependable: int | None = None
    """The smallest heap from which a whole series of larger ones works too."""
    tried: int = 0
    reason: str = ""
    """Why there is no size."""
    output_varies: bool = False
