"""`bench lwip`: the three arrangements, on the host and on a board."""

import json
from collections import Counter

import pytest
from elftools.elf.elffile import ELFFile

from cheriscope.model.configuration import Configuration
from cheriscope.model.modes import DEFAULT_STAGE, MODES
from support.bench_runs import TIMING_ONLY, bench, made_up_run, stored
from support.commands import cheriscope
from support.cross_builds import cross_build
from support.profiles import script

NANOSECOND = 1e-9
OPENING = """\
A compartment around an application and its stack adds 30 ns to a write (published: 125 ns more)
A compartment for the stack alone adds 0 ns to a write, which may be noise (published: 200 ns more).
A second application on that stack adds 770 ns to a write (published: 19,000 ns more), and takes its
p99 from 50 µs to 80 µs.

lwIP in purecap@tuned and c18n@tuned: host model
arrangement      apps  Mbit/s  published   write    adds  published    p99  waited
---------------  ----  ------  ---------  ------  ------  ---------  -----  ------
no compartments     1   4,000        941  100 ns                     50 µs    2.0%
no compartments     2   2,400        757  110 ns   10 ns             80 µs    2.0%
own stack           1   3,900             130 ns   30 ns     125 ns  50 µs    2.0%
own stack           2   2,300        757  145 ns   15 ns             80 µs    2.0%
shared stack        1   3,800        941  130 ns    0 ns     200 ns  50 µs    2.0%
shared stack        2   1,900   531, 410  900 ns  770 ns  19,000 ns  80 µs    2.0%
Rates are for each application. "Write" is the mean without outliers, and "adds" is beyond the step
before.

Figures: host model. --verbose prints more.
"""
WRITES = """
import socket, _profiling
sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
address = socket.getaddrinfo("127.0.0.1", 9)[0][-1]
for _ in range(700):
    sender.sendto(b"x", address)
"""


def writes_of(nanoseconds, slowest=50_000):
    """Three processes. Of each one's 100 writes, two are outliers."""
    each = [
        {"latencies": [nanoseconds * drift * NANOSECOND] * 98 + [slowest * NANOSECOND] * 2}
        for drift in (1 / 1.001, 1, 1.001)
    ]
    return {"time": [1, 1, 1], "each": each, "figures": {"writes_that_waited": 2}}


def rate_of(megabits):
    return {"time": [1, 1, 1], "series": {"throughput_bytes_per_second": [megabits * 125_000]}}


@pytest.fixture
def made_up(tmp_path):
    figures = {
        "hybrid@tuned+own": (90, 95, 5000, 3000),
        "purecap@tuned+own": (100, 110, 4000, 2400),
        "c18n@tuned+own": (130, 145, 3900, 2300),
        "c18n@tuned+shared": (130, 900, 3800, 1900),
    }
    cells = {}
    for name, (one, two, alone, each) in figures.items():
        cells["lwip_write", name] = writes_of(one)
        cells["lwip_write_two", name] = writes_of(two, slowest=80_000)
        cells["lwip_throughput", name] = rate_of(alone)
        cells["lwip_throughput_two", name] = rate_of(each)
    return made_up_run(tmp_path / "run", cells)


@pytest.mark.slow
def test_the_report_opens_with_each_step_beside_the_published_one(made_up):
    assert cheriscope("report", made_up).stdout == OPENING


@pytest.mark.slow
def test_the_json_names_the_step_before_each(made_up):
    rows = json.loads(cheriscope("report", made_up, "--json").stdout)["network_stack"]
    steps = {(row["configuration"], row["applications"]): row["step_from"] for row in rows}
    assert steps["hybrid@tuned+own", 1] is None
    assert steps["c18n@tuned+own", 1] == "purecap@tuned+own"
    assert steps["c18n@tuned+shared", 1] == "c18n@tuned+own"
    assert rows[-1]["added_seconds"] == pytest.approx(770 * NANOSECOND)
    assert rows[-1]["published"]["megabits"] == [531, 410]


