"""Python's way to packages.sh, which `make` calls too."""

import functools
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from cheriscope.errors import RunError

_SCRIPT = Path(__file__).with_name("packages.sh")


@dataclass(frozen=True)
class Package:
    name: str
    group: str
    present: bool


def survey(*groups: str) -> list[Package]:
    """The packages of these groups of packages.txt."""
    listing = subprocess.check_output(["/bin/sh", _SCRIPT, "survey", *groups], text=True)
    rows = map(str.split, listing.splitlines())
    return [Package(name, group, state == "present") for name, group, state in rows]


@functools.cache
def ensure(*groups: str) -> None:
    """Install what is missing, saying so first; or list it and fail."""
    if subprocess.call(["/bin/sh", _SCRIPT, "install", *groups]) != 0:
        raise RunError("system packages are missing; `cheriscope doctor` lists them")
    _extend_path()


def which(name: str) -> str | None:
    """Like shutil.which, but what was installed from conda-forge comes first."""
    _extend_path_once()
    return shutil.which(name)


def _extend_path() -> None:
    """Builds find their tools through the PATH, so this process's own is changed."""
    path = os.fsdecode(subprocess.check_output(["/bin/sh", _SCRIPT, "path"])).removesuffix("\n")
    os.environ["PATH"] = os.pathsep.join(dict.fromkeys(path.split(os.pathsep)))


_extend_path_once = functools.cache(_extend_path)
