"""Runs upstream's test suite with upstream's own runners, against one of our interpreters."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from cheriscope.building.cache import cache_root
from cheriscope.building.logged import job_count
from cheriscope.errors import RunError
from cheriscope.programs.micropython.source import pristine_source
from cheriscope.programs.micropython.upstream_tests import (
    matching,
    opens_socket,
    prepared_suite,
    script_names,
)

_TWO_PROCESSES = ("multi_net/*.py",)
# A busy machine can fail a test that watches the clock, so such a test gets more tries. The
# runner watches it for the REPL's tests.
_WATCHES_CLOCK = re.compile(rb"sleep|ticks_|time\(|timeout")
_EXTRA_TRIES = 3
# thread/stress_aes.py takes 20 of upstream's 30 seconds in `checked`, with a core to itself.
_RUNNER = """
import runpy, sys
sys.argv[0] = "run-tests.py"
runner = runpy.run_path("run-tests.py")["main"]
runner.__globals__["TEST_TIMEOUT"] = 240
runner()
"""
# The runner would otherwise have the two processes meet at the machine's public address.
# MEET_ON_LINK is for our interpreter alone: the CPython that gives the answers has no such link.
_MULTI_RUNNER = """
import os, runpy
runner = runpy.run_path("run-multitests.py")["main"]
run_test = runner.__globals__["run_test_on_instances"]
def run_locally(test, count, instances):
    is_ours = instances[0].argv[0] == os.environ["MICROPY_MICROPYTHON"]
    address = is_ours and os.environ.get("MEET_ON_LINK") or "127.0.0.1"
    runner.__globals__["get_host_ip"] = lambda: address
    return run_test(test, count, instances)
runner.__globals__["run_test_on_instances"] = run_locally
runner()
"""
# One test counts on the limit that upstream's own CI sets.
_WITH_FEW_FILES = ("/bin/sh", "-c", 'ulimit -Sn 1024; exec "$@"', "sh")
_VERDICT = re.compile(r"^(pass|skip|FAIL)  (\S+\.py)", re.MULTILINE)
_MULTI_VERDICT = re.compile(r"^(\S+\.py) on .*?\b(pass|skip|FAIL)$", re.MULTILINE | re.DOTALL)


def run_suite(
    interpreter: Path,
    failures_folder: Path,
    names: Sequence[str] | None = None,
    environment: Mapping[str, str] | None = None,
) -> dict[str, str]:
    """Each test's verdict: "pass", "skip" or "FAIL". A failed test's output is kept."""
    wanted = [*script_names(), *matching(_TWO_PROCESSES)] if names is None else names
    verdicts = _run_once(interpreter, failures_folder, wanted, environment or {})
    for _ in range(_EXTRA_TRIES):
        failed = [name for name, verdict in verdicts.items() if verdict == "FAIL"]
        timed = [
            name
            for name in failed
            if "/repl_" in name or _WATCHES_CLOCK.search((prepared_suite() / name).read_bytes())
        ]
        if timed:
            verdicts |= _run_once(interpreter, failures_folder, timed, environment or {})
    return verdicts


def _run_once(
    interpreter: Path, failures_folder: Path, wanted: Sequence[str], environment: Mapping[str, str]
) -> dict[str, str]:
    from filelock import FileLock

    paired = matching(_TWO_PROCESSES)
    suite = prepared_suite()
    # The socket tests listen on fixed ports.
    with FileLock(cache_root() / "tests.lock"), tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(suite, Path(scratch, "tests")))
        Path(scratch, "tools").symlink_to(pristine_source() / "tools")
        settings = {
            **os.environ,
            "MICROPY_CPYTHON3": sys.executable,
            "MICROPY_MICROPYTHON": str(interpreter),
            "PYTHONDONTWRITEBYTECODE": "1",
            "MICROPYPATH": f".frozen:{folder / 'lib'}",
            **environment,
        }

        def output_of(runner: list[str], scripts: list[str]) -> str:
            if not scripts:
                return ""
            command = [*_WITH_FEW_FILES, sys.executable, *runner, *scripts]
            done = subprocess.run(
                command, cwd=folder, env=settings, capture_output=True, check=False
            )
            return (done.stdout + done.stderr).decode(errors="replace")

        runner = ["-c", _RUNNER, "--keep-path", "-j1", "-r", str(failures_folder.resolve())]
        uses_port = [name for name in wanted if name not in paired and opens_socket(folder / name)]
        parallel = [name for name in wanted if name not in paired and name not in uses_port]
        # The runner's own threads would mix up each other's lines.
        shares = [parallel[first :: job_count()] for first in range(job_count())]
        shares[0] += uses_port
        with ThreadPoolExecutor(len(shares)) as pool:
            single = "".join(pool.map(partial(output_of, runner), shares))
        double = output_of(["-c", _MULTI_RUNNER], [name for name in wanted if name in paired])

    failures_folder.mkdir(parents=True, exist_ok=True)
    log = failures_folder / "runner.log"
    with log.open("a") as file:
        file.write(single + double)
    verdicts = {name: verdict for verdict, name in _VERDICT.findall(single)}
    verdicts |= dict(_MULTI_VERDICT.findall(double))
    if unreported := [name for name in wanted if name not in verdicts]:
        raise RunError(f"upstream's runner stopped before {unreported[0]}; its log is {log}")
    return verdicts
