"""Builds the interpreter, in any mode and at any stage, with upstream's own makefiles."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

from cheriscope.building.cache import cache_key, cached, existing, log_path
from cheriscope.building.compilers import BOARD_PROBE, Compiler, native_compiler
from cheriscope.building.logged import job_count, run_logged
from cheriscope.errors import InputError
from cheriscope.files import write_atomically
from cheriscope.messages import step
from cheriscope.model.configuration import LWIP, OWN_STACK, STACK_LIBRARY, Configuration
from cheriscope.model.modes import STAGES, Mode, Stage
from cheriscope.programs import macros
from cheriscope.programs.micropython import lwip, mbedtls
from cheriscope.programs.micropython import source as sources
from cheriscope.programs.micropython.incremental import continue_from
from cheriscope.programs.micropython.user_source import MODULES
from cheriscope.runs.layout import INTERPRETER

# Raise this when a change to this file alters what is built.
_RECIPE_VERSION = 3
_PORT = Path("src/ports/unix")
_LINK_ARGUMENTS = "link-arguments"
# Of make's commands only the link starts with -o.
_RECORD_LINK = (
    f"""[ "$1" != -o ] || [ -e {_LINK_ARGUMENTS} ] || printf '%s\\n' "$@" >{_LINK_ARGUMENTS}"""
)
_RELEASE_TIME = 1744675200  # The banner's date is the release's, so that builds repeat exactly.
# What MicroPython's own make would obey. Our builds get a fixed environment, and never see them.
_UPSTREAM_SETTING = re.compile(
    r"USER_C_MODULES|FROZEN_MANIFEST|VARIANT_DIR|(C|CXX|LD)FLAGS_EXTRA|MICROPY_(PY|VFS|USE)_\w+"
)
_TLS_POLICY = f"variants/{sources.VARIANT}/tls_policy.yaml"
_MACRO_FOLDERS = ("py", "extmod", "lib", "shared", "ports/unix", MODULES)


def build_interpreter(
    configuration: Configuration, compiler: Compiler
) -> tuple[Path, str, tuple[str, ...]]:
    """Build the interpreter unless the cache has it. Returns its path, its key and its flags."""
    mode, stage, stack = configuration.mode, configuration.stage, configuration.stack
    defines = {name: value for name, value in configuration.defines.items() if name != LWIP}
    _refuse_upstream_settings()
    c_flags = _stage_flags(mode, stage, defines)
    source, ours = sources.tree_of(configuration.source), sources.patched_source()
    version = (
        configuration.source.version if configuration.source else sources.micropython_version()
    )
    wants_tls = stage == STAGES["tuned"] and str(defines.get("MICROPY_PY_SSL")) != "0"
    tls = mbedtls.source() if wants_tls else None
    if (source / lwip.FOLDER).exists() and not stack:
        raise InputError(f"a patch changes {lwip.FOLDER}, which needs -D {LWIP}={OWN_STACK}")
    stack_key = lwip.identity(stack, compiler) if stack else ()

    def entry_name(additions: tuple[str, ...], tree: Path = source) -> str:
        parts = (tree.name, compiler.identity, compiler.flags, compiler.make_variables, c_flags)
        probe = [BOARD_PROBE.read_bytes()] * compiler.for_board
        return (
            f"micropython-{cache_key(_RECIPE_VERSION, parts, tls and tls.name, additions, *probe)}"
        )

    def compile_and_link(folder: Path) -> None:
        require_macros(defines, source)
        finished = existing(entry_name((), ours)) if source != ours else None
        if not (finished and continue_from(finished / "src", ours, source, folder / "src")):
            shutil.copytree(source, folder / "src", ignore=shutil.ignore_patterns("tests"))
            if tls:
                mbedtls.add_to(folder / "src", tls)
        if compiler.for_board:
            shutil.copy(BOARD_PROBE, folder / _PORT / "variants" / sources.VARIANT)
        make(folder, entry_name(()))

    def add_stack(folder: Path) -> None:
        # The interpreter keeps its object code, apart from the few files that call sockets.
        shutil.copytree(cached(entry_name(()), compile_and_link) / "src", folder / "src")
        (folder / _PORT / _LINK_ARGUMENTS).unlink()
        _write_script(folder / _PORT / "ar", [_archiver()])
        added = (*lwip.add_to(folder / "src", source), *lwip.make_variables(str(stack), compiler))
        make(folder, entry_name(stack_key), "AR=./ar", *added)

    def make(folder: Path, entry: str, *for_stack: str) -> None:
        is_ours = version == sources.micropython_version()
        cross = _mpy_cross(sources.pristine_source() if is_ours else source, version)
        variables = [
            f"CFLAGS_EXTRA={' '.join(c_flags)}",
            f"VARIANT={sources.VARIANT}",
            "BUILD=build",
            "MICROPY_MPYCROSS=./mpy-cross",
            *([f"USER_C_MODULES=../../{MODULES}"] if (source / MODULES).is_dir() else []),
            *([f"LDFLAGS_EXTRA=--policy={_TLS_POLICY}"] if tls and mode.isolates else []),
            *for_stack,
        ]
        _write_script(folder / _PORT / "mpy-cross", [str(cross)])
        shown = configuration.defines if for_stack else defines
        settings = (f"{name}={value}" for name, value in shown.items())
        counting = ["counting"] * configuration.counting
        what = f"MicroPython ({', '.join([mode.name, stage.name, *settings, *counting])})"
        what += " with your changes" * (source != ours)
        _make(what, entry, folder / _PORT, compiler, variables, version)
        _empty(folder / _PORT / "build/genhdr/qstr.i.last")
        (folder / _PORT / "build" / INTERPRETER).rename(folder / INTERPRETER)
        if (library := folder / _PORT / "build" / STACK_LIBRARY).exists() and not compiler.on_board:
            shutil.copy(library, folder)

    def compiled() -> Path:
        return cached(entry_name(stack_key), add_stack if stack else compile_and_link)

    def link_again(folder: Path) -> None:
        # Builds that differ only at link time share their object code, byte for byte.
        port = compiled() / _PORT
        recorded = (port / _LINK_ARGUMENTS).read_text().splitlines()
        command = ["./cc", *recorded, *compiler.link_flags, "-o", str(folder / INTERPRETER)]
        log_path(name).unlink(missing_ok=True)
        run_logged(f"linking MicroPython ({mode.name})", command, log_path(name), cwd=port)

    name = entry_name((*stack_key, *compiler.link_flags))
    folder = cached(name, link_again) if compiler.link_flags else compiled()
    flags = (*compiler.flags, *c_flags, *compiler.link_flags)
    return folder / INTERPRETER, name.partition("-")[2], flags


def _refuse_upstream_settings() -> None:
    for name, value in os.environ.items():
        if value and _UPSTREAM_SETTING.fullmatch(name):
            hint = ", and give --c-modules" if name == "USER_C_MODULES" else ""
            raise InputError(f"{name} is set, but these builds do not use it; unset it{hint}")


def _stage_flags(mode: Mode, stage: Stage, defines: Mapping[str, object]) -> tuple[str, ...]:
    """The -D flags that select a stage and a quarantine, and override tunables."""
    level = stage.level
    if mode.pointer_bytes == 8:
        # Following the pointer's size changes nothing here, so those stages share one build.
        level = max(level, STAGES["scaled"].level)
    quarantine = {"MICROPY_GC_QUARANTINE": 1} if mode.revoke else {}
    settings = {"MICROPY_CHERI_STAGE": level, **quarantine, **dict(sorted(defines.items()))}
    return macros.define_flags(settings)


def require_macros(names: Collection[str], source: Path) -> None:
    macros.require_used(names, (source / folder for folder in _MACRO_FOLDERS), "MicroPython")


def _archiver() -> str:
    """LLVM's own, which lies beside clang. A machine need not have binutils."""
    beside = Path(native_compiler().command[0]).resolve().with_name("llvm-ar")
    return str(beside) if beside.exists() else "ar"


