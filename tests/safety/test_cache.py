"""The cache mends itself, and the machine's lock is fair."""

import os
import shutil
import subprocess
import sys

import pytest

from cheriscope.building.cache import cache_root
from support.commands import cheriscope
from support.interpreters import interpreter

MAKE_ENTRY = """
from cheriscope.building.cache import cached
def produce(folder):
    print("made")
    (folder / "deep").mkdir()
    for name in ("program", "deep/header"):
        (folder / name).write_text("whole")
        (folder / name).chmod(0o755)
cached("entry", produce)
"""
TAKE_A_TURN = """
import sys
from cheriscope.building.machine_lock import machine
with machine("host", shared=sys.argv[1] == "build"):
    print("in", file=sys.stderr, flush=True)
    sys.stdin.read()
"""


def overwrite_unseen(path):
    before = path.stat()
    path.write_text("whale")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("name", ["program", "deep/header"])
@pytest.mark.parametrize(
    "damage", [os.unlink, overwrite_unseen, lambda p: os.truncate(p, 0), lambda p: p.chmod(0o644)]
)
def test_a_damaged_entry_is_made_again(tmp_path, name, damage):
    def use():
        settings = os.environ | {"CHERISCOPE_CACHE": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", MAKE_ENTRY], env=settings)

    assert use() == b"made\n"
    damage(tmp_path / "entry" / name)
    assert (use(), use()) == (b"made\n", b"")
    assert (tmp_path / "entry" / name).read_text() == "whole"


@pytest.mark.slow
def test_a_truncated_interpreter_is_built_again(tmp_path):
    entry = interpreter("hybrid").parent
    for shared in cache_root().iterdir():
        if shared.is_dir() and shared.name.startswith(("source", "patched", "mpy-cross", "ccache")):
            (tmp_path / shared.name).symlink_to(shared)
    os.truncate(shutil.copytree(entry, tmp_path / entry.name) / "micropython", 1000)
    settings = {"CHERISCOPE_CACHE": str(tmp_path)}
    result = cheriscope("run", "--mode=hybrid", "--", "-c", "print(6 * 7)", env=settings)
    assert (result.stdout, "is damaged" in result.stderr) == ("42\n", True)


def test_a_later_build_cannot_pass_a_timed_run_that_is_waiting(tmp_path):
    def start(work):
        settings = os.environ | {"CHERISCOPE_CACHE": str(tmp_path)}
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = subprocess.Popen([sys.executable, "-c", TAKE_A_TURN, work], env=settings, **pipes)
        return process, process.stderr.readline().split()[0]

    turns = [start(work) for work in ("build", "build", "timing", "build")]
    try:
        assert [first_word for _, first_word in turns] == ["in", "in", "Waiting", "Waiting"]
    finally:
        for process, _ in turns:
            process.stdin.close()
    assert [process.stderr.read() for process, _ in turns] == ["", "", "in\n", "in\n"]
    assert [process.wait() for process, _ in turns] == [0] * 4
