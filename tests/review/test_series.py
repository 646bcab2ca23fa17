"""`checkout` and `export`, and merging the series into a tree that lacks it."""

import json

import pytest

from support.commands import CHECKOUT, cheriscope
from support.profiles import script
from support.trees import git, insert

pytestmark = pytest.mark.slow
PATCHES = sorted((CHECKOUT / "patches").iterdir())


def contents(files):
    return {file.name: file.read_bytes() for file in files}


def release(tree):
    git(tree, "checkout", "--quiet", "-b", "fork", "v1.25.0")
    return tree


def test_writing_a_checkout_back_gives_the_series_byte_for_byte(checkout, tmp_path):
    assert int(git(checkout, "rev-list", "--count", "v1.25.0..")) == len(PATCHES)
    cheriscope("export", checkout, "--out", tmp_path / "out")
    assert contents((tmp_path / "out").iterdir()) == contents(PATCHES)


def test_git_am_takes_the_series_as_it_is(tree):
    git(release(tree), "am", *PATCHES)
    assert git(tree, "diff", "cheri") == ""


def test_a_new_commit_becomes_the_next_patch(tree, tmp_path):
    insert(tree, "py/objlist.c", "mp_obj_list_append", "// A remark.")
    git(tree, "commit", "-am", "py/objlist: Add a remark.")
    cheriscope("export", tree, "--out", tmp_path / "out")
    *old, new = sorted((tmp_path / "out").iterdir())
    assert contents(old) == contents(PATCHES)
    assert new.name == f"{int(PATCHES[-1].name[:4]) + 1:04}-py-objlist-Add-a-remark.patch"
    assert "\n+    // A remark.\n" in new.read_text()


def test_neither_command_writes_into_a_folder_that_has_files(checkout, tmp_path):
    (tmp_path / "mine").write_text("mine")
    assert "not an empty folder" in cheriscope("checkout", tmp_path, status=2).stderr
    assert (
        "not an empty folder" in cheriscope("export", checkout, "--out", tmp_path, status=2).stderr
    )
    assert [each.name for each in tmp_path.iterdir()] == ["mine"]


def test_a_fork_without_the_series_gets_it_in_a_copy(tree, tmp_path):
    insert(release(tree), "py/modmath.c", "mp_math_frexp", "// The fork's own.")
    flags = ("--modes", "hybrid", "--json", "--out", tmp_path / "run")
    found = cheriscope("review", script(tmp_path, "print(1)"), "--source", tree, *flags)
    assert json.loads(found.stdout)["same_machine_code"] == ["hybrid"]
    diff = (tmp_path / "run/raw/source.diff").read_text().splitlines()
    assert [line for line in diff[2:] if line[0] in "+-"] == ["+    // The fork's own."]
    assert git(tree, "status", "--porcelain") == " M py/modmath.c\n"


def test_a_correctness_patch_that_does_not_merge_is_named_with_its_file(tree, tmp_path):
    (release(tree) / "py/lexer.c").write_text("// Written again from nothing.\n")
    error = cheriscope("build", "--source", tree, status=1).stderr
    assert "patch 0030-" in error and "py/lexer.c" in error and "cherry-pick --continue" in error
    stopped = cheriscope("checkout", tmp_path / "new", "--onto", tree, status=1).stderr
    assert "resolve the conflict in py/lexer.c" in stopped
    assert "UU py/lexer.c" in git(tmp_path / "new", "status", "--porcelain")
