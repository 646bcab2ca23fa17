"""The whole output of each command. test_run_folders.py has that of `report`."""

import struct

import pytest

from support.commands import cheriscope
from support.expected import assert_as_stored, without_figures
from support.listing_two import interpreter_source
from support.morello_assembler import assemble
from support.profiles import script

FILES = {
    "a.folded": b"main;parse 300\nmain;run;alloc 200\nmain;run 500\n",
    "b.folded": b"main;parse 300\nmain;run;alloc 900\nmain;run 450\n",
    "a.csv": b"benchmark,time (ms)\n" + b"".join(b"scan,%d\n" % n for n in range(98, 103)),
    "b.csv": b"benchmark,time (ms)\n" + b"".join(b"scan,%d\n" % n for n in range(198, 203)),
    "statistics": struct.pack("<7Q", 1, 5, 3, 212, 2, 40960, 1000),
}
COMMANDS = {
    "cc": "cc --help",
    "compare": "compare a.csv b.csv",
    "compare-verbose": "compare a.csv b.csv --verbose",
    "compare-csv": "compare a.csv b.csv --csv",
    "compare-markdown": "compare a.csv b.csv --markdown",
    "crossings": "crossings --statistics statistics",
    "diff": "diff a.folded b.folded",
    "diff-json": "diff a.folded b.folded --json",
    "fold": "fold b.folded",
    "list": "list",
    "list-modes": "list modes",
    "list-stages": "list stages",
}
MEASURING = ("--size=small", "--stage=scaled", "--out=run")


@pytest.fixture
def files(tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).write_bytes(content)
    return tmp_path


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_that_only_reads(files, name):
    result = cheriscope(*COMMANDS[name].split(), cwd=files)
    assert result.stderr == ""
    assert_as_stored(name, result.stdout)


def test_flame(files):
    svg = cheriscope("flame", "b.folded", cwd=files).stdout
    drawing, _, _viewer = svg.partition("<script")
    assert_as_stored("flame", drawing.rpartition("</style>")[2])


@pytest.mark.slow
def test_annotate(released):
    assert_as_stored("annotate", cheriscope("annotate", "gc_alloc", released("profile")).stdout)


def test_codegen(tmp_path):
    assemble(tmp_path / "program", interpreter_source())
    assert_as_stored("codegen", cheriscope("codegen", "program", cwd=tmp_path).stdout)


def test_doctor_on_a_board_that_cannot_be_reached():
    target = ("--target", "ssh://127.0.0.1")
    result = cheriscope("doctor", *target, env={"CHERISCOPE_SSH": "sh -c 'exit 255'"}, status=1)
    assert_as_stored("doctor", result.stdout)


@pytest.mark.slow
def test_build_and_run():
    (path,) = cheriscope("build", "--mode=hybrid").stdout.splitlines()
    assert path.endswith("/micropython")
    result = cheriscope("run", "--mode=hybrid", "--", "-c", "print(6 * 7)")
    assert (result.stdout, result.stderr) == ("42\n", "")


@pytest.mark.slow
def test_heap(tmp_path):
    result = cheriscope("heap", script(tmp_path, "bytearray(100_000)"), "--modes=hybrid,purecap")
    assert_as_stored("heap", without_figures(result.stdout))


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        ("profile", "qstr", "--modes=hybrid"),
        ("bench", "qstr", "--modes=hybrid", "--runs=1", "--no-charts"),
        ("sweep", "qstr", "--mode=hybrid", "--vary=heap=1M,2M", "--no-charts"),
    ],
)
def test_a_command_that_measures_prints_what_report_does(tmp_path, arguments):
    printed = cheriscope(*arguments, *MEASURING, cwd=tmp_path).stdout
    assert printed == cheriscope("report", "run", cwd=tmp_path).stdout != ""
