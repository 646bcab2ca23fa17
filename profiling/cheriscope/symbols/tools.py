"""Demangling and source lines, from the programs that come with every compiler.

Each is started once for all its names or addresses, and is optional.
"""

import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cheriscope.errors import InputError
from cheriscope.system import packages

_MANGLED = re.compile(r"(_[ZR][A-Za-z0-9_$.]+)(@.*)?")
_TIMEOUT_SECONDS = 600


class SourceFrame(NamedTuple):
    function: str
    """The function's name, or empty where the debugging information has none."""
    path: str
    line: int
    """0 where it is not known."""

    @property
    def location(self) -> str:
        """The file and line, such as gc.c:712, or empty."""
        return f"{self.path.rpartition('/')[2]}:{self.line}" if self.line else ""


def _find_tool(llvm_name: str, other_name: str) -> str | None:
    """Find a tool on PATH, preferring LLVM's under any suffix, as it reads every architecture."""
    folders = [Path(folder) for folder in os.get_exec_path()]
    suffixed = sorted({path.name for folder in folders for path in folder.glob(f"{llvm_name}-*")})
    names = [f"{llvm_name}-morello", llvm_name, *reversed(suffixed), other_name]
    return next(filter(None, map(packages.which, names)), None)


def _filter_lines(command: list[str], lines: Iterable[str]) -> list[str] | None:
    try:
        result = subprocess.run(
            command,
            input="".join(f"{line}\n" for line in lines),
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=_TIMEOUT_SECONDS,
            check=True,
            env=os.environ | {"DEBUGINFOD_URLS": ""},
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return result.stdout.split("\n")[:-1]


def demangle(names: Iterable[str]) -> dict[str, str] | None:
    """Readable forms of the C++ and Rust names among these; None if no demangler works."""
    mangled = [match for name in set(names) if (match := _MANGLED.fullmatch(name))]
    if not mangled:
        return {}
    tool = _find_tool("llvm-cxxfilt", "c++filt")
    readable = _filter_lines([tool], (match[1] for match in mangled)) if tool else None
    if readable is None or len(readable) != len(mangled):
        return None
    return {m[0]: name + (m[2] or "") for m, name in zip(mangled, readable, strict=True)}


def _source_frame(function: str, place: str) -> SourceFrame:
    file, _, line = place.partition(" (discriminator")[0].rpartition(":")
    number = int(line) if line.isdigit() and not file.endswith("??") else 0
    return SourceFrame("" if function == "??" else function, file, number)


def source_frames(path: Path, addresses: Iterable[int]) -> dict[int, list[SourceFrame]]:
    """For each address, its function and then those inlined there, outermost first."""
    tool = _find_tool("llvm-addr2line", "addr2line")
    if tool is None:
        raise InputError("source lines need llvm-addr2line or addr2line on PATH")
    command = [tool, "-a", "-f", "-i", "-e", str(path.absolute())]
    lines = iter(_filter_lines(command, (f"{address:#x}" for address in addresses)) or ())
    found: dict[int, list[SourceFrame]] = {}
    frames: list[SourceFrame] = []
    for line in lines:
        if re.fullmatch(r"0x[0-9a-f]+", line):
            frames = found[int(line, 16)] = []
        else:
            frames.insert(0, _source_frame(line, next(lines, "")))
    return found
