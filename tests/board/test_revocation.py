"""Mode revoke on a board: the kernel's revoker, its settings, and the check that it is on."""

import json

import pytest

import cheriscope
from support.profiles import script

TIMED = ("--modes", "purecap,revoke", "--runs", 1, "--warmups", 0, "--measure", "time")
SHOWS_SETTINGS = """
import gc, os
gc.collect()
names = "REVOCATION_ENABLE", "REVOCATION_DISABLE", "QUARANTINE_DENOMINATOR"
print(*(os.getenv("_RUNTIME_" + name) for name in names))
"""


def bench(board, folder, *flags, source=SHOWS_SETTINGS, status=0):
    flags += (*TIMED, "--any-output", "--no-charts", "--out", folder / "out")
    return board.cheriscope("bench", script(folder, source), *flags, status=status)


@pytest.mark.slow
def test_the_revoker_is_on_in_revoke_alone_with_the_settings_given(board, tmp_path):
    settings = ("_RUNTIME_QUARANTINE_DENOMINATOR=8", "_RUNTIME_REVOCATION_SYNC_REVOKE=1")
    result = bench(board, tmp_path, "--verbose", *(f"--env={each}" for each in settings))
    run = cheriscope.load_run(tmp_path / "out")
    assert run.output("script", "purecap") == "None 1 8\n"
    assert run.output("script", "revoke") == "1 None 8\n"
    assert [len(each) for each in run.pauses("script", "revoke")] == [1]
    text = " ".join(result.stdout.split())
    assert "1/8 of malloc's heap is in quarantine, synchronous, not at every free" in text
    assert "protects nothing" not in text
    machine = json.loads((tmp_path / "out/manifest.json").read_text())["machine"]
    assert machine["security.cheri.runtime_revocation_async"] == "1"


@pytest.mark.slow
def test_a_revoker_that_stays_off_stops_the_run(board, tmp_path):
    board.set(dead_revoker="yes")
    stderr = bench(board, tmp_path, status=1).stderr
    assert "revocation was turned on for mode revoke, but it is off in the running" in stderr


def test_a_release_without_a_revoker_refuses_the_mode(board, tmp_path):
    board.set(release="22.12")
    assert "for mode revoke, lacks revocation" in bench(board, tmp_path, status=1).stderr


def test_doctor_gives_the_revokers_defaults(board):
    checks = json.loads(board.cheriscope("doctor", "--json").stdout)["checks"]
    (found,) = (check["found"] for check in checks if check["subject"] == "revocation")
    assert "1/4 of malloc's heap is in quarantine, asynchronous, not at every free" in found


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("_RUNTIME_QUARANTINE_NUMERATOR=257", "'257' is not a number from 1 to 256"),
        ("_RUNTIME_REVOCATION_EVERY_FREE_ENABLE=0", "acts whatever its value"),
    ],
)
def test_a_setting_that_malloc_would_misread_is_refused(board, tmp_path, setting, cause):
    assert cause in bench(board, tmp_path, "--env", setting, status=2).stderr


@pytest.mark.slow
def test_a_crash_is_explained_by_the_scripts_own_last_line(board, tmp_path):
    result = bench(board, tmp_path, source="raise ValueError('the cause')\n", status=1)
    assert "ValueError: the cause" in " ".join(result.stdout.split())


@pytest.mark.slow
def test_the_contending_writers_get_every_core(board, tmp_path):
    flags = ("--size", "small", *TIMED, "--no-charts", "--out", tmp_path)
    board.cheriscope("bench", "tcp_write_contended", *flags)
    assert board.calls("cpuset")[-2:] == ["all"] * 2
