import json
import subprocess
import sys

import pytest

from cheriscope.errors import InputError
from cheriscope.runs import folder as run_folder
from support.commands import CHECKOUT
from support.run_folders import Notes, store


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != "manifest.json")
    return {str(path.relative_to(folder)): path.read_text() for path in paths}


OLD = {"a.svg": "old", "b.svg": "old", "raw/x": "old"}
NEW = {"a.svg": "new", "c.svg": "new", "raw/y": "new"}


def test_a_new_run_replaces_the_old_one_and_keeps_the_users_files(tmp_path):
    store(tmp_path, OLD)
    (tmp_path / "notes.txt").write_text("mine")
    store(tmp_path, NEW)
    assert contents(tmp_path) == {**NEW, "notes.txt": "mine"}


KILLED_AT_STEP = """
import os, pathlib, sys
from support.run_folders import store
left = int(sys.argv[2])
def count(event, arguments):
    global left
    if event in ("os.rename", "os.remove", "os.rmdir"):
        left -= 1
        if left < 0:
            os._exit(9)
sys.addaudithook(count)
store(pathlib.Path(sys.argv[1]), {"a.svg": "new", "c.svg": "new", "raw/y": "new"})
"""


def test_a_kill_at_any_step_leaves_one_whole_run(tmp_path):
    seen = []
    for step in range(100):
        folder = tmp_path / str(step)
        store(folder, OLD)
        command = [sys.executable, "-c", KILLED_AT_STEP, folder, str(step)]
        status = subprocess.call(command, cwd=CHECKOUT / "tests")
        seen.append(run_folder.read_manifest(folder, Notes).details.files)
        assert {k: v for k, v in contents(folder).items() if k[0] != "."} == seen[-1]
        if status == 0:
            break
    assert seen[0] == OLD
    assert seen[-5:] == [NEW] * 5


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json"])
def test_a_folder_that_is_not_ours_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="run folder"):
        store(tmp_path, NEW)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]


def test_a_profile_does_not_replace_a_bench_run(tmp_path):
    store(tmp_path, OLD, kind="bench")
    with pytest.raises(InputError, match="holds a bench run"):
        store(tmp_path, NEW)


def test_two_runs_cannot_share_a_folder(tmp_path):
    with run_folder.claimed(tmp_path, "profile"), pytest.raises(InputError, match="another"):
        store(tmp_path, NEW)


def test_a_manifest_cannot_have_files_outside_its_folder_removed(tmp_path):
    (tmp_path / "precious").write_text("mine")
    store(tmp_path / "run", OLD)
    path = tmp_path / "run" / "manifest.json"
    path.write_text(
        json.dumps({**json.loads(path.read_text()), "files": [*OLD, "raw", "../precious", ".."]})
    )
    store(tmp_path / "run", NEW)
    assert (tmp_path / "precious").read_text() == "mine"


def test_a_later_format_is_refused_by_its_version(tmp_path):
    store(tmp_path, OLD)
    path = tmp_path / "manifest.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "format_version": 2}))
    with pytest.raises(InputError, match="format version 2"):
        run_folder.read_manifest(tmp_path, Notes)
