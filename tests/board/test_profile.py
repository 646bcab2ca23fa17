"""`profile` through a real ssh server. The stand-ins' counts and samples are described in them."""

import gzip
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from support.commands import CHERISCOPE, cheriscope
from support.profiles import script, snapshot, stacks
from support.stand_ins import EVENTS

VM = ("_start", "main", "mp_execute_bytecode")
QUICK = ("--modes", "purecap", "--no-counters")


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture(scope="module")
def pystone(new_board, tmp_path_factory):
    board, out = new_board(), tmp_path_factory.mktemp("run") / "pystone"
    modes = "hybrid,purecap,c18n,benchmark"
    flags = ("--size", "small", "--modes", modes, "--out", out, "--json")
    return board, out, json.loads(board.cheriscope("profile", "pystone", *flags).stdout)


@pytest.mark.slow
def test_stacks_are_named_from_the_files_fetched_and_leave_out_the_launcher(pystone):
    _, out, summary = pystone
    for mode, in_allocator in (
        ("hybrid", 100),
        ("purecap", 400),
        ("c18n", 400),
        ("benchmark", 400),
    ):
        assert stacks(out, mode) == {VM: 300, (*VM, "gc_alloc"): in_allocator, (*VM, "memcpy"): 20}
    assert summary["differences"]["purecap"][0]["function"] == "gc_alloc"
    assert (summary["event"], summary["modes"][0]["period"]) == ("INST_RETIRED", 65536)
    assert summary["warnings"] == []


@pytest.mark.slow
def test_the_label_and_the_kernel_travel_with_the_figures(pystone):
    _, out, summary = pystone
    assert summary["label"] == "measured on Stand-in for Morello"
    assert summary["label"] in (out / "diff-purecap.svg").read_text()
    machine = json.loads((out / "manifest.json").read_text())["machine"]
    assert (machine["kernel"], machine["debug_kernel"]) == ("GENERIC-MORELLO-NODEBUG", False)


@pytest.mark.slow
def test_eight_events_are_counted_in_two_groups_on_six_counters(pystone):
    board, _, summary = pystone
    names = EVENTS.split()
    assert summary["modes"][0]["counts"] == {name: len(name) * 1_000_000 for name in names}
    assert summary["modes"][1]["counts"] == {name: len(name) * 1_500_000 for name in names}
    groups = {tuple(call.split()[1:]) for call in board.calls("pmcstat") if "sampling" not in call}
    assert groups == {tuple(names[:6]), tuple(names[6:])}


@pytest.mark.slow
def test_every_process_is_pinned_and_has_revocation_off(pystone):
    board, _, _ = pystone
    assert set(board.calls("cpuset")) == {"3"}
    assert set(board.calls("start")) == {
        "H - - ld-elf.so.1",
        "P no - ld-elf.so.1",
        "P no 5 ld-elf.so.1",
    }


@pytest.mark.slow
def test_nothing_is_left_on_the_board(pystone):
    assert list(pystone[0].work.iterdir()) == []


@pytest.mark.slow
def test_the_run_folder_is_reported_again_without_the_board(pystone, tmp_path):
    _, out, summary = pystone
    copy = shutil.copytree(out, tmp_path / "elsewhere")
    assert json.loads(cheriscope("report", "--json", copy).stdout) == summary