def _mpy_cross(source: Path, version: str) -> Path:
    """The bytecode compiler that freezes asyncio. It runs on this machine, whatever the target."""
    compiler = native_compiler()
    name = f"mpy-cross-{cache_key(source.name)}"

    def build(folder: Path) -> None:
        tree = folder / "src"
        shutil.copytree(source, tree, ignore=shutil.ignore_patterns("tests"))
        variables = ["COPT=-O0", "CWARN=-w", "STRIP=", "SIZE=true"]
        _make("mpy-cross", name, tree / "mpy-cross", compiler, variables, version)
        (tree / "mpy-cross/build/mpy-cross").rename(folder / "mpy-cross")
        shutil.rmtree(tree)

    return cached(name, build) / "mpy-cross"


def _make(
    what: str,
    entry: str,
    folder: Path,
    compiler: Compiler,
    variables: list[str],
    version: str,
) -> None:
    """Run make in `folder`, through a script that stays there so that the build can be repeated.

    Its tools get plain relative names, since make cannot quote a path.
    """
    _write_script(folder / "cc", [*compiler.command, *compiler.flags], _RECORD_LINK)
    _write_script(folder / "python", [sys.executable, "-B"])
    fixed = [f"MICROPY_GIT_TAG=v{version}", f"SOURCE_DATE_EPOCH={_RELEASE_TIME}"]
    make = ["gmake" if shutil.which("gmake") else "make", "CC=./cc", "PYTHON=./python"]
    _write_script(folder / "remake", ["env", *fixed, *make, *compiler.make_variables, *variables])
    log = log_path(entry)
    log.unlink(missing_ok=True)
    with step(f"Building {what}") as status:
        command = ["./remake", f"-j{job_count()}"]
        if launcher := compiler.launcher():
            _write_script(folder / "launched-cc", [*launcher, "./cc"])
            command.append("CC=./launched-cc")
        run_logged(f"building {what}", command, log, cwd=folder, status=status)


def _empty(path: Path) -> None:
    """Save the space of a file whose date is all that make still needs."""
    before = path.stat()
    os.truncate(path, 0)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def _write_script(path: Path, command: list[str], first: str = "") -> None:
    script = f'#!/bin/sh\n{first}\nexec {shlex.join(command)} "$@"\n'
    # make would rebuild whatever depends on a tool that has been touched.
    if not path.exists() or path.read_text() != script:
        write_atomically(path, script)
        path.chmod(0o755)
