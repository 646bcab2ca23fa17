"""`cheriscope sweep`, with real interpreters."""

import json
import re
import signal
import subprocess
import tempfile
import time
from functools import partial

import pytest

import cheriscope as api
from cheriscope.model.grid import axis_of
from support.bench_runs import stored
from support.commands import CHERISCOPE
from support.profiles import script, snapshot
from support.sweeps import sweep, verdicts

BLOCK, FRAME = "MICROPY_BYTES_PER_GC_BLOCK", "VM_MAX_STATE_ON_STACK"
TIMED = ("--mode", "hybrid", "--cost", "cpu_time")
CHURN = """
kept = [[n] for n in range(1500)]
try:
    spare = bytearray(60_000)
except MemoryError:
    print("no room")
spare = None
for n in range(400):
    bytearray(2000)
"""
WAIT = """
import time
open({started!r}, "w").close()
while True:
    try:
        open({go!r}).close()
        break
    except OSError:
        time.sleep(0.01)
"""


def test_lists_and_ranges_give_rising_values():
    assert axis_of("A", ["88..400", "0x10", "1K", "2..8+3", 88]).values == [
        *(2, 5, 8, 16, 88, 176, 352, 1024)
    ]
    assert axis_of("A", ["size_t", "uint16_t", "int"]).values == ["size_t", "uint16_t", "int"]


@pytest.mark.slow
def test_small_heaps_are_shown_for_what_they_do_and_not_recommended(tmp_path):
    flags = ("--mode", "hybrid", "--stage", "scaled", "--heap-size", "32K,144K,192K,2M")
    result = sweep(tmp_path / "run", script(tmp_path, CHURN), *flags)
    assert verdicts(result.stdout) == {
        "defaults": "ok",
        "heap=32K": "out of memory",
        "heap=144K": "wrong answer",
        "heap=192K": "on a cliff",
        "heap=2M": "recommended",
    }
    assert json.loads(result.stdout)["flags"] == ["--heap-size", "2M"]
    counted = [
        each["task"] for each in stored(tmp_path / "run") if each["task"]["kind"] == "counts"
    ]
    assert len(counted) == 2, "2M is the default heap, so it is measured once"


@pytest.mark.slow
def test_an_interrupted_sweep_and_a_wider_one_make_only_the_missing_runs(tmp_path):
    folder, log = tmp_path / "run", tmp_path / "log"
    path = script(tmp_path, f"with open({str(log)!r}, 'a') as log:\n    log.write('.')\n")
    arguments = [path, *TIMED, "--runs", "25", "--vary", "heap=64K,128K"]
    command = [*CHERISCOPE, "sweep", "--out", folder, *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None and len(stored(folder)) < 10:
            time.sleep(0.002)
        run.send_signal(signal.SIGKILL)
    first = stored(folder)
    assert "unfinished" in api.load_sweep(folder).warnings[0]
    sweep(folder, *arguments)
    # Three heaps, with a check and 25 timings each, and a second check of the default one.
    assert (stored(folder)[: len(first)], len(stored(folder))) == (first, 79)
    assert len(log.read_text()) in (79, 80)
    log.unlink()
    sweep(folder, *arguments[:-1], "heap=64K..256K")
    assert len(log.read_text()) == 26

    before = snapshot(folder)
    assert "the environment has changed" in sweep(folder, *arguments, "--env=A=1", status=2).stderr
    assert snapshot(folder) == before


@pytest.mark.slow
def test_ctrl_c_does_not_store_the_runs_that_it_stops_as_failures(tmp_path):
    folder, started, go = tmp_path / "run", tmp_path / "started", tmp_path / "go"
    go.touch()
    path = script(tmp_path, WAIT.format(started=str(started), go=str(go)))
    arguments = [path, "--mode", "hybrid", "--heap-size", "1M,2M"]
    sweep(folder, *arguments)
    first = stored(folder)
    go.unlink()
    started.unlink()
    arguments[-1] = "512K..2M"
    command = [*CHERISCOPE, "sweep", "--out", folder, *arguments]
    # A shell's background jobs inherit SIGINT as ignored.
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heeding) as run:
        while run.poll() is None and not started.exists():
            time.sleep(0.01)
        run.send_signal(signal.SIGINT)
        assert "Traceback" not in run.stderr.read()
    assert (run.returncode in (130, -signal.SIGINT), stored(folder)) == (True, first)
    go.touch()
    assert verdicts(sweep(folder, *arguments).stdout)["heap=512K"] == "recommended"


