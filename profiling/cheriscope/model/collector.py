"""What the collector and the quarantine did in the kernel of one timed process."""

from dataclasses import dataclass
from typing import Any, Self

from cheriscope.model.distribution import Distribution

REPORT_PAUSES = {"MICROPY_REPORT_PAUSES": "1"}
"""In its environment, this makes any build report them."""


@dataclass(frozen=True)
class CollectorWork:
    seconds: float
    """The kernel's duration."""
    collections: int
    forced_collections: int
    """Those that began because the quarantine had passed its share of the heap."""
    sweeps: int
    """The collections that released something from quarantine."""
    paused_seconds: float
    longest_seconds: float
    quarantined_bytes: int
    peak_quarantine_bytes: int
    capabilities_revoked: int
    pauses: tuple[tuple[float, int], ...]
    """Seconds, to within 0.8%, and how many collections took them."""

    @property
    def distribution(self) -> Distribution:
        # The middle of the last bucket may lie beyond the longest pause, which is exact.
        return Distribution((min(each, self.longest_seconds), n) for each, n in self.pauses)

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> Self:
        pauses = tuple((seconds, count) for seconds, count in document["pauses"])
        if not all(seconds >= 0 and isinstance(n, int) and n > 0 for seconds, n in pauses):
            raise ValueError("a pause is not a duration with a count")
        return cls(**{**document, "pauses": pauses})
