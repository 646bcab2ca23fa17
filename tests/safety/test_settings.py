"""A setting that is given is used or refused, and a refused command leaves nothing behind."""

import subprocess

import pytest

from support.commands import CHECKOUT, cheriscope
from support.interpreters import interpreter
from support.profiles import script


@pytest.mark.slow
def test_a_given_source_is_checked_even_with_a_warm_cache(tmp_path):
    interpreter("hybrid")
    causes = {"/nonexistent": "no such file or folder", tmp_path: "not MicroPython 1.25.0"}
    for given, cause in causes.items():
        settings = {"MICROPYTHON_SRC": str(given)}
        assert cause in cheriscope("build", "--mode=hybrid", env=settings, status=2).stderr


@pytest.mark.parametrize(
    "name", ["USER_C_MODULES", "FROZEN_MANIFEST", "CFLAGS_EXTRA", "MICROPY_PY_SSL"]
)
def test_a_variable_of_micropythons_own_make_is_refused(name):
    refusal = cheriscope("build", "--mode=hybrid", env={name: "1"}, status=2).stderr
    assert refusal.startswith(f"cheriscope: {name} is set")


@pytest.mark.parametrize("command", ["build", "run", "profile tree", "bench tree", "heap tree"])
def test_a_macro_that_nothing_uses_is_refused(tmp_path, command):
    mode = "--modes=hybrid" if "tree" in command else "--mode=hybrid"
    result = cheriscope(*command.split(), mode, "-DVM_MAX_STATE_ON_STAK=1", cwd=tmp_path, status=2)
    assert result.stderr.endswith("did you mean VM_MAX_STATE_ON_STACK?\n")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("variable", ["BENHC=fft", "MODE=hybrid", "CFLAGS=-O3"])
def test_make_refuses_a_variable_that_nothing_would_read(variable):
    command = ["env", "-u", "MAKELEVEL", "make", "doctor", variable]
    result = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=False)
    assert f"unknown variable for `make doctor`: {variable.partition('=')[0]!r}" in result.stderr


def test_a_mistyped_policy_for_packages_is_refused():
    settings = {"CHERISCOPE_PACKAGES": "ignored"}
    result = cheriscope("heap", "tree", "--modes=hybrid", env=settings, status=1)
    assert "CHERISCOPE_PACKAGES=ignored is not install, conda, list or ignore" in result.stderr


@pytest.mark.parametrize(
    ("command", "warning"),
    [
        ("flame a --normalise", "--normalise has no effect on a single profile"),
        ("diff a a --leaves", "--leaves has no effect without -o"),
        ("doctor --target=local --stage=block", "--stage has no effect without --tests"),
    ],
)
def test_a_flag_with_nothing_to_act_on_is_named(tmp_path, command, warning):
    (tmp_path / "a").write_text("main 1\n")
    stderr = cheriscope(*command.split(), cwd=tmp_path, status=None).stderr
    assert stderr == f"cheriscope: warning: {warning}\n"


@pytest.mark.parametrize(
    "command", ["bench tree", "sweep tree --vary=heap=1M,2M", "reproduce tree"]
)
def test_a_core_that_is_not_there_leaves_no_folder(tmp_path, command):
    result = cheriscope(*command.split(), "--core=999", cwd=tmp_path, status=2)
    assert "cannot pin to core 999" in result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_refused_fresh_start_discards_nothing(tmp_path):
    arguments = ("bench", script(tmp_path, "pass"), "--modes=hybrid", "--measure=time", "--runs=1")
    cheriscope(*arguments, "--no-charts", "--out", tmp_path / "run")
    results = (tmp_path / "run/results.jsonl").read_text()
    cheriscope(*arguments, "--out", tmp_path / "run", "--fresh", "--core=999", status=2)
    assert (tmp_path / "run/results.jsonl").read_text() == results
