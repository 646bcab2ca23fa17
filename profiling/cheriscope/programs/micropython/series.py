"""The patch series as a git history: checked out, written back, or merged into another tree."""

import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from cheriscope.building.git import GitError, git, git_lines
from cheriscope.errors import InputError, RunError
from cheriscope.files import remove, write_tree
from cheriscope.programs.micropython.source import (
    copy_used,
    micropython_version,
    pristine_source,
    series_patches,
)

FIRST_OPTIMISATION = "0701"
"""Patches from this number on are optimisations, each behind a switch. The others are required."""

_TRAILER = re.compile(rb"\n*^Patch-file: *(.*?) *$\n?", re.MULTILINE)
_FILE_NAME = re.compile(r"\d{4}-[\w.-]+\.patch", re.ASCII)
_DIFF_START = b"\ndiff --git "
_BLOB_LINE = re.compile(rb"^index [0-9a-f]+\.\.[0-9a-f]+( \d+)?\n(?!GIT binary)", re.MULTILINE)
_SUBJECT_CHARACTERS = 52


def release_tag() -> str:
    return f"v{micropython_version()}"


def subject_of(patch: Path) -> str:
    found = re.search(r"^Subject: \[PATCH\] (.*(?:\n .*)*)", patch.read_text(), re.MULTILINE)
    return " ".join(found[1].split()) if found else patch.name


def check_out(folder: Path) -> dict[str, str]:
    """Make a repository of the tagged release and a commit for each patch, by the patch's name."""
    copy_used(pristine_source(), folder, tests=True)
    git(folder, "init", "--quiet", "--initial-branch=cheri")
    _commit_all(folder, f"MicroPython {micropython_version()}")
    git(folder, "tag", release_tag())
    # A trailer keeps each file's name through rebasing and amending.
    mails = {
        patch.name: patch.read_bytes().replace(
            _DIFF_START, b"\nPatch-file: %s\n%s" % (patch.name.encode(), _DIFF_START), 1
        )
        for patch in series_patches()
    }
    with tempfile.TemporaryDirectory(prefix="cheriscope-") as scratch:
        write_tree(Path(scratch), mails)
        git(folder, "am", "--keep-cr", "--whitespace=nowarn", *(Path(scratch, n) for n in mails))
    commits = git_lines(folder, "rev-list", "--reverse", f"{release_tag()}..")
    return dict(zip(mails, commits, strict=True))


def start_from(folder: Path, tree: Path) -> None:
    """Move a new checkout's branch to a commit of another tree, on top of the release."""
    git(folder, "reset", "--quiet", "--hard", release_tag())
    for path in folder.iterdir():
        if path.name != ".git":
            remove(path)
    copy_used(tree, folder, tests=True)
    _commit_all(folder, "The tree that the series is merged into")


def check_out_onto(folder: Path, tree: Path) -> list[str]:
    """Check out `tree`, and pick the required patches onto it. Returns the files in conflict."""
    commits = check_out(folder)
    git(folder, "branch", "series")
    start_from(folder, tree)
    return _pick(folder, [commit for name, commit in commits.items() if name < FIRST_OPTIMISATION])


def merge_into(tree: Path, shown_as: Path, present: Sequence[str]) -> list[Path]:
    """Merge each patch whose subject is not `present` into a copy. Returns those left out.

    The files of an optimisation that do merge are kept, since later patches build on them.
    """
    left_out = []
    with tempfile.TemporaryDirectory(prefix="cheriscope-") as scratch:
        folder = Path(scratch)
        commits = check_out(folder)
        start_from(folder, tree)
        for patch in (each for each in series_patches() if subject_of(each) not in present):
            conflicts = _pick(folder, [commits[patch.name]])
            if conflicts and patch.name < FIRST_OPTIMISATION:
                raise RunError(
                    f"{shown_as}: patch {patch.name} does not merge into {', '.join(conflicts)};"
                    f" run `cheriscope checkout NEW --onto {shown_as}`, resolve each conflict in"
                    " NEW with `git add` and `git cherry-pick --continue`, and use --source NEW"
                )
            if conflicts:
                left_out.append(patch)
                git(folder, "reset", "--quiet", "HEAD", "--", *conflicts)
                git(folder, "checkout", "--quiet", "--", ".")
                git(folder, "clean", "--quiet", "--force")
                _commit_all(folder, f"What merges of {patch.name}")
        shutil.rmtree(tree)
        copy_used(folder, tree)
    return left_out


def patches_of(folder: Path) -> Mapping[str, bytes]:
    """The commits after the release's tag, as patch files by name."""
    try:
        rows = git_lines(folder, "log", "--reverse", "--format=%H %f %P", f"{release_tag()}..")
    except GitError as error:
        raise InputError(f"{folder}: not a checkout with the tag {release_tag()}") from error
    patches: dict[str, bytes] = {}
    previous = "0000"
    for commit, words, *parents in (row.split() for row in rows):
        form = "--format=From: %an <%ae>%nSubject: [PATCH] %s%n%n%b"
        shown = git(folder, "show", form, "--binary", "--no-renames", "--no-ext-diff", commit)
        message, found, diff = shown.partition(_DIFF_START)
        if len(parents) != 1 or not found:
            raise InputError(f"{folder}: commit {commit[:12]} is a merge, or changes nothing")
        named = _TRAILER.search(message)
        name = f"{int(previous[:4]) + 1:04}-{words[:_SUBJECT_CHARACTERS].rstrip('-')}.patch"
        name = named[1].decode(errors="replace") if named else name
        if not _FILE_NAME.fullmatch(name) or name[:4] <= previous[:4]:
            raise InputError(
                f"{folder}: commit {commit[:12]} would be {name}, which cannot follow {previous};"
                " give its message a line such as `Patch-file: 0916-what-it-does.patch`"
            )
        text = _TRAILER.sub(b"\n", message).rstrip(b"\n") + b"\n"
        patches[previous := name] = text + _DIFF_START + _BLOB_LINE.sub(b"", diff)
    return patches


def _commit_all(folder: Path, message: str) -> None:
    git(folder, "add", "--all", "--force")
    git(folder, "commit", "--quiet", "--allow-empty", f"--message={message}")


def _pick(folder: Path, commits: Sequence[str]) -> list[str]:
    """Cherry-pick until one conflicts. Returns the files in conflict."""
    try:
        git(folder, "cherry-pick", "--keep-redundant-commits", *commits)
    except GitError:
        if conflicts := git_lines(folder, "diff", "--name-only", "--diff-filter=U"):
            return conflicts
        raise
    return []