@pytest.mark.slow
def test_a_workload_for_lwip_never_runs_on_the_kernels_stack():
    refused = cheriscope("heap", "lwip_write", "--modes=hybrid", status=2)
    assert refused.stderr.endswith("cheriscope: lwip_write needs lwIP (-D LWIP=own)\n")


@pytest.mark.full
def test_one_command_measures_every_arrangement(tmp_path):
    flags = ("--modes=purecap,c18n", "--size=small", "--runs=1", *TIMING_ONLY, "--json")
    report = json.loads(bench(tmp_path / "run", "lwip", *flags).stdout)
    assert not [each for each in report["warnings"] if "were waiting" in each]
    rows = report["network_stack"]
    arrangements = ["none", "own", "shared, no compartments", "shared"]
    assert [(row["arrangement"], row["applications"]) for row in rows] == [
        (each, applications) for each in arrangements for applications in (1, 2)
    ]
    assert all(row["bytes_per_second"] > 0 and row["write_seconds"] > 0 for row in rows)
    timed = Counter(
        (each["task"]["workload"], len(each["outcome"]["latencies"]))
        for each in stored(tmp_path / "run")
    )
    assert timed["lwip_write", 2048] == timed["lwip_write_two", 4096] == 4


@pytest.mark.full
@pytest.mark.parametrize(("stack", "crossings"), [("own", {}), ("shared", {"stack_send": 700})])
def test_only_a_shared_stack_is_crossed_into_and_once_for_each_call(tmp_path, stack, crossings):
    flags = ("--modes=c18n", "-D", f"LWIP={stack}", "--no-counters", "--no-stock", "--json")
    ran = cheriscope("profile", script(tmp_path, WRITES), *flags, "--out", tmp_path / "run")
    counts = {
        r["function"]: r["crossings"] for r in json.loads(ran.stdout)["crossings"]["functions"]
    }
    assert {name: n for name, n in counts.items() if name == "stack_send"} == crossings
    assert counts["pthread_mutex_unlock"] >= 700  # The stack's own calls cross in both.


@pytest.mark.full
@pytest.mark.parametrize("sdk", [True, False])
def test_a_board_gets_the_shared_stack_beside_its_interpreter(board, tmp_path, sdk):
    flags = ("--modes=purecap,c18n", "--size=small", "--runs=1", *TIMING_ONLY, "--no-charts")
    ran = board.cheriscope(
        "bench", "lwip_write_two", *flags, "--json", "--out", tmp_path / "run", sdk=sdk
    )
    report = json.loads(ran.stdout)
    assert "Stand-in for Morello" in report["label"]
    assert [row["arrangement"] for row in report["network_stack"]][1::2] == ["own", "shared"]


@pytest.mark.full
def test_for_freebsd_the_shared_stack_is_a_library_with_only_functions_to_offer():
    wanted = Configuration(MODES["hybrid"], DEFAULT_STAGE).with_stack("shared")
    program = cross_build("aarch64-freebsd", "UNAME_S=FreeBSD", "COPT=-O0", wanted=wanted)
    with program.open("rb") as file, program.with_name("liblwip.so").open("rb") as library:
        tags = list(ELFFile(file).get_section_by_name(".dynamic").iter_tags())
        symbols = ELFFile(library).get_section_by_name(".dynsym").iter_symbols()
        offered = {s.name: s["st_info"]["type"] for s in symbols if s["st_shndx"] != "SHN_UNDEF"}
    assert "liblwip.so" in [tag.needed for tag in tags if tag["d_tag"] == "DT_NEEDED"]
    assert ["$ORIGIN" in tag.runpath for tag in tags if tag["d_tag"] == "DT_RUNPATH"] == [True]
    assert offered["stack_send"] == "STT_FUNC"
    assert {(name[:6], kind) for name, kind in offered.items()} == {("stack_", "STT_FUNC")}
