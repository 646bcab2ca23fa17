"""What the stand-in programs need Python for. Usage: helper.py SHARED ACTION ARGUMENT..."""

import struct
import sys
from contextlib import suppress
from pathlib import Path

from elftools.elf.elffile import ELFFile

from support.hwpmc_logs import FROM_TABLE, Log

SHELL, INTERPRETER = 70, 71
PROGRAM_BASE, LINKER_BASE, LIBRARY_BASE = 0x100000, 0x40000000, 0x50000000
TRAMPOLINE = LIBRARY_BASE + 0x900120


def host_interpreter(_shared, flags, link):
    from cheriscope.building.compilers import host_compiler
    from cheriscope.model.configuration import Configuration
    from cheriscope.model.modes import BASELINE_MODE, DEFAULT_STAGE
    from cheriscope.programs.micropython.program import MicroPython

    defines = dict(flag.split("=") for flag in flags.split("-D") if flag)
    wanted = Configuration(BASELINE_MODE, DEFAULT_STAGE, defines=defines)
    with suppress(FileExistsError):
        Path(link).symlink_to(MicroPython().build(wanted, host_compiler(wanted)).path)


def _layout(path, base):
    """Where it is loaded, its first page of code, and an address inside each function."""
    with Path(path).open("rb") as file:
        elf = ELFFile(file)
        base = base if elf["e_type"] == "ET_DYN" else 0
        code = next(s for s in elf.iter_segments("PT_LOAD") if s["p_flags"] & 1)
        symbols = elf.get_section_by_name(".symtab").iter_symbols()
        inside = {s.name: base + (s["st_value"] & ~1) + 8 for s in symbols}
        return base, base + (code["p_vaddr"] & ~0xFFF), inside


def samples(shared, path, period, root, linker, compartments, dear_crossings, chains):
    """300 samples in the VM and 20 in memcpy; in gc_alloc 100 for hybrid, or 400 for purecap.

    Dear crossings add 30 in a trampoline, and 10 in memcpy beyond it.
    """
    name = "program" if Path("../program").exists() else "micropython"
    program, libc = Path("..", name).resolve(), f"{root}/lib/libc.so.7"
    base, page, at = _layout(program, PROGRAM_BASE)
    _, library_page, in_library = _layout(libc, LIBRARY_BASE)
    log = Log(Path(shared, "pmclog_writer")).allocate(event=7, flags=FROM_TABLE, period=period)
    log.add("exec", SHELL, LINKER_BASE, PROGRAM_BASE, "/bin/sh").sample(SHELL, 0x123456, times=9)
    log.add("fork", SHELL, INTERPRETER)
    if "c18n" in linker:
        log.add("exec", INTERPRETER, 0, LINKER_BASE, f"{root}/libexec/{linker}")
        log.add("map-in", INTERPRETER, page, program)
    else:
        log.add("exec", INTERPRETER, LINKER_BASE, base, program)
    log.add("map-in", INTERPRETER, library_page, libc)
    chain = (at["mp_execute_bytecode"], at["main"], at["_start"])
    log.sample(INTERPRETER, *(chain if chains else chain[:1]), times=300)
    callers = chain if chains else ()
    log.sample(INTERPRETER, at["gc_alloc"], *callers, times=400 if base else 100)
    log.sample(INTERPRETER, in_library["memcpy"], *callers, times=20)
    if compartments != "-" and dear_crossings:
        log.sample(INTERPRETER, TRAMPOLINE, *callers, times=30)
        log.sample(INTERPRETER, in_library["memcpy"], TRAMPOLINE, *callers, times=10)
    log.write(Path(path))


def linker_statistics(_shared, path, switches):
    """Version 1: 5 compartments, 3 stacks, 212 trampolines on 2 pages, and 40,960 bytes."""
    Path(path).write_bytes(struct.pack("<7Q", 1, 5, 3, 212, 2, 40960, int(switches)))


if __name__ == "__main__":
    shared, action, *arguments = sys.argv[1:]
    actions = {
        "host-interpreter": host_interpreter,
        "linker-statistics": linker_statistics,
        "samples": samples,
    }
    actions[action](shared, *arguments)