@pytest.mark.slow
def test_paths_arguments_and_variables_stay_text(board, tmp_path):
    source = "import os, sys\nprint(sys.argv[1:], os.getenv('NOTE'))\n"
    path = script(tmp_path, source, 'it\'s a "script" $(touch x).py')
    words = ["a b", "it's", '"; touch y; "', "$HOME `id` !1", "line\nbreak", "*", ""]
    flags = ("--out", tmp_path / "o'ut", "--env", 'NOTE=x\'y "$z"', "--period", 4096)
    board.cheriscope("profile", path, *QUICK, *flags, "--", *words)
    printed = (tmp_path / "o'ut/raw/purecap/stdout").read_text()
    assert printed == f'{words} x\'y "$z"\n'
    assert "sampling 4096 INST_RETIRED" in board.calls("pmcstat")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("print('partial')\n1 / 0\n", "exited with status 1: ZeroDivisionError"),
        # Signal 34 is SIGPROT there.
        ("import os\nprint('partial')\nos.system('kill -34 $PPID')\n", "SIGPROT"),
    ],
)
@pytest.mark.slow
def test_a_crash_fails_the_run_though_pmcstat_exits_0(board, tmp_path, source, cause):
    out = tmp_path / "out"
    result = board.cheriscope("profile", script(tmp_path, source), *QUICK, "--out", out, status=1)
    message = result.stderr.splitlines()[-1]
    assert cause in message
    assert "partial" in Path(message.rpartition("; see ")[2]).read_text()
    assert not out.exists()


@pytest.mark.slow
def test_a_crash_only_while_sampling_fails_the_run(board, tmp_path):
    source = f"n = open({str(board.folder / 'calls')!r}).read().count('pmcstat')\nassert n < 2\n"
    flags = (*QUICK, "--out", tmp_path / "out")
    result = board.cheriscope("profile", script(tmp_path, source), *flags, status=1)
    assert "AssertionError" in result.stderr
    assert board.calls("pmcstat")[2].startswith("sampling")


@pytest.mark.slow
def test_a_time_out_ends_the_workload(board, tmp_path):
    path = script(tmp_path, "import time\ntime.sleep(600)\n")
    flags = (*QUICK, "--timeout", 1, "--out", tmp_path / "out")
    assert "timed out after 1 s" in board.cheriscope("profile", path, *flags, status=1).stderr


def test_missing_hwpmc_is_named_before_anything_is_built(board, tmp_path):
    board.set(hwpmc="")
    result = board.cheriscope("profile", "pystone", "--out", tmp_path / "out", status=1)
    (message,) = result.stderr.splitlines()
    assert "lacks hwpmc; as root: kldload hwpmc" in message


def test_an_event_that_the_board_lacks_is_refused(board, tmp_path):
    result = board.cheriscope("profile", "pystone", "--event", "NO_SUCH", cwd=tmp_path, status=2)
    assert "cannot sample 'NO_SUCH'" in result.stderr


@pytest.mark.slow
def test_a_dropped_connection_loses_no_finished_recording(board, tmp_path):
    out, path = tmp_path / "out", script(tmp_path, "print(1)\n")
    flags = (path, "--modes", "hybrid,purecap", "--no-counters", "--no-stock", "--out", out)
    board.set(drop_at=6)  # Two groups and a sampled run for each mode.
    result = board.cheriscope("profile", *flags, status=1)
    assert "lost the connection to ssh://" in result.stderr.splitlines()[-1]
    wait_until(lambda: not list(board.work.iterdir()))

    board.cheriscope("profile", *flags)
    assert len(board.calls("pmcstat")) == 6 + 3
    assert stacks(out, "hybrid")[*VM, "gc_alloc"] == 100

    before = snapshot(out)
    board.set(drop_at=10)
    board.cheriscope("profile", *flags, status=1)
    assert snapshot(out) == before


@pytest.mark.slow
def test_killing_cheriscope_ends_the_workload_on_the_board(board, tmp_path):
    started = tmp_path / "started"
    source = f"import os, time\nos.system('echo $PPID > {started}')\ntime.sleep(600)\n"
    command = [*CHERISCOPE, "profile", script(tmp_path, source), *QUICK, "--target", board.target]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | board.environment()) as running:
        wait_until(lambda: running.poll() is not None or (started.exists() and started.read_text()))
        running.terminate()
    assert running.returncode == 130
    wait_until(lambda: not is_running(int(started.read_text())))
    wait_until(lambda: not list(board.work.iterdir()))


