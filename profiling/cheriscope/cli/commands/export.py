"""Write a checkout's commits back as the patch series.

Each commit after the release's tag becomes a file, named by the `Patch-file:` line of its message,
or else by its subject and the next number. Files of the series whose commits are gone are removed.
"""

import argparse
from pathlib import Path

from cheriscope import resources
from cheriscope.building.git import git
from cheriscope.errors import InputError
from cheriscope.files import write_tree
from cheriscope.messages import note, warn
from cheriscope.programs.micropython import series
from cheriscope.programs.micropython.source import series_patches


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="made by `cheriscope checkout`")
    text = "a new or empty folder (default: cheriscope's own patches/)"
    parser.add_argument("--out", type=Path, metavar="DIR", help=text)


def run(args: argparse.Namespace) -> int:
    out = args.out or resources.PATCHES
    is_ours = out.resolve() == resources.PATCHES
    if is_ours and resources.INSTALLED:
        raise InputError("this cheriscope is installed, not a checkout; name a folder with --out")
    if not is_ours and out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: is not an empty folder; choose another")
    patches = series.patches_of(args.folder)
    if not patches:
        raise InputError(f"{args.folder}: has no commits after {series.release_tag()}")
    if git(args.folder, "status", "--porcelain"):
        warn(f"{args.folder} has uncommitted edits, which are not written")
    old = {path.name: path.read_bytes() for path in series_patches()} if is_ours else {}
    changed = {name: text for name, text in patches.items() if old.get(name) != text}
    write_tree(out, changed)
    for name in old.keys() - patches.keys():
        (out / name).unlink()
    note(f"{out}: {len(changed)} written, {len(old.keys() - patches.keys())} removed")
    return 0
