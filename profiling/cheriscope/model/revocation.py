"""What the checked run time's revoker did for malloc's heap, in one process."""

from dataclasses import dataclass

from cheriscope.model.distribution import Amount

REPORT_VARIABLE = "PURECAP_REPORT_REVOKER"


@dataclass(frozen=True)
class Sweeping:
    pages: int
    seconds: Amount


@dataclass(frozen=True)
class Epoch:
    stopped: Sweeping
    """With the world stopped."""
    beside: Sweeping
    """Beside the program, which waits for all the rest."""
    at_barrier: Sweeping
    """For loads from pages that were still due."""
    stalled: Sweeping
    """For an allocation that found the quarantine twice full."""

    @property
    def pages(self) -> int:
        return self.stopped.pages + self.beside.pages + self.at_barrier.pages + self.stalled.pages


@dataclass(frozen=True)
class RevokerWork:
    epochs: tuple[Epoch, ...]
    peak_live_bytes: int
    peak_quarantine_bytes: int
    peak_heap_bytes: int
    """The most that was live and in quarantine together."""
    quarantined_bytes: int
    capabilities_revoked: int
    pages_waited_for: tuple[tuple[int, int], ...] = ()
    """A number of pages, and how many of a server's requests waited for that many to be swept."""