def is_running(pid):
    state = subprocess.run(["cat", f"/proc/{pid}/stat"], capture_output=True, text=True).stdout
    return bool(state) and state.rpartition(") ")[2][0] != "Z"


@pytest.mark.slow
def test_revocation_that_stays_on_stops_the_run(board, tmp_path):
    board.set(stubborn_revoker="yes")
    result = board.cheriscope("profile", "pystone", *QUICK, cwd=tmp_path, status=1)
    assert (
        "revocation was turned off for mode purecap, but it is on in the running program"
        in result.stderr
    )
    assert board.calls("pmcstat") == []


@pytest.mark.slow
def test_c18n_that_stays_off_stops_the_run(board, tmp_path):
    flags = ("--modes", "c18n", "--no-counters", "--env", "LD_COMPARTMENT_DISABLE=1")
    result = board.cheriscope("profile", "pystone", *flags, cwd=tmp_path, status=1)
    assert "c18n was turned on for mode c18n, but it is off in the running program" in result.stderr


@pytest.mark.parametrize("release", [pytest.param("22.12", marks=pytest.mark.full), "23.11"])
@pytest.mark.slow
def test_older_releases_get_c18n_from_its_own_linker(board, tmp_path, release):
    board.set(release=release)
    flags = ("--modes", "c18n", "--no-counters", "--out", tmp_path / "out", "--json")
    result = board.cheriscope("profile", script(tmp_path, "print(1)\n"), *flags)
    assert set(board.calls("start")) == {"P no - ld-elf-c18n.so.1"}
    assert stacks(tmp_path / "out", "c18n")[*VM, "gc_alloc"] == 400
    # 23.11 revokes, and neither its malloc nor its procstat can say that this was turned off.
    doubts = ["revocation was set, but this release cannot confirm that it took effect"]
    warnings = [each.removeprefix("c18n: ") for each in json.loads(result.stdout)["warnings"]]
    assert warnings == doubts * (release == "23.11")


@pytest.mark.slow
def test_local_target_warns_of_a_debug_kernel_and_lost_samples(board, tmp_path):
    board.set(kernel="GENERIC-MORELLO", lossy="yes", known_events="INST_RETIRED L1D_CACHE")
    environment = board.environment() | {"PATH": board.path, "CHERISCOPE_COUNTERS": "1"}
    flags = (*QUICK, "--target", "local", "--out", tmp_path / "out", "--json")
    result = cheriscope("profile", script(tmp_path, "print(1)\n"), *flags, env=environment)
    summary = json.loads(result.stdout)
    debug, lost = summary["warnings"]
    assert "debug kernel (GENERIC-MORELLO)" in debug
    assert "7 events were discarded" in lost
    assert "debug kernel" in (tmp_path / "out/index.html").read_text()
    assert list(summary["modes"][0]["counts"]) == ["INST_RETIRED", "L1D_CACHE"]
    assert board.calls("pmcstat")[:2] == ["65536 INST_RETIRED", "65536 L1D_CACHE"]
    assert gzip.decompress((tmp_path / "out/raw/purecap/samples.pmc.gz").read_bytes())[3] == 0xEE


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (("--target", "local"), 1, "local lacks CheriBSD on Morello"),
        (("--target", "ssh://"), 2, "is not of the form"),
        (("--target", "ssh://-oBatchMode"), 2, "is not of the form"),
        (("--target", "board"), 2, "choose from host, ssh://"),
        (("--target", "bundle", "--modes", "checked"), 2, "the hardware does the checking"),
        (("--target", "bundle", "--sampler", "perf"), 2, "choose from pmcstat"),
    ],
)
def test_what_cannot_work_is_refused_in_one_line(tmp_path, flags, status, message):
    result = cheriscope("profile", "pystone", *flags, cwd=tmp_path, status=status)
    (line,) = result.stderr.splitlines()
    assert message in line
