"""The host behind the Target interface, as the benchmark harness uses it."""

import json
import os
from dataclasses import replace

import pytest

from cheriscope.measuring.jobs import build_for
from cheriscope.model.configuration import Configuration
from cheriscope.model.measurement import Sampling
from cheriscope.model.modes import BASELINE_MODE, DEFAULT_STAGE
from cheriscope.model.workload import Workload
from cheriscope.programs.micropython.catalogue import resolve
from cheriscope.runs.samplers import read_recording
from cheriscope.targets import open_target
from cheriscope.targets.interface import JobFailed, JobTimedOut
from support.commands import cheriscope

MIB = 1 << 20


@pytest.fixture
def host():
    with open_target("host") as target:
        yield target


def job(host, workload, heap_bytes=None, **settings):
    if isinstance(workload, str):
        workload = Workload("test", "main.py", {"main.py": workload.encode()})
    build = build_for(host, Configuration(BASELINE_MODE, DEFAULT_STAGE))
    return replace(build.program.command(build, workload, heap_bytes), **settings)


@pytest.mark.slow
def test_peak_memory_is_the_interpreters_own(host, tmp_path):
    idle, busy = (
        host.run(job(host, source, heap_bytes=64 * MIB), tmp_path).measurement.peak_memory_bytes
        for source in ("pass", "bytearray(40 << 20)")
    )
    assert idle < 10 * MIB
    assert 38 * MIB < busy - idle < 43 * MIB


@pytest.mark.slow
def test_a_native_run_is_pinned_and_its_caller_is_not(host, tmp_path):
    cores = os.sched_getaffinity(0)
    host.run(job(host, "print(open('/proc/self/status').read())", core=min(cores)), tmp_path)
    assert f"Cpus_allowed_list:\t{min(cores)}\n" in (tmp_path / "stdout").read_text()
    assert os.sched_getaffinity(0) == cores


@pytest.mark.slow
def test_native_failures_are_told_apart(host, tmp_path):
    with pytest.raises(JobTimedOut):
        host.run(job(host, "while True: pass", timeout=0.05), tmp_path)
    with pytest.raises(JobFailed, match="killed by signal 11"):
        host.run(job(host, "import uctypes; uctypes.bytes_at(8, 8)"), tmp_path)
    with pytest.raises(JobFailed, match="exited with status 139"):
        host.run(job(host, "raise SystemExit(139)"), tmp_path)


@pytest.mark.slow
def test_a_wrong_answer_fails_the_job(host, tmp_path):
    wrong = replace(resolve("pystone", size="small"), expected="something else")
    with pytest.raises(JobFailed, match="wrong answer"):
        host.record(job(host, wrong), tmp_path, Sampling("callgrind"))


@pytest.mark.slow
def test_counts_repeat_and_are_the_same_with_and_without_stacks(host, tmp_path, monkeypatch):
    pystone = job(host, resolve("pystone", size="small"))
    counted = host.count(pystone, tmp_path / "a")
    monkeypatch.setenv("MICROPYPATH", "x" * 5000)
    host.record(pystone, tmp_path / "a much longer name", Sampling("callgrind"))
    recorded = read_recording("callgrind", tmp_path / "a much longer name").measurement
    assert recorded == replace(counted.measurement, index_shifts=None)  # A report counts those.
    assert counted.measurement.count("INST_RETIRED") > 1_000_000
    assert counted.measurement.count("CPU_CYCLES") is None
    assert counted.outcome.seconds is None


def test_doctor_finds_this_machine_ready():
    assert cheriscope("doctor").stdout.endswith("Ready to profile.\n")


def test_doctor_names_what_is_missing_and_its_remedy(tmp_path):
    report = json.loads(
        cheriscope("doctor", "--json", env={"PATH": str(tmp_path)}, status=1).stdout
    )
    (valgrind,) = (check for check in report["checks"] if check["subject"].startswith("valgrind"))
    assert (report["ready"], valgrind["found"]) == (False, None)
    assert valgrind["remedy"] == "sudo apt-get install valgrind"
