"""A C program goes to a board as the interpreter does, with either compiler or in a bundle."""

import json
import subprocess

import pytest

from support.commands import cheriscope
from support.profiles import stacks

pytestmark = pytest.mark.slow

SOURCE = '#include <stdio.h>\nint main(int n, char **words) { printf("%d %s", n, words[n - 1]); }\n'


@pytest.fixture
def project(tmp_path):
    (tmp_path / "greet.c").write_text(SOURCE)
    (tmp_path / "make.sh").write_text('#!/bin/sh\n"$CC" -O2 greet.c -o greet\n')
    (tmp_path / "make.sh").chmod(0o755)
    (tmp_path / "greet.toml").write_text('build = "./make.sh"\nexecutable = "greet"\n')
    return tmp_path


def check_run(folder):
    summary = json.loads((folder / "summary.json").read_text())
    assert [mode["total"] for mode in summary["modes"]] == [420, 720, 720]
    assert summary["program"] == "greet"
    assert (folder / "raw/c18n/stdout").read_text() == "2 it's me"
    assert b"-mabi=purecap " in (folder / "raw/purecap/program").read_bytes()
    assert stacks(folder, "purecap").total() == 720


@pytest.mark.parametrize("sdk", [True, False], ids=["sdk", "own compiler"])
def test_a_project_is_profiled(board, project, sdk):
    words = ("--program", "greet.toml", "--", "it's me")
    board.cheriscope("profile", *words, sdk=sdk, cwd=project)
    check_run(project / "flamegraphs/greet")
    assert "P no 5 ld-elf.so.1" in board.calls("start")


def test_a_bundle_carries_the_source(board, project):
    words = ("greet.c", "--target", "bundle", "--out", "bundle", "--", "it's me")
    cheriscope("profile", *words, env={"CHERI_SDK": ""}, cwd=project)
    subprocess.run(["sh", "run.sh"], cwd=project / "bundle", env={"PATH": board.path}, check=True)
    cheriscope("report", project / "bundle")
    check_run(project / "bundle/profile")
