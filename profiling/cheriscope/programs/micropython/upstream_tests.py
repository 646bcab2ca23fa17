"""Upstream's test suite: which of its tests apply, and what each should print."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cheriscope import resources
from cheriscope.building.cache import cache_key, cached
from cheriscope.building.logged import job_count
from cheriscope.messages import step
from cheriscope.programs.micropython.source import pristine_source

_TESTING = resources.PORT / "testing"
_FOLDERS = (
    "basics",
    "cmdline",
    "extmod",
    "float",
    "import",
    "io",
    "micropython",
    "misc",
    "ports/unix",
    "stress",
    "thread",
    "unicode",
)
# The other network tests need a second process, or a host on the internet.
_LOOPBACK = ("net_hosted/accept_*.py", "net_hosted/asyncio_*.py")
# It races a deadline, and upstream's own CI leaves it out.
_UNRELIABLE = "thread/stress_schedule.py"


def pointer_size_tests() -> dict[str, dict[str, str]]:
    """The tests that assume a pointer's size, with the reason for each.

    Those under "wide" fail with any 16-byte pointer, and those under "capabilities" only where
    tags are enforced. Those under "half_the_blocks" can run out of memory at `block` and `frame`.
    """
    return tomllib.loads((_TESTING / "pointer-size.toml").read_text())


def script_names() -> list[str]:
    """The tests that need one process, relative to the suite's folder."""
    folders = (f"{folder}/*.py" for folder in _FOLDERS)
    return [name for name in matching((*folders, *_LOOPBACK)) if name != _UNRELIABLE]


def prepared_suite() -> Path:
    """Upstream's tests folder, with `unittest` in its `lib`, and each script's expected output
    beside it. Where upstream has none, it is what CPython prints."""
    source = pristine_source()
    stand_in = (_TESTING / "unittest.py").read_text()

    def prepare(folder: Path) -> None:
        shutil.copytree(source / "tests", folder, dirs_exist_ok=True)
        (folder / "lib").mkdir()
        (folder / "lib/unittest.py").write_text(stand_in)
        with step("Running upstream's tests in CPython"), ThreadPoolExecutor(job_count()) as pool:
            list(pool.map(_record_expected_output, (folder / name for name in script_names())))

    return cached(f"tests-{cache_key(source.name, stand_in, sys.version, _FOLDERS)}", prepare)


def matching(patterns: Sequence[str]) -> list[str]:
    tests = pristine_source() / "tests"
    return sorted(str(path.relative_to(tests)) for glob in patterns for path in tests.glob(glob))


def opens_socket(script: Path) -> bool:
    text = script.read_bytes()
    return b"socket" in text or b"start_server" in text


def _record_expected_output(script: Path) -> None:
    expected = script.with_name(f"{script.name}.exp")
    # A test under unittest judges itself, one that prints its own path depends on where it is
    # run, and two that open sockets could meet on a port.
    text = script.read_bytes()
    if expected.exists() or re.search(rb"unittest|__file__|argv", text) or opens_socket(script):
        return
    done = subprocess.run(
        [sys.executable, "-BS", script],
        cwd=script.parent,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, "PYTHONIOENCODING": "utf-8"},
        check=False,
    )
    if done.returncode == 0:
        expected.write_bytes(done.stdout.replace(b"\r\n", b"\n"))
