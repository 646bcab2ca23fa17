"""No command replaces one of its inputs, or a file that it did not write."""

import os
import subprocess

import pytest

from support.bench_runs import made_up_run
from support.commands import CHERISCOPE, cheriscope
from support.listing_two import interpreter_source
from support.morello_assembler import assemble
from support.profiles import script, snapshot

STACKS = '# cheriscope {"event": "cycles"} 0\nmain;b 2\nmain;a 1\nmain;a 1\n'
WRITERS = [
    "fold a.folded -o {}",
    "fold a.folded --no-header -o {}",
    "flame a.folded -o {}",
    "diff a.folded b.folded -o {}",
    "diff a.folded b.folded -o new.svg --two-column {}",
    "codegen program --patch -o {}",
]
TIMES = "benchmark,seconds\nscan,1.1\nscan,1.2\nscan,1.3\n"


@pytest.fixture
def here(tmp_path):
    for name in ("a.folded", "b.folded"):
        (tmp_path / name).write_text(STACKS)
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text(TIMES)
    return tmp_path


def prepared(folder, command, output):
    if "program" in command:
        assemble(folder / "program", interpreter_source())
    return command.format(output).split()


def assert_refused(folder, arguments, complaint):
    before = snapshot(folder)
    assert complaint in cheriscope(*arguments, cwd=folder, status=2).stderr.splitlines()[-1]
    assert snapshot(folder) == before


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
@pytest.mark.parametrize("command", WRITERS[:5])
def test_an_input_is_never_the_output_under_any_name(here, command, link):
    if link:
        link(here / "a.folded", here / "other")
    arguments = prepared(here, command, "other" if link else "./a.folded")
    assert_refused(here, arguments, "already named as an input")


def test_nor_is_the_file_on_standard_input(here):
    with (here / "a.folded").open() as stacks:
        command = [*CHERISCOPE, "fold", "-", "-o", "a.folded"]
        assert subprocess.run(command, stdin=stacks, cwd=here, check=False).returncode == 2
    assert (here / "a.folded").read_text() == STACKS


def test_nor_is_the_executable(here):
    arguments = prepared(here, "fold a.folded --executable program -o {}", "program")
    assert_refused(here, arguments, "already named as an input")


@pytest.mark.parametrize("command", WRITERS)
def test_a_file_of_the_users_is_kept(here, command):
    (here / "thesis").write_text("three years 1\n")
    assert_refused(here, prepared(here, command, "thesis"), "thesis: was not written by cheriscope")


@pytest.mark.parametrize("command", WRITERS)
def test_an_empty_file_and_an_earlier_output_are_replaced(here, command):
    (here / "out").touch()
    for _ in range(2):
        before = (here / "out").stat().st_ino
        cheriscope(*prepared(here, command, "out"), cwd=here)
        assert (here / "out").stat().st_ino != before


@pytest.mark.parametrize("name", ["index.html", "summary.md", "b_csv.pdf"])
def test_compare_keeps_the_users_files_in_its_folder(here, name):
    (here / name).write_text("mine")
    assert_refused(here, ["compare", "a.csv", "b.csv", "--out", "."], f"{name}: was not written")


def test_compare_keeps_its_own_input(here):
    (here / "a.csv").rename(here / "summary.csv")
    arguments = ["compare", "summary.csv", "b.csv", "--out", "."]
    assert_refused(here, arguments, "summary.csv: already named as an input")


def test_compare_knows_its_earlier_report_on_any_machine(here):
    for cache in ("one", "another"):
        settings = {"CHERISCOPE_CACHE": str(here / cache)}
        cheriscope("compare", "a.csv", "b.csv", "--out", "report", cwd=here, env=settings)
    assert "<h1>Comparison" in (here / "report/index.html").read_text()


def test_a_report_keeps_a_file_that_the_user_put_in_the_run_folder(tmp_path):
    folder = made_up_run(tmp_path / "run", {("scan", "hybrid@tuned"): {"time": [1.0]}})
    (folder / "summary.md").write_text("my notes")
    assert_refused(folder, ["report", "."], "summary.md: is not this run's")


@pytest.mark.slow
def test_a_new_profile_keeps_the_users_files_and_script(tmp_path):
    path, flags = script(tmp_path, "pass"), ("--no-counters", "--no-stock", "--out", "run")
    cheriscope("profile", path, "--modes=hybrid", *flags, cwd=tmp_path)
    (tmp_path / "run/purecap.svg").write_text("my drawing")
    both = ["profile", path, "--modes=hybrid,purecap", *flags]
    assert_refused(tmp_path, both, "purecap.svg: is not this run's")
    inside = script(tmp_path / "run/raw", "pass")
    assert_refused(tmp_path, ["profile", inside, "--modes=hybrid", *flags], "is inside the run")
