"""Builds the port for other systems, with zig's clang, headers and C libraries."""

import shlex
import subprocess
from importlib.metadata import version
from pathlib import Path

import ziglang

from cheriscope.building.compilers import Compiler
from cheriscope.model.configuration import Configuration
from cheriscope.model.modes import DEFAULT_STAGE, MODES
from cheriscope.programs.micropython.program import MicroPython

HYBRID = Configuration(MODES["hybrid"], DEFAULT_STAGE)
ZIG = Path(ziglang.__file__).with_name("zig")


def zig_cc(target):
    """A script. `zig cc -E` would read this machine's headers when it is given several files."""
    command = [str(ZIG), "cc", "-target", target]
    asking = [*command, "-E", "-v", "-xc", "/dev/null"]
    said = subprocess.run(asking, capture_output=True, text=True, check=True).stderr.splitlines()
    own = (line.strip() for line in said if line.startswith(" ") and line.count(" ") == 1)
    headers = shlex.join(f"-isystem{Path(each).resolve()}" for each in own if "ziglang" in each)
    return (
        f'case " $* " in *" -E "*) set -- -nostdlibinc {headers} "$@" ;; esac\n'
        f'exec {shlex.join(command)} "$@"'
        " -Wno-unterminated-string-initialization\n"  # Upstream predates this warning.
    )


def cross_build(target, *make_variables, wanted=HYBRID):
    command, identity = ("/bin/sh", "-c", zig_cc(target), "cc"), f"{target} {version('ziglang')}"
    probed = "macos" not in target  # Mach-O cannot link the probe's weak references to CheriBSD.
    compiler = Compiler(command, "zig cc", identity, (), (), make_variables, for_board=probed)
    return MicroPython().build(wanted, compiler).path
