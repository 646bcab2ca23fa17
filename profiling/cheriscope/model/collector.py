"""What the collector and the quarantine did in the measured region of one timed process."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from cheriscope.model.distribution import Amount, Distribution


@dataclass(frozen=True)
class CollectorWork:
    seconds: float
    """The measured region's duration."""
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
    pauses: tuple[tuple[Amount, Annotated[int, Meta(gt=0)]], ...]
    """Seconds, to within 0.8%, and how many collections took them."""

    @property
    def distribution(self) -> Distribution:
        # The middle of the last bucket may lie beyond the longest pause, which is exact.
        return Distribution((min(each, self.longest_seconds), n) for each, n in self.pauses)
