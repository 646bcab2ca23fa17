"""Writes and parses manifest.json. Fields that this version does not know are left as they are."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec

from cheriscope.errors import InputError
from cheriscope.files import write_atomically
from cheriscope.model.manifest import Manifest, Plan, PlanT
from cheriscope.model.platform import HOST_PLATFORM, board_platform
from cheriscope.model.profile_run import ProfilePlan
from cheriscope.model.source import Source
from cheriscope.runs.layout import MANIFEST

FORMAT = "cheriscope run folder"
FORMAT_VERSION = 1


class Header(msgspec.Struct):
    """The fields that every kind of run has, and that can be read even if its plan is damaged."""

    kind: str
    label: str
    created: str
    cheriscope: str
    files: list[str]
    """The folder's entries that belong to this run, and so go when it is replaced."""
    source: Source | None = None


def write_manifest(folder: Path, manifest: Manifest[Plan]) -> None:
    plan, fields = manifest.details, asdict(manifest)
    if isinstance(plan, ProfilePlan) and plan.stock is None:
        del fields["details"]["stock"]
    if manifest.project is None:
        del fields["project"]
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "kind": plan.KIND}
    _write(folder, {**header, "label": manifest.label, **fields, "files": []})


def update_manifest(folder: Path, **fields: object) -> None:
    _write(folder, _parse(folder) | fields)


def parse_header(folder: Path, kind: str | None = None) -> Header:
    """The manifest's header. The run must be of `kind`, if that is given."""
    header: Header = _converted(folder, _parse(folder), Header)
    if kind not in (None, header.kind):
        raise InputError(f"{folder}: holds a {header.kind} run, not a {kind} run")
    return header


def parse_manifest(folder: Path, plan: type[PlanT]) -> Manifest[PlanT]:
    label = parse_header(folder, plan.KIND).label
    # The first release stored no platform, and knew only these two.
    platform = HOST_PLATFORM if label == HOST_PLATFORM.label else board_platform(label)
    document = {"platform": asdict(platform), **_parse(folder)}
    manifest: Manifest[PlanT] = _converted(folder, document, Manifest[plan])  # type: ignore[valid-type]
    return manifest


def _converted(folder: Path, document: dict[str, Any], shape: Any) -> Any:
    try:
        return msgspec.convert(document, shape)
    except (msgspec.ValidationError, InputError) as error:
        raise InputError(f"{folder / MANIFEST}: is damaged: {error}") from error


def _write(folder: Path, document: dict[str, Any]) -> None:
    write_atomically(folder / MANIFEST, json.dumps(document, indent=2) + "\n")


def _parse(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        # msgspec's own parser would refuse the escapes in a name that is not UTF-8.
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{folder}: not a run folder: {MANIFEST}: {error.strerror}") from error
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not JSON: {error.msg}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not JSON") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path}: not the manifest of a cheriscope run folder")
    if document.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{path}: has format version {document.get('format_version')!r}, and this cheriscope"
            f" reads version {FORMAT_VERSION}; upgrade it"
        )
    return document
