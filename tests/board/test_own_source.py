"""A user's patch on a board, through the stand-ins, whose samples do not depend on the code."""

import json
import shutil
import subprocess

import pytest

from support.commands import cheriscope
from support.trees import as_patch, idling, insert


@pytest.fixture
def patch(tmp_path):
    cheriscope("checkout", tmp_path / "tree")
    insert(tmp_path / "tree", "py/objlist.c", "mp_obj_list_append", idling(5))
    return as_patch(tmp_path / "tree", tmp_path / "idle.patch")


@pytest.mark.parametrize(
    "sdk", [pytest.param(True, marks=pytest.mark.slow), pytest.param(False, marks=pytest.mark.full)]
)
def test_review_records_both_sides_there(board, tmp_path, patch, sdk):
    flags = ("--patch", patch, "--modes", "purecap", "--out", tmp_path / "run", "--json")
    found = json.loads(board.cheriscope("review", "pystone", *flags, sdk=sdk).stdout)
    assert found["label"] == "measured on Stand-in for Morello"
    assert (found["totals"][0]["before"], found["totals"][0]["after"]) == (720, 720)
    manifests = (tmp_path / f"run/raw/{side}/pystone/manifest.json" for side in ("before", "after"))
    keys = {
        json.loads(each.read_text())["details"]["modes"]["purecap"]["key"] for each in manifests
    }
    assert len(keys) == 2


@pytest.mark.full
def test_a_bundle_carries_the_patch_to_a_machine_that_never_saw_it(board, tmp_path, patch):
    flags = ("--patch", patch, "--modes", "purecap", "--no-counters", "--target", "bundle")
    cheriscope("profile", "pystone", *flags, "--out", tmp_path / "out", env=board.environment(True))
    shutil.copytree(tmp_path / "out", board.work)
    subprocess.run(["/bin/sh", board.work / "run.sh"], env={"PATH": board.path}, check=True)
    shown = cheriscope("report", board.work, env={"CHERISCOPE_CACHE": str(tmp_path / "empty")})
    assert "idle.patch" in shown.stdout
    assert idling(5) in (board.work / "profile/raw/source.diff").read_text()
