"""What a program's description may say, and what is refused."""

import codecs
import hashlib
import json
import subprocess
import tarfile

import pytest

from support.commands import cheriscope

MAIN = """#include "size.h"
#include <stdio.h>
int main(int count, char **words) {
    printf("%zu %d %c\\n", sizeof(void *), LIMIT, count > 1 ? getc(fopen(words[1], "r")) : '-');
}
"""
MAKEFILE = "tool: main.o\n\t$(CC) -s main.o -o tool\n"
DESCRIPTION = 'build = "make"\nexecutable = "tool"\n[workloads.first]\narguments = ["in.txt"]\n'
QUICK = ("--modes", "hybrid,purecap", "--no-counters", "--no-caches", "--out", "run")


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "a project"
    folder.mkdir()
    files = {"main.c": MAIN, "size.h": "#define LIMIT /* a\nb */ 5\n", "Makefile": MAKEFILE}
    for name, text in {**files, "in.txt": "z", "tool.toml": DESCRIPTION}.items():
        (folder / name).write_text(text)
    return folder


def printed(project, *words):
    cheriscope("profile", *QUICK, *words, cwd=project)
    return [(project / "run/raw" / mode / "stdout").read_text() for mode in ("hybrid", "purecap")]


@pytest.mark.slow
def test_what_an_earlier_build_left_is_not_used_or_touched(project):
    subprocess.run(["make", "CC=clang-19"], cwd=project, check=True, capture_output=True)
    before = {path: path.read_bytes() for path in project.iterdir()}
    assert printed(project, "--program", "tool.toml") == ["8 5 z\n", "16 5 z\n"]
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.slow
def test_a_description_as_windows_saves_it(project):
    saved = codecs.BOM_UTF8 + DESCRIPTION.replace("\n", "\r\n").encode()
    (project / "tool.toml").write_bytes(saved)
    assert printed(project, "--program", "tool.toml") == ["8 5 z\n", "16 5 z\n"]


@pytest.mark.slow
def test_a_plain_define_is_overridden_in_an_included_header(project):
    assert printed(project, "main.c", "-D", "LIMIT=7") == ["8 7 -\n", "16 7 -\n"]


@pytest.mark.slow
def test_a_file_in_place_of_a_workload_is_given_to_the_program(project):
    (project / "other.txt").write_text("q")
    assert printed(project, "--program", "tool.toml", "other.txt") == ["8 5 q\n", "16 5 q\n"]


@pytest.mark.slow
def test_an_archive_is_used_only_if_its_digest_is_right(project, tmp_path):
    with tarfile.open(tmp_path / "tool.tar.gz", "w:gz") as archive:
        archive.add(project, "tool-1.0")
    digest = hashlib.sha256((tmp_path / "tool.tar.gz").read_bytes()).hexdigest()
    source = f'{DESCRIPTION}[source]\nurl = "{(tmp_path / "tool.tar.gz").as_uri()}"\nsha256 = '
    (project / "size.h").unlink()
    (project / "tool.toml").write_text(f'{source}"{digest[::-1]}"')
    refused = cheriscope("profile", "--program", "tool.toml", cwd=project, status=1)
    assert "its SHA-256 is not the one given" in refused.stderr
    (project / "tool.toml").write_text(f'{source}"{digest}"')
    assert printed(project, "--program", "tool.toml") == ["8 5 z\n", "16 5 z\n"]


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        ("make CC=clang-19", "tool was not linked by $CC"),
        ("make && strip tool", "or was stripped afterwards"),
        ("true", "the build made no tool"),
        ("$CC -DLIMIT= -include absent.h main.c", "'absent.h' file not found"),
    ],
)
@pytest.mark.slow
def test_a_build_that_goes_wrong_is_named(project, build, reason):
    (project / "tool.toml").write_text(f'build = "{build}"\nexecutable = "tool"\n')
    result = cheriscope("profile", "--program", "tool.toml", cwd=project, status=1)
    assert reason in result.stderr
    assert not (project / "flamegraphs/tool").exists()


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('executable = "tool"', "missing required field `build`"),
        (f"biuld = 1\n{DESCRIPTION}", "unknown field `biuld`"),
        ("build = make", "line 1"),
        (f'source = "absent"\n{DESCRIPTION}', "absent: no such folder"),
        (f'{DESCRIPTION}files = ["../x"]', "workload first: ../x: no such file below"),
        (f'name = "../x"\n{DESCRIPTION}', "`$.name`"),
    ],
)
def test_a_faulty_description_is_refused(project, text, reason):
    (project / "tool.toml").write_text(text)
    assert reason in cheriscope("bench", "--program", "tool.toml", cwd=project, status=2).stderr


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("profile", "name a benchmark, a script or C files"),
        ("profile main.c in.txt", "in.txt: is not a C file"),
        ("profile absent.c", "absent.c: cannot read"),
        ("profile main.c --stage block", "--stage is for MicroPython"),
        ("profile main.c --modes hybrid,revoke", "needs a board for a C program"),
        ("profile /bin/true", "is compiled already"),
        ("profile --program lau", "did you mean"),
        ("profile --program tool.toml frist", "unknown workload of tool: 'frist'"),
        ("sweep main.c --vary heap=1M,2M", "has no heap whose size can be set"),
        ("sweep main.c --vary LIMTI=1,2", "did you mean LIMIT?"),
        ("review main.c", "git has no history of main"),
        ("review main.c --c-modules . -D LIMIT=1", "--c-modules is for MicroPython"),
    ],
)
def test_what_does_not_apply_to_a_c_program_is_refused(project, words, reason):
    assert reason in cheriscope(*words.split(), cwd=project, status=2).stderr


def test_the_built_in_programs_are_listed():
    listed = json.loads(cheriscope("list", "programs", "--json").stdout)
    assert [row["program"] for row in listed] == ["lua", "quickjs", "revocation", "sqlite", "zlib"]
