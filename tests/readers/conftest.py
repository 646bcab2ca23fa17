from functools import partial
from types import SimpleNamespace

import pytest

from support.elf_files import LINKER, build_elf, functions_in_assembly
from support.hwpmc_logs import Log, build_log_writer


@pytest.fixture(scope="session")
def new_log(tmp_path_factory):
    return partial(Log, build_log_writer(tmp_path_factory.mktemp("writer")))


@pytest.fixture(scope="session")
def board(tmp_path_factory):
    """The files of a purecap system, under `root`."""
    root = tmp_path_factory.mktemp("board's root")

    def build(path, *functions, **how):
        return build_elf(root / path.lstrip("/"), functions_in_assembly(*functions), **how)

    return SimpleNamespace(
        root=root,
        purecap=build("/bin/purecap", "_start", "main", "work", "die", "after_die", "_ZN2vm3runEi"),
        benchmark=build("/bin/benchmark", "_start", "main", "work", abi="benchmark"),
        hybrid=build("/bin/hybrid", "_start", "old_main", abi="hybrid", kind="executable"),
        static=build("/bin/static", "helper", "_start", kind="static-pie"),
        libc=build("/lib/libc.so.7", "memcpy", "qsort", "init", kind="library"),
        libm=build("/lib/libm.so.5", "remquo", "floor", "init", kind="library"),
        linker=build(LINKER, "bind", "_start", kind="library"),
        hybrid_linker=build(
            "/libexec/ld-elf64.so.1", "bind64", "_start", abi="hybrid", kind="library"
        ),
        benchmark_linker=build(
            "/libexec/ld-elf64cb.so.1", "bind64cb", abi="benchmark", kind="library"
        ),
        kernel=build("/boot/kernel/kernel", "handle_el0", "vm_fault", kind="kernel"),
        module=build("/boot/kernel/hwpmc.ko", "pmc_hook", kind="library"),
    )
