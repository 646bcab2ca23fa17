"""Where programs run: the host model or a board, behind one interface."""

from typing import TYPE_CHECKING

from cheriscope.building.machine_lock import HOST as HOST
from cheriscope.errors import InputError
from cheriscope.model.architectures import ARCHITECTURES

if TYPE_CHECKING:
    from cheriscope.targets.interface import Target

LOCAL, BUNDLE = "local", "bundle"
GUESTS = {each.guest_target: each for each in ARCHITECTURES}
TARGETS_HELP = f"{HOST} (default), ssh://BOARD, {LOCAL}, {', '.join(GUESTS)}"


def open_target(address: str = HOST) -> "Target":
    """The target that `--target` names. Use it in a `with`, so that its processes end with it."""
    if address == HOST:
        from cheriscope.targets.host import Host

        return Host()
    if address in (LOCAL, *GUESTS) or address.startswith("ssh://"):
        from cheriscope.targets.board.target import Board

        return Board(address, GUESTS.get(address))
    if address == BUNDLE:
        raise InputError(f"only `profile` makes a {BUNDLE}; this needs ssh://BOARD or {LOCAL}")
    raise InputError(
        f"unknown target {address!r}; choose from {HOST}, ssh://[USER@]BOARD, {LOCAL},"
        f" {', '.join(GUESTS)}, {BUNDLE}"
    )
