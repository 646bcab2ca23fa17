"""The capabilities that crossed between the compartments of a checked program."""

from dataclasses import dataclass

REPORT_VARIABLE = "PURECAP_REPORT_CROSSED"
RESULT = 0
"""The position of a function's result. Its arguments are numbered from 1."""

WIDE_FACTOR, LEAST_WIDE_BYTES = 8, 256
"""A capability is far wider than its use if it has this many times the bytes, and this many."""


@dataclass(frozen=True)
class Crossed:
    """One position of one function, over all the calls from one compartment."""

    caller: str
    callee: str
    function: str
    position: int
    is_loaded: bool
    """Whether the callee loaded it through that argument."""
    offset: int
    """If so, from how many bytes after the argument's address."""
    count: int
    kept: int
    """How often the callee stored it where it outlasts the call."""
    own: int
    """How often it pointed to memory that the callee had allocated itself."""
    is_sealed: bool
    permissions: str
    permissions_used: str
    shortest: int
    longest: int
    most_used: int
    """The most bytes from the first to the last that one call touched."""
    largest_share_used: float
    widest: str
    """The widest of these capabilities, as `%#p` prints it."""

    @property
    def is_followed(self) -> bool:
        """Whether its use was measured."""
        return not (self.position == RESULT or self.is_sealed or self.own == self.count)

    @property
    def is_far_wider(self) -> bool:
        """Whether every call used only a small part of it."""
        is_sparse = self.largest_share_used * WIDE_FACTOR <= 1
        return self.is_followed and not self.kept and is_sparse and self.longest >= LEAST_WIDE_BYTES
