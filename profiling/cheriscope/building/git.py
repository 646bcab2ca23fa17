"""Runs git, unaffected by the user's own settings."""

import os
import subprocess
from pathlib import Path

from cheriscope.errors import InputError
from cheriscope.system import packages

_AUTHOR = "The cheriscope authors"
_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_OPTIONAL_LOCKS": "0",  # Or `git status` would write to the user's repository.
    "LC_ALL": "C",
    **{f"GIT_{role}_NAME": _AUTHOR for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "" for role in ("AUTHOR", "COMMITTER")},
    # A fixed date, so that the same series gives the same commits everywhere.
    **{f"GIT_{role}_DATE": "2025-04-15T00:00:00Z" for role in ("AUTHOR", "COMMITTER")},
}


class GitError(InputError):
    """git failed. The message is its first complaint."""


def git(folder: Path, *arguments: str | Path, stdin: bytes = b"", outside: bool = False) -> bytes:
    """Run git in `folder`, and return its output. With `outside`, ignore any repository above."""
    packages.ensure("source")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    if outside:
        inherited["GIT_CEILING_DIRECTORIES"] = str(folder.resolve().parent)
    command = ["git", "-C", folder, "-c", "safe.directory=*", "-c", "gc.auto=0", *arguments]
    done = subprocess.run(
        command, input=stdin, env=inherited | _SETTINGS, capture_output=True, check=False
    )
    if done.returncode:
        complaint = (done.stderr or done.stdout).decode(errors="replace").strip().partition("\n")[0]
        raise GitError(complaint.removeprefix("fatal: ").removeprefix("error: "))
    return done.stdout


def git_lines(folder: Path, *arguments: str | Path) -> list[str]:
    return os.fsdecode(git(folder, *arguments)).splitlines()


def commit_of(folder: Path, revision: str = "HEAD") -> str | None:
    """The commit that a revision names. None if there is none, or git does not track the folder."""
    try:
        (commit,) = git_lines(
            folder, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"
        )
        return commit if git(folder, "ls-tree", commit) else None
    except GitError:
        return None
