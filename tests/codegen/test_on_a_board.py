"""Findings and `--patch-codegen` through a real ssh server, on a stand-in board."""

import hashlib
import json
import shlex

import pytest

from support.codegen import scan
from support.commands import cheriscope
from support.listing_two import interpreter_source
from support.morello_assembler import assemble, function
from support.profiles import script
from support.stand_ins import StandInBoard, make_shared_files, openssh_server

pytestmark = pytest.mark.slow

# The stand-in sampler gives 400 of its 720 samples to gc_alloc's third instruction.
FUNCTIONS = {
    "_start": "nop; nop; nop",
    "main": "nop; nop; nop",
    "gc_alloc": "mov x1, #1; mov x0, xzr; add c0, c0, #14",
}


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """Its compiler's purecap output holds Listing 2. It notes the digest of what it is to run."""
    shared = make_shared_files(tmp_path_factory.mktemp("files"))
    others = "".join(function(name, f"{body}; ret c30") for name, body in FUNCTIONS.items())
    assemble(shared / "purecap", interpreter_source() + others)
    with openssh_server(tmp_path_factory.mktemp("sshd")) as server:
        board = StandInBoard(tmp_path_factory.mktemp("board"), shared, server)
        board.set(compiler_build=f"listing-{digest(shared / 'purecap')}")
        real = (board.folder / "bin/env").rename(board.folder / "bin/real-env")
        calls, real = (shlex.quote(str(path)) for path in (board.folder / "calls", real))
        noting = f'case $word in */micropython) echo ran $(sha256sum <"$word") >>{calls} ;; esac'
        (board.folder / "bin/env").write_text(
            f'#!/bin/sh\nfor word; do {noting}; done\nexec {real} "$@"\n'
        )
        (board.folder / "bin/env").chmod(0o755)
        yield board


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def interpreters_run(board, command, *arguments, **options):
    """The digests of the files that the board ran for a command, and the command's result."""
    earlier = len(board.calls("ran"))
    result = board.cheriscope(command, "--modes", "purecap", *arguments, **options)
    return {call.split()[0] for call in board.calls("ran")[earlier:]}, result


@pytest.fixture(scope="module")
def plain(board, tmp_path_factory):
    """An unpatched profile: its folder, its summary, and the digest of a patch made by hand."""
    folder = tmp_path_factory.mktemp("plain")
    flags = (script(folder, "print(1)\n"), "--no-counters", "--json", "--out", folder / "run")
    _, result = interpreters_run(board, "profile", *flags)
    scan(folder / "run/raw/purecap/micropython", "--patch", "-o", folder / "patched")
    return folder / "run", json.loads(result.stdout), digest(folder / "patched")


def test_a_profile_includes_the_findings_and_annotate_marks_them(plain):
    folder, summary, _ = plain
    found = summary["codegen"]["purecap"]
    assert (found["patched"], found["totals"]["sites"]) == (False, 26)
    dearest = found["sites"][0]
    assert (dearest["function"], dearest["cost"], dearest["saving"]) == ("gc_alloc", 400, 200)
    assert "patching saves an estimated 27.78%" in (folder / "index.html").read_text()
    lines = cheriscope("annotate", "gc_alloc", folder, "--all").stdout.splitlines()
    assert [line.split()[-1] for line in lines if "add c0, c0, #14" in line] == ["constant"]


def test_profile_measures_the_patched_file(board, plain, tmp_path):
    flags = (script(tmp_path, "print(1)\n"), "--no-counters", "--json", "--out", tmp_path / "run")
    ran, result = interpreters_run(board, "profile", *flags, "--patch-codegen")
    assert ran == {plain[2]} == {digest(tmp_path / "run/raw/purecap/micropython")}
    found = json.loads(result.stdout)["codegen"]["purecap"]
    assert (found["patched"], found["totals"]["sites"]) == (True, 0)


def test_bench_measures_the_patched_file_and_never_mixes_it_with_another(board, plain, tmp_path):
    flags = (script(tmp_path, "print(1)\n"), "--runs", 1, "--measure", "time", "--no-charts")
    flags += ("--out", tmp_path / "run")
    ran, result = interpreters_run(board, "bench", *flags, "--patch-codegen")
    assert ran == {plain[2]}
    assert "was patched by --patch-codegen" in " ".join(result.stdout.split())
    assert "cannot be mixed" in interpreters_run(board, "bench", *flags, status=2)[1].stderr


def test_the_ports_tests_run_on_the_patched_file(board, plain):
    flags = ("--tests", "basics/list1.py", "--patch-codegen", "--json")
    ran, result = interpreters_run(board, "doctor", *flags)
    assert plain[2] in ran
    assert json.loads(result.stdout)["tests"]["purecap"]["passed"] == ["basics/list1.py"]
