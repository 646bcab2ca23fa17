"""Upstream's tests on a board. It has no Python for their runner, so they are judged here."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from cheriscope.building.cache import cache_root, files_under
from cheriscope.building.program import Build, Job
from cheriscope.errors import InputError
from cheriscope.messages import step
from cheriscope.model.workload import Workload
from cheriscope.programs.micropython import upstream_tests
from cheriscope.runs.board_files import text_of
from cheriscope.targets.board.script import Script
from cheriscope.targets.board.target import Board

_LIST, _OUT = "tests.txt", "tests"
_SECONDS_EACH = 120
_LEFT_OUT = (
    # Upstream's runner gives these a terminal or flags, or matches their output by pattern.
    "cmdline/*",
    "basics/builtin_help.py",
    "basics/bytes_compare3.py",
    "micropython/meminfo.py",
    "thread/thread_exc2.py",
    # It skips these itself: Morello has no native emitter, and the port has no global lock.
    "*/native_*",
    "*/viper_*",
    "thread/mutate_*",
)
_UNITTEST_PASSED = re.compile(rb"^Ran \d+ tests\n\nOK.*\n\Z", re.MULTILINE)


@dataclass
class Verdicts:
    """The names of the tests that ended in each way."""

    outputs: Path
    """What each failed test printed is kept here."""
    passed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """The test skipped itself, for want of a feature."""
    not_run: list[str] = field(default_factory=list)
    pointer_size: list[str] = field(default_factory=list)
    """Failed, as they must where a pointer is a capability."""
    failed: list[str] = field(default_factory=list)


def select(patterns: Sequence[str]) -> list[str]:
    """The tests whose names match, or start with, any of `patterns`. None means all."""
    names = upstream_tests.script_names()
    for pattern in patterns:
        if not any(fnmatch(name, f"{pattern}*") for name in names):
            raise InputError(f"no test matches {pattern!r}; names look like basics/list1.py")
    return [name for name in names if any(fnmatch(name, f"{p}*") for p in patterns or [""])]


def run_tests(board: Board, build: Build, names: Sequence[str]) -> Verdicts:
    suite = upstream_tests.prepared_suite()
    verdicts = Verdicts(cache_root() / "logs" / f"tests-{build.mode.name}-{build.key}")
    shutil.rmtree(verdicts.outputs, ignore_errors=True)
    runnable = [name for name in names if _can_be_judged(suite, name)]
    verdicts.not_run = sorted({*names} - {*runnable})
    excused = upstream_tests.pointer_size_tests().values() if build.mode.pointer_bytes > 8 else ()
    excuses = {name for group in excused for name in group}
    with step(f"Running {len(runnable)} tests in {build.mode.name}") as show:
        # A folder at a time, so that progress shows.
        for folder in dict.fromkeys(name.rpartition("/")[0] for name in runnable):
            show(folder)
            batch = [name for name in runnable if name.rpartition("/")[0] == folder]
            fetched = _run_batch(board, build, suite, folder, batch)
            lines = text_of(fetched / "statuses.txt").splitlines()
            for name in batch:
                output = fetched / f"{name}.out"
                printed = output.read_bytes().replace(b"\r\n", b"\n")
                if f"0 {name}" in lines and printed == b"SKIP\n":
                    verdicts.skipped.append(name)
                elif f"0 {name}" in lines and _is_right(suite, name, printed):
                    verdicts.passed.append(name)
                elif name in excuses:
                    verdicts.pointer_size.append(name)
                else:
                    verdicts.failed.append(name)
                    verdicts.outputs.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(output, verdicts.outputs / f"{name.replace('/', '_')}.out")
    return verdicts


def _run_batch(board: Board, build: Build, suite: Path, folder: str, batch: list[str]) -> Path:
    needed = (file for part in (folder, "lib") for file in files_under(suite / part))
    files = {str(f.relative_to(suite)): f.read_bytes() for f in needed if f.suffix != ".exp"}
    files[_LIST] = "".join(f"{name}\n" for name in batch).encode()
    library = "../" * len(Path(folder).parts) + "lib"
    job = Job(
        build,
        Workload("tests", _LIST, files),
        (_LIST,),
        timeout=_SECONDS_EACH,
        environment={"MICROPYPATH": f".frozen:{library}"},
    )
    board.confirm(job)
    return board.fetch(Script().select(job, _OUT).call("run_tests")) / _OUT


def _can_be_judged(suite: Path, name: str) -> bool:
    if any(fnmatch(name, pattern) for pattern in _LEFT_OUT):
        return False
    return (suite / f"{name}.exp").exists() or b"unittest" in (suite / name).read_bytes()


def _is_right(suite: Path, name: str, printed: bytes) -> bool:
    expected = suite / f"{name}.exp"
    if expected.exists():
        return printed == expected.read_bytes().replace(b"\r\n", b"\n")
    return bool(_UNITTEST_PASSED.search(printed))
