"""The port on other systems and processors, built with zig's clang, headers and C libraries."""

import shlex
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

from cheriscope.building.cheribsd import confirm_abi
from cheriscope.building.compilers import BOARD_PROBE
from cheriscope.errors import RunError
from cheriscope.model.architectures import MORELLO, RISCV
from cheriscope.model.configuration import Configuration
from cheriscope.model.modes import DEFAULT_STAGE, MODES
from cheriscope.programs.micropython.program import MicroPython
from cheriscope.programs.micropython.upstream_tests import matching
from cheriscope.targets import open_target
from support.cross_builds import HYBRID, ZIG, cross_build, zig_cc
from support.upstream_runner import run_suite

pytestmark = pytest.mark.slow

CHURN = """
import gc
kept = {}
for n in range(30000):
    kept[n % 701] = [n] * (n * 7 % 150)
gc.collect()
print(sum(sum(each) for each in kept.values()))
"""


def check_is_the_port_for_freebsd(path, machine="EM_AARCH64"):
    with path.open("rb") as file:
        elf = ELFFile(file)
        (loader,) = elf.iter_segments("PT_INTERP")
        assert (elf["e_machine"], loader.get_interp_name()) == (machine, "/libexec/ld-elf.so.1")
        needed = {tag.needed for tag in elf.get_section_by_name(".dynamic").iter_tags("DT_NEEDED")}
        imported = {symbol.name for symbol in elf.get_section_by_name(".dynsym").iter_symbols()}
        defined = {symbol.name for symbol in elf.get_section_by_name(".symtab").iter_symbols()}
    assert "libc.so.7" in needed
    assert {"_setjmp", "pthread_create", "socket"} <= imported
    assert "longjmp" not in imported  # Its pair saves the signal mask, with a system call.
    assert {"mp_execute_bytecode", "gc_alloc", "cheriscope_phase_mark"} <= defined


@pytest.mark.parametrize(
    ("architecture", "machine"),
    [(MORELLO, "EM_AARCH64"), pytest.param(RISCV, "EM_RISCV", marks=pytest.mark.full)],
)
def test_the_port_compiles_and_links_for_freebsd_without_a_warning(architecture, machine):
    path = cross_build(f"{architecture.machine}-freebsd", "UNAME_S=FreeBSD", "COPT=-O0")
    check_is_the_port_for_freebsd(path, machine)
    confirm_abi(path, MODES["hybrid"], architecture)
    with pytest.raises(RunError, match="built for the hybrid ABI, where mode purecap needs"):
        confirm_abi(path, MODES["purecap"], architecture)


@pytest.mark.full
def test_the_port_and_its_quarantine_compile_and_link_for_macos():
    wanted = Configuration(MODES["hybrid"], DEFAULT_STAGE, defines={"MICROPY_GC_QUARANTINE": 1})
    path = cross_build("aarch64-macos", "UNAME_S=Darwin", "COPT=-O0", wanted=wanted)
    assert path.read_bytes().startswith(b"\xcf\xfa\xed\xfe")  # Mach-O


@pytest.mark.full
@pytest.mark.parametrize("processor", ["aarch64", "riscv64", "s390x"])
def test_the_port_passes_upstreams_basics_on_other_processors(processor, tmp_path):
    built, emulated = cross_build(f"{processor}-linux-musl"), tmp_path / "micropython"
    emulated.write_text(f'#!/bin/sh\nexec qemu-{processor} {shlex.quote(str(built))} "$@"\n')
    emulated.chmod(0o755)
    verdicts = run_suite(emulated, tmp_path / "failures", matching(["basics/*.py"]))
    assert [name for name, verdict in verdicts.items() if verdict == "FAIL"] == []
    assert list(verdicts.values()).count("pass") > 500
    # Few of those fill the heap, and its tables are what depends on the order of bytes.
    expected = sum(n * (n * 7 % 150) for n in range(30000 - 701, 30000))
    assert subprocess.check_output([emulated, "-c", CHURN], text=True) == f"{expected}\n"


@pytest.mark.full
def test_the_probe_sees_that_qemu_without_icount_miscounts(tmp_path):
    (tmp_path / "main.c").write_text("int main(void) { return 1; }")
    build = [ZIG, "cc", "-target", "riscv64-linux-musl", "main.c", BOARD_PROBE, "-o", "probed"]
    subprocess.run(build, cwd=tmp_path, check=True)
    command = ["qemu-riscv64", "-E", "CHERISCOPE_INSPECTION=1", tmp_path / "probed"]
    done = subprocess.run(command, input="", capture_output=True, text=True, check=True)
    name, _, counted = done.stderr.partition("=")
    assert name == "counted_for_100" and int(counted) != 100


@pytest.mark.full
def test_headers_generated_here_suit_a_real_freebsd_compiler_on_the_board(board, monkeypatch):
    without_morello = "[ $# = 1 ] || shift 2"  # Its -march and -mabi come first.
    (board.folder / "bin/cc").write_text(
        f"#!/bin/sh\n{without_morello}\n{zig_cc('aarch64-freebsd')}"
    )
    for name, value in board.environment(sdk=False).items():
        monkeypatch.setenv(name, value)
    with open_target(board.target) as target:
        check_is_the_port_for_freebsd(target.build(MicroPython(), HYBRID).path)
