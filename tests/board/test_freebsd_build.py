"""The port really compiles and links for aarch64 FreeBSD, with zig's clang and FreeBSD headers."""

import shlex
from importlib.metadata import version
from pathlib import Path

import pytest
import ziglang
from elftools.elf.elffile import ELFFile

from cheriscope.building.compilers import Compiler
from cheriscope.building.morello import confirm_abi
from cheriscope.errors import RunError
from cheriscope.model.configuration import Configuration
from cheriscope.model.modes import DEFAULT_STAGE, MODES
from cheriscope.programs.micropython.program import MicroPython
from cheriscope.targets import open_target

pytestmark = pytest.mark.slow

HYBRID = Configuration(MODES["hybrid"], DEFAULT_STAGE)
ZIG = Path(ziglang.__file__).parent
# `zig cc -E` would read this machine's headers when it is given several files.
PREPROCESS = "-nostdlibinc " + shlex.join(
    f"-isystem{ZIG / 'lib/libc/include' / name}"
    for name in ("aarch64-freebsd-none", "generic-freebsd")
)
ZIG_CC = (
    f'case " $* " in *" -E "*) set -- {PREPROCESS} "$@" ;; esac\n'
    f'exec {shlex.quote(str(ZIG / "zig"))} cc -target aarch64-freebsd "$@"'
    " -Wno-unterminated-string-initialization\n"  # Upstream predates this warning.
)


def check_is_the_port_for_freebsd(path):
    with path.open("rb") as file:
        elf = ELFFile(file)
        (loader,) = elf.iter_segments("PT_INTERP")
        assert (elf["e_machine"], loader.get_interp_name()) == (
            "EM_AARCH64",
            "/libexec/ld-elf.so.1",
        )
        needed = {tag.needed for tag in elf.get_section_by_name(".dynamic").iter_tags("DT_NEEDED")}
        imported = {symbol.name for symbol in elf.get_section_by_name(".dynsym").iter_symbols()}
        defined = {symbol.name for symbol in elf.get_section_by_name(".symtab").iter_symbols()}
    assert "libc.so.7" in needed
    assert {"_setjmp", "pthread_create", "socket"} <= imported
    assert "longjmp" not in imported  # Its pair saves the signal mask, with a system call.
    assert {"mp_execute_bytecode", "gc_alloc", "cheriscope_phase_mark"} <= defined


def test_the_port_cross_compiles_and_links_without_a_warning():
    compiler = Compiler(
        ("/bin/sh", "-c", ZIG_CC, "cc"),
        "zig cc",
        identity=f"zig {version('ziglang')}",
        make_variables=("UNAME_S=FreeBSD", "COPT=-O0"),
    )
    build = MicroPython().build(HYBRID, compiler)
    check_is_the_port_for_freebsd(build.path)
    confirm_abi(build.path, MODES["hybrid"])
    with pytest.raises(RunError, match="built for the hybrid ABI, where mode purecap needs"):
        confirm_abi(build.path, MODES["purecap"])


@pytest.mark.full
def test_headers_generated_here_suit_a_real_freebsd_compiler_on_the_board(board, monkeypatch):
    without_morello = "[ $# = 1 ] || shift 2"  # Its -march and -mabi come first.
    (board.folder / "bin/cc").write_text(f"#!/bin/sh\n{without_morello}\n{ZIG_CC}")
    for name, value in board.environment(sdk=False).items():
        monkeypatch.setenv(name, value)
    with open_target(board.target) as target:
        check_is_the_port_for_freebsd(target.build(MicroPython(), HYBRID).path)
