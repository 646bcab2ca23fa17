"""Closed standard streams and full disks give one line that names the cause."""

import resource
import subprocess

import pytest

from support.commands import CHERISCOPE, cheriscope
from support.profiles import script


def in_shell(folder, line):
    (folder / "a").write_text("main 1\n")
    command = ["sh", "-c", f'"$@" {line}', "sh", *CHERISCOPE]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return result.returncode, result.stdout, result.stderr


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("fold - <&-", "standard input: cannot read: Bad file descriptor"),
        ("fold a >&-", "standard output: cannot write: Bad file descriptor"),
        ("fold --help >&-", "standard output: cannot write: Bad file descriptor"),
        ("list >/dev/full", "standard output: cannot write: No space left on device"),
        ("flame a >/dev/full", "standard output: cannot write: No space left on device"),
    ],
)
def test_a_stream_that_cannot_be_used_is_named(tmp_path, line, complaint):
    assert in_shell(tmp_path, line) == (2, "", f"cheriscope: {complaint}\n")


def test_streams_that_are_not_needed_may_be_closed(tmp_path):
    assert in_shell(tmp_path, "fold a --no-header -o out <&- >&- 2>&-") == (0, "", "")
    assert (tmp_path / "out").read_text() == "main 1\n"


def test_an_error_never_lands_among_the_results(tmp_path):
    assert in_shell(tmp_path, "fold absent 2>&-") == (2, "", "")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "limit", "file"),
    [
        ("bench --measure=time --no-charts --runs=40", 8 << 10, "run/results.jsonl"),
        ("profile --no-counters", 1 << 20, "raw/hybrid/micropython"),
    ],
)
def test_a_file_that_does_not_fit_is_named(tmp_path, command, limit, file):
    """A limit on files' sizes makes writes fail as a full disk does, and needs no privilege."""
    arguments = [*command.split(), script(tmp_path, "pass"), "--modes=hybrid"]
    cheriscope(*arguments, "--out=builds-first", cwd=tmp_path)
    result = subprocess.run(
        [*CHERISCOPE, *arguments, "--out=run"],
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
        check=False,
    )
    last_line = result.stderr.splitlines()[-1]
    assert (f"{file}: " in last_line, last_line.endswith("File too large")) == (True, True), (
        last_line
    )
