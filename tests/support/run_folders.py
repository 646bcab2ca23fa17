"""Stores a run that consists of given files, as a profile's run is stored."""

from dataclasses import dataclass
from typing import ClassVar

from cheriscope.files import write_tree
from cheriscope.model.manifest import Manifest
from cheriscope.model.platform import HOST_PLATFORM
from cheriscope.runs.folder import replacing
from cheriscope.runs.manifest import update_manifest, write_manifest


@dataclass(frozen=True)
class Notes:
    KIND: ClassVar[str] = "profile"

    files: dict[str, str]


def store(folder, files, kind="profile"):
    with replacing(folder, kind) as draft:
        write_tree(draft, {name: text.encode() for name, text in files.items()})
        write_manifest(draft, Manifest("host", HOST_PLATFORM, Notes(files)))
        update_manifest(draft, kind=kind)
