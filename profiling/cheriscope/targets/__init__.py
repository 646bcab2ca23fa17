"""Where programs run: the host model or a board, behind one interface."""

from typing import TYPE_CHECKING

from cheriscope.errors import InputError

if TYPE_CHECKING:
    from cheriscope.targets.interface import Target

HOST = "host"


def open_target(address: str = HOST) -> "Target":
    """The target that `--target` names. Use it in a `with`, so that its processes end with it."""
    if address == HOST:
        from cheriscope.targets.host import Host

        return Host()
    raise InputError(f"unknown target {address!r}; choose from {HOST}")
