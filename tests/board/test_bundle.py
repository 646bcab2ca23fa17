"""A profile that is carried to the board and back by hand."""

import json
import shutil
import subprocess

import pytest

from support.commands import cheriscope
from support.profiles import script, stacks

pytestmark = pytest.mark.slow

IN_ALLOCATOR = ("_start", "main", "mp_execute_bytecode", "gc_alloc")


def pack(board, tmp_path, *arguments, sdk=True):
    """The bundle, on the board, with no file's mode kept."""
    flags = ("--target", "bundle", "--out", tmp_path / "packed")
    result = cheriscope("profile", *arguments, *flags, env=board.environment(sdk))
    assert result.stdout == f"{tmp_path / 'packed'}\n"
    return shutil.copytree(tmp_path / "packed", board.work, copy_function=shutil.copyfile)


def run_on_board(board, status=0):
    command = ["/bin/sh", board.work / "run.sh"]
    done = subprocess.run(command, env={"PATH": board.path}, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr


@pytest.mark.parametrize("sdk", [True, pytest.param(False, marks=pytest.mark.full)])
def test_report_makes_a_profile_of_what_comes_back(board, tmp_path, sdk):
    pack(board, tmp_path, "pystone", "--size", "small", "--modes", "hybrid,c18n", sdk=sdk)
    assert "holds no results yet" in cheriscope("report", tmp_path / "packed", status=2).stderr
    assert "cheriscope report" in run_on_board(board)
    back = shutil.move(board.work, tmp_path / "back")
    nothing_built = {"CHERISCOPE_CACHE": str(tmp_path / "empty")}
    summary = json.loads(cheriscope("report", "--json", back, env=nothing_built).stdout)
    assert summary["label"] == "measured on Stand-in for Morello"
    assert summary["modes"][1]["counts"]["L2D_CACHE_REFILL"] == 16 * 1_500_000
    assert summary["warnings"] == []
    assert "allocator" in summary
    for mode, samples in (("hybrid", 100), ("c18n", 400)):
        assert stacks(back / "profile", mode)[IN_ALLOCATOR] == samples
    assert "P no 5 ld-elf.so.1" in board.calls("start")


def test_a_bundle_says_what_is_wrong_and_goes_on_where_it_stopped(board, tmp_path):
    fault = tmp_path / "fault"
    source = f"assert open({str(fault)!r}).read() == 'mended'\n"
    pack(board, tmp_path, script(tmp_path, source), "--modes", "purecap", "--no-counters")
    board.set(hwpmc="")
    assert "kldload hwpmc" in run_on_board(board, status=1)
    assert "lacks hwpmc" in cheriscope("report", board.work, status=1).stderr

    board.set(hwpmc="loaded")
    fault.write_text("present")
    assert "that failed" in run_on_board(board, status=1)
    assert "AssertionError" in cheriscope("report", board.work, status=1).stderr

    fault.write_text("mended")
    assert "Running tunables" not in run_on_board(board)
    cheriscope("report", board.work)
    assert stacks(board.work / "profile", "purecap")[IN_ALLOCATOR] == 400

    again = ("--modes", "purecap", "--no-counters", "--target", "bundle", "--out", board.work)
    cheriscope("profile", tmp_path / "script.py", *again, env=board.environment())
    assert "holds no results yet" in cheriscope("report", board.work, status=2).stderr


@pytest.mark.full
def test_revocation_that_stayed_on_is_found_when_the_bundle_returns(board, tmp_path):
    pack(board, tmp_path, script(tmp_path, "print(1)\n"), "--modes", "purecap", "--no-counters")
    board.set(stubborn_revoker="yes")
    run_on_board(board)
    assert "it is on in the running program" in cheriscope("report", board.work, status=1).stderr
