"""The Makefile, in a copy whose .venv/bin/python reports the command line that it would run."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from support.commands import CHECKOUT

RECORDER = """
import json, os, runpy, sys
import cheriscope.cli
def main():
    leaked = [name for name in ("MAKEFLAGS", "BENCH", "SIZE") if os.environ.get(name)]
    print(json.dumps([sys.argv[1:], leaked]))
cheriscope.cli.main = main
module = sys.argv[2]
del sys.argv[1:3]
runpy.run_module(module, run_name="__main__")
"""


@pytest.fixture
def make(tmp_path):
    folder = tmp_path / "a checkout's path"
    (folder / ".venv/bin").mkdir(parents=True)
    shutil.copy(CHECKOUT / "Makefile", folder)
    for name in ("pyproject.toml", ".venv/bin/pip", ".venv/installed"):
        (folder / name).touch()
    (folder / "recorder.py").write_text(RECORDER)
    (folder / ".venv/bin/python").write_text('#!/bin/sh\nexec "$REAL_PYTHON" recorder.py "$@"\n')
    (folder / ".venv/bin/python").chmod(0o755)

    def run(*arguments, **environment):
        env = {"PATH": os.environ["PATH"], "REAL_PYTHON": sys.executable, **environment}
        command = ["make", *arguments]
        return subprocess.run(
            command, cwd=folder, env=env, capture_output=True, text=True, check=False
        )

    return run


def test_variables_become_flags(make):
    result = make("profile", "BENCH=float", "MODES=hybrid,purecap", "STAGE=block", "FLAGS=--json")
    words = ["profile", "float", "--modes=hybrid,purecap", "--stage=block", "--json"]
    assert json.loads(result.stdout) == [words, []]


def test_bench_takes_a_list_and_either_spelling_of_stages(make):
    result = make("bench", "BENCH=fft 'my script.py'", "STAGE=frame", "RUNS=3")
    words = ["bench", "fft", "my script.py", "--stages=frame", "--runs=3"]
    assert json.loads(result.stdout) == [words, []]


def test_values_stay_text(make):
    script = 'it\'s a "$(shell echo x)" `id`; $HOME #*.py'
    result = make("profile", f"BENCH={script}", "OUT=-a b", "ARGS=1 'two words' $(error no) ;")
    words = ["profile", script, "--out=-a b", "--", "1", "two words", "$(error", "no)", ";"]
    assert json.loads(result.stdout) == [words, []]


def test_the_environment_sets_variables_but_not_a_cross_compilers_size(make):
    result = make("profile", BENCH="fft", SIZE="aarch64-linux-gnu-size")
    assert json.loads(result.stdout) == [["profile", "fft"], []]


def test_an_unclosed_quote_is_one_line(make):
    assert "cheriscope: ARGS=it's: no closing quotation\n" in make("profile", "ARGS=it's").stderr


def test_help_is_the_default_and_lists_the_targets(make):
    listed = {line.split()[1] for line in make().stdout.splitlines() if line.startswith("make ")}
    assert listed >= {"profile", "bench", "reproduce", "test", "test-full", "lint", "help"}
