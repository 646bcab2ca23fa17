"""What `report` does with a bundle that has come back from a board."""

from pathlib import Path

from cheriscope.cli.commands.profile import show
from cheriscope.measuring.bundle import PROFILE_FOLDER, unpack


def report(folder: Path, as_json: bool) -> None:
    show(unpack(folder), folder / PROFILE_FOLDER, as_json)
