"""Another Python interpreter behind the Program protocol, to be measured beside ours."""

import hashlib
import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from cheriscope.building.cache import cache_key
from cheriscope.building.compilers import Compiler
from cheriscope.building.program import Build, Instrument, Job
from cheriscope.errors import InputError
from cheriscope.model.configuration import Configuration
from cheriscope.model.modes import OTHER_STAGE, Mode
from cheriscope.model.workload import Workload
from cheriscope.programs.micropython.program import MicroPython
from cheriscope.resources import BENCHMARKS

_LAUNCHER = BENCHMARKS / "other_interpreter.py"
_MARKER = "statvfs*"  # As the launcher makes its marks.
_DESCRIBE = (
    "import sys; own = sys.implementation; print(getattr(sys, 'executable', ''));"
    " print(own.name, '.'.join(str(own.version[n]) for n in range(3)))"
)
_SECONDS_TO_START = 30


def configuration_of(command: str) -> Configuration:
    """For a command on the PATH, or the path of one. It is named after its file."""
    found = shutil.which(Path(command).expanduser())
    if found is None:
        raise InputError(f"--beside {command}: no such program")
    # A script that chooses among versions, such as pyenv's, would be measured in their place.
    itself, title = _described(Path(found))
    mode = Mode(re.sub(r"[^\w.-]", "_", Path(command).name), title, 8, None, None)
    path, is_micropython = Path(itself or found).absolute(), title.split()[0] == "micropython"
    return Configuration(mode, OTHER_STAGE, executable=path, is_micropython=is_micropython)


def _described(executable: Path) -> list[str]:
    """Its own path if it knows that, and its name and version."""
    try:
        answer = subprocess.run(
            [executable, "-c", _DESCRIBE],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SECONDS_TO_START,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        answer = ""
    if not re.fullmatch(r".*\n\w+ \d+\.\d+\.\d+\n", answer):
        raise InputError(
            f"--beside {executable}: does not answer `-c` as a Python interpreter does"
        )
    return answer.splitlines()


class OtherInterpreter(MicroPython):
    """It reads workloads' answers as ours does, and is only ever timed and counted."""

    name = "python"
    instruments: Mapping[str, Instrument] = {}
    tunables_probe: Workload | None = None

    def build(self, configuration: Configuration, compiler: Compiler) -> Build:
        path = configuration.executable
        assert path is not None
        key = cache_key(hashlib.sha256(path.read_bytes()).hexdigest(), _LAUNCHER.read_bytes())
        return Build(self, configuration, path, key, f"{configuration.mode.summary}, as it is", ())

    def command(self, build: Build, workload: Workload, heap_bytes: int | None) -> Job:
        own = super().command(build, workload, None)
        return Job(
            build,
            workload,
            (str(_LAUNCHER), *own.arguments),
            own.arguments_in_place and (str(_LAUNCHER), *own.arguments_in_place),
            environment={"PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1"},
            marker=_MARKER,
        )
