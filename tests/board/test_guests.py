"""CheriBSD under QEMU, and CHERI-RISC-V."""

import json
import os
import re
import shlex

import pytest

from support.commands import cheriscope
from support.profiles import script, stacks

MACHINES = {"morello": "aarch64c", "riscv64": "riscv64c"}
# From `cheribuild.py --get-config-option run-…-purecap/ssh-forwarding-port`, for user 1000.
PORTS = {"morello": 10005, "riscv64": 9999}
DURATION = re.compile(r"\d ?(s|ms|µs|ns|B/s)\b")


def port_of(architecture):
    return PORTS[architecture] + (os.getuid() - 1000) % 10000


def bench(board, folder, *flags, **options):
    flags += ("--modes", "hybrid,purecap,c18n", "--runs", 2, "--no-stock", "--out", folder / "out")
    flags += ("--measure", "counts", "--no-charts")
    return board.cheriscope("bench", script(folder, "print(1)\n"), *flags, **options)


@pytest.mark.parametrize("architecture", MACHINES)
def test_an_absent_guest_is_sought_at_cheribuilds_port_and_the_command_is_given(
    architecture, tmp_path
):
    refusing = f'echo "$@" >{shlex.quote(str(tmp_path / "asked"))}; exit 255'
    ssh = {"CHERISCOPE_SSH": shlex.join(["sh", "-c", refusing, "ssh"])}
    result = cheriscope("doctor", "--target", f"qemu-{architecture}", "--json", env=ssh, status=1)
    asked = (tmp_path / "asked").read_text()
    assert asked.startswith(f"-l root -p {port_of(architecture)} ") and "-- 127.0.0.1 " in asked
    target = f"run-{architecture}-purecap"
    assert json.loads(result.stdout)["checks"][0]["remedy"].endswith(
        f"./cheribuild.py {target} -d --{target}/extra-options='-icount shift=0'"
        f" --{target}/ssh-forwarding-port={port_of(architecture)}"
    )


def test_a_morello_guest_that_counts_nothing_is_not_ready(board, tmp_path):
    board.set(qemu="plain")
    checks = json.loads(board.cheriscope("doctor", "--json", status=1).stdout)["checks"]
    assert checks[0]["found"].endswith("emulated by QEMU")
    (lacking,) = (check for check in checks if check["found"] is None)
    assert "run-morello-purecap/extra-options='-icount shift=0'" in lacking["remedy"]
    assert "-icount shift=0" in bench(board, tmp_path, status=1).stderr


@pytest.mark.slow
def test_a_riscv_guest_that_counts_time_for_instructions_is_refused(board, tmp_path):
    board.set(qemu="plain", machine="riscv64c")
    stderr = bench(board, tmp_path, status=1).stderr
    assert "counts 2381 for 100 instructions; QEMU needs `-icount shift=0`" in stderr


@pytest.mark.parametrize(
    ("architecture", "title", "ratio"),
    [("morello", "Morello", 1.5), ("riscv64", "CHERI-RISC-V", 1.25)],
)
@pytest.mark.slow
def test_a_guest_gives_instructions_and_no_times(board, tmp_path, architecture, title, ratio):
    board.set(qemu="icount", machine=MACHINES[architecture])
    printed = " ".join(bench(board, tmp_path, "--verbose").stdout.split())
    assert f"purecap@tuned has {ratio:.2f}x the instructions of hybrid" in printed
    assert f"{title} emulated by QEMU" in printed
    assert not DURATION.search(printed)
    reported = cheriscope("report", tmp_path / "out", "--json").stdout
    metrics = {
        row["metric"]
        for row in json.loads(reported)["results"]
        if row["candidate_mean"] is not None
    }
    assert {"instructions", "crossings"} <= metrics
    assert not [each for each in metrics if re.search("time|cycles|refills|pause|second", each)]


@pytest.mark.slow
def test_a_morello_guest_is_profiled_by_instructions_alone(board, tmp_path):
    board.set(qemu="icount")
    flags = (script(tmp_path, "print(1)\n"), "--modes", "purecap", "--out", tmp_path / "out")
    assert "Morello emulated by QEMU" in board.cheriscope("profile", *flags).stdout
    assert stacks(tmp_path / "out", "purecap").total() == 720
    assert board.calls("pmcstat")[0].split()[1:] == ["INST_RETIRED"]
    refusal = board.cheriscope("profile", *flags, "--event", "L1D_CACHE", status=2).stderr
    assert "has no L1D_CACHE, only instructions" in refusal


@pytest.mark.slow
def test_real_riscv_hardware_has_times_and_cycles_from_its_own_compiler(board, tmp_path):
    board.set(machine="riscv64c")
    printed = " ".join(bench(board, tmp_path, sdk=False).stdout.split())
    assert "the time of hybrid" in printed and "cycles" in printed
    built = json.loads((tmp_path / "out/manifest.json").read_text())["details"]["builds"]
    assert [each["flags"][0] for each in built.values()] == [
        "-mabi=lp64d",
        *["-mabi=l64pc128d"] * 2,
    ]


@pytest.mark.slow
def test_the_ports_tests_run_on_riscv(board):
    board.set(qemu="plain", machine="riscv64c")
    result = board.cheriscope("doctor", "--json", "--tests", "basics/list1.py")
    assert json.loads(result.stdout)["tests"]["purecap"]["passed"] == ["basics/list1.py"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("profile pystone", "CHERI-RISC-V has no hwpmc, so nothing can sample its stacks"),
        ("review pystone -D MICROPY_OPT_COMPUTED_GOTO=0", "CHERI-RISC-V has no hwpmc"),
        ("bench pystone --modes hybrid,benchmark", "CHERI-RISC-V has no mode benchmark"),
        ("bench pystone --patch-codegen", "runs riscv64 code, not C64"),
        ("bench pystone --measure time", "emulated by QEMU has no times to report"),
        ("sweep pystone --vary heap=1M,2M --cost time", "has no time; use --cost instructions"),
        ("reproduce", "the study needs Morello's times and stacks"),
    ],
)
def test_what_a_riscv_guest_cannot_do_is_refused_by_name(board, tmp_path, command, cause):
    board.set(qemu="icount", machine="riscv64c")
    assert cause in board.cheriscope(*command.split(), cwd=tmp_path, status=2).stderr
    assert not any(tmp_path.iterdir())