@pytest.mark.slow
def test_values_that_do_not_build_are_shown_and_nothing_is_recommended(tmp_path):
    flags = ("--size", "small", "--mode", "hybrid", "--memory", "heap", "-D", f"{BLOCK}=24,48")
    result = sweep(tmp_path, "qstr", *flags, status=1)
    assert list(verdicts(result.stdout).values()) == ["ok", "failed to build", "failed to build"]
    summary = json.loads(result.stdout)
    assert summary["recommended"] is None
    assert "power of two" in summary["points"][1]["reason"]


@pytest.mark.slow
def test_the_api_sweeps_with_the_smallest_heap_as_memory(tmp_path):
    path = script(tmp_path, "print(len(bytearray(100_000)))\n")
    options = {"mode": "hybrid", "memory": "smallest_heap"}
    swept = api.sweep(path, vary={"heap": [64 << 10, "1M"]}, **options)
    assert swept.recommended == {"heap": 1 << 20}
    assert 100_000 < swept.points[2]["memory_bytes"] < 110_000


def test_the_api_leaves_no_folder_after_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(api.CheriscopeError, match="nothing is varied"):
        api.sweep("pystone", vary={"heap": "1M"})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "nothing is varied"),
        (["-D", "VM_MAX_STATE_ON_STAK=1,2"], f"did you mean {FRAME}?"),
        (["-D", f"{BLOCK}=1..9+1", "-D", f"{FRAME}=1..9+1"], "81 builds, and the limit is 64"),
        (["-D", f"{FRAME}=0..999999999999+1"], "at most 256 values"),
        (["-D", f"{FRAME}=1,2", "-D", f"{FRAME}=3"], "given twice"),
        (["-D", f"{FRAME}=1,$(id)"], "not a whole number"),
        (["--heap-size", "1M,12"], "not a size"),
        (["--heap-size", "1M,2M", "--mode", "checked"], "mode checked is for tests"),
        (["--heap-size", "1M,2M", "--cost", "cycles"], "has no cycles"),
        (["--heap-size", "1M,2M", "--tolerance", "nan"], "not a percentage"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_made(tmp_path, arguments, message):
    stderr = sweep(tmp_path / "run", *arguments, status=2).stderr
    assert (message in stderr, stderr.count("\n")) == (True, 1), stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.full
def test_a_macro_that_only_unused_code_names_is_refused(tmp_path):
    flags = ("--stage", "ported", "-D", "MICROPY_PY_LWIP_SOCK_RAW=0,1")
    assert "has no effect" in sweep(tmp_path / "run", "qstr", *flags, status=2).stderr


@pytest.mark.full
def test_the_papers_two_settings_are_found_from_ported(tmp_path):
    """Upstream's own values, doubled and doubled again."""
    grid = ("--vary", f"{BLOCK}=32..128", "--vary", f"{FRAME}=88..352")
    workloads = ("fannkuch", "pystone", "--size", "small")
    result = sweep(tmp_path, *workloads, "--stage", "ported", *grid, timeout=3000)
    summary = json.loads(result.stdout)
    assert summary["recommended"] == {BLOCK: 64, FRAME: 176}
    cliffs = {(c["tunable"], c["dear"][c["tunable"]], c["workload"]) for c in summary["cliffs"]}
    assert cliffs >= {(BLOCK, 32, "fannkuch"), (FRAME, 88, "pystone")}
    table = (tmp_path / "summary.md").read_text()
    assert re.search(rf"88 \| +176 \| pystone .* {BLOCK}=64", table.replace("\\", ""))
