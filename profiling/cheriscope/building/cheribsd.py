"""Builds for CheriBSD: with an SDK here, or as a recipe for the board's own compiler."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from cheriscope.building.cache import cache_key, digest_files, files_under
from cheriscope.building.compilers import Compiler, native_compiler
from cheriscope.building.program import Build, Program
from cheriscope.errors import InputError, RunError
from cheriscope.model.architectures import Architecture
from cheriscope.model.configuration import Configuration
from cheriscope.model.modes import Mode
from cheriscope.symbols.elf import BENCHMARK, HYBRID, PURECAP, load_elf

SDK_VARIABLE = "CHERI_SDK"
# Warnings stay warnings, as each CHERI compiler has some of its own.
MAKE_VARIABLES = ("UNAME_S=FreeBSD", "CWARN=-Wall")

# The board's cc zeroes locals unless it is told not to, and an SDK does not.
_NO_ZEROING = "-ftrivial-auto-var-init=uninitialized"
# By ABI, in order of preference. cheribuild writes none for the benchmark ABI.
_CONFIGURATIONS = {
    "aapcs": ("hybrid-for-purecap-rootfs", "hybrid"),
    "purecap": ("purecap",),
    "purecap-benchmark": ("purecap",),
}
_VERSION_HEADER = "usr/include/sys/param.h"
_ELF_ABIS = {"aapcs": HYBRID, "purecap": PURECAP, "purecap-benchmark": BENCHMARK}
_RECORDER = Path(__file__).with_name("recording_cc.sh")
# By pointer size: what the board's compiler will predefine, for the preprocessor here.
_MACROS = {
    8: ("-U__CHERI_PURE_CAPABILITY__",),
    16: ("-D__CHERI_PURE_CAPABILITY__=2", "-U__SIZEOF_POINTER__", "-D__SIZEOF_POINTER__=16"),
}
_SOURCE_SUFFIXES = (".c", ".h", ".S")


@dataclass(frozen=True)
class Sdk:
    """A cross compiler in cheribuild's layout."""

    tools: Path
    """Its bin folder."""
    architecture: Architecture

    def configuration(self, kind: str) -> Path:
        return self.tools / f"cheribsd-{self.architecture.name}-{kind}.cfg"

    def version(self) -> str:
        clang = self.tools / "clang"
        try:
            banner = subprocess.run(
                [clang, "--version"], capture_output=True, text=True, check=True
            )
        except (OSError, subprocess.CalledProcessError) as error:
            raise InputError(f"{clang}: does not run on this machine") from error
        return banner.stdout.partition("\n")[0]


def find_sdk(architecture: Architecture) -> Sdk | None:
    """None if the board's own compiler is to be used."""
    named = os.environ.get(SDK_VARIABLE)
    if named == "":
        return None
    default = Path(architecture.default_sdk)
    root = Path(named or default).expanduser().absolute()
    fault = (
        f"not a {architecture.title} SDK, which has bin/clang and"
        f" bin/{Sdk(root, architecture).configuration('purecap').name}; cheribuild's is {default}"
    )
    for folder in (root / "bin", root / default.name / "bin", root):
        sdk = Sdk(folder, architecture)
        if (folder / "clang").is_file() and sdk.configuration("purecap").is_file():
            fault = _sysroot_fault(sdk.configuration("purecap"), architecture)
            if not fault:
                return sdk
            break
    if named:
        raise InputError(f"{SDK_VARIABLE}: {named}: {fault}")
    return None


def cross_build(sdk: Sdk, program: Program, wanted: Configuration) -> Build:
    mode = wanted.mode
    choices = [sdk.configuration(kind) for kind in _CONFIGURATIONS[str(mode.board_abi)]]
    configuration = next((each for each in choices if each.is_file()), None)
    if configuration is None:
        raise InputError(f"{sdk.tools}: has no {choices[0].name}, which mode {mode.name} needs")
    if fault := _sysroot_fault(configuration, sdk.architecture):
        raise InputError(f"{configuration}: {fault}")
    version = sdk.version()
    compiler = Compiler(
        (str(sdk.tools / "clang"), "--config", str(configuration)),
        f"{version}, with {configuration.name}",
        identity=cache_key(version, configuration.read_bytes(), _sysroot_digest(configuration)),
        flags=(sdk.architecture.abi_flag(mode),),
        for_board=True,
        make_variables=MAKE_VARIABLES,
    )
    build = program.build(wanted, compiler)
    confirm_abi(build.path, mode, sdk.architecture)
    return build


def _sysroot(configuration: Path) -> Path | None:
    """The one that a configuration file names. clang reads <CFGDIR> as that file's folder."""
    named = re.findall(
        r"^[^#\n]*--sysroot[=\s]\s*(.+)", configuration.read_text(errors="replace"), re.M
    )
    if not named:
        return None
    path = named[-1].strip().strip("\"'").replace("<CFGDIR>", str(configuration.parent))
    return Path(path).resolve()


def _sysroot_fault(configuration: Path, architecture: Architecture) -> str:
    root = _sysroot(configuration)
    if root is None or (root / _VERSION_HEADER).is_file():
        return ""
    return (
        f"its sysroot, {root}, has no headers; `./cheribuild.py"
        f" cheribsd-{architecture.name}-purecap` makes it, and an empty {SDK_VARIABLE} chooses the"
        " board's own compiler"
    )


def _sysroot_digest(configuration: Path) -> str:
    """A digest that changes when the sysroot is rebuilt for another release."""
    root = _sysroot(configuration) or Path(os.devnull)
    files = (root / _VERSION_HEADER, root / "lib/libc.so.7")
    return digest_files(root, (file for file in files if file.is_file()))


def recipe(program: Program, wanted: Configuration) -> Build:
    """A build whose `path` is a list of compiler commands, for the board's compiler to follow."""
    compiler = Compiler(
        ("/bin/sh", str(_RECORDER), *native_compiler().command),
        "the board's cc",
        identity=cache_key(_RECORDER.read_bytes()),
        flags=_MACROS[wanted.mode.pointer_bytes],
        for_board=True,
        on_board=True,
        make_variables=MAKE_VARIABLES,
    )
    return program.build(wanted, compiler)


def board_flags(mode: Mode, architecture: Architecture) -> tuple[str, ...]:
    """What the board's compiler is given before each of a recipe's commands."""
    return (*architecture.compiler_flags, architecture.abi_flag(mode), _NO_ZEROING)


def recipe_flags(planned: Build, architecture: Architecture) -> tuple[str, ...]:
    """The flags that matter when the board's compiler follows a recipe."""
    own = (flag for flag in planned.flags if flag not in _MACROS[planned.mode.pointer_bytes])
    return (*board_flags(planned.mode, architecture), *own)


def recipe_files(planned: Build) -> dict[str, Path]:
    """All that the board needs, by relative path: the commands, sources and generated headers."""
    root = planned.path.parent
    if planned.configuration.project:
        return {str(file.relative_to(root)): file for file in files_under(root)}
    sources = (file for file in files_under(root / "src") if file.suffix in _SOURCE_SUFFIXES)
    return {"recipe": planned.path, **{str(file.relative_to(root)): file for file in sources}}


def confirm_abi(path: Path, mode: Mode, architecture: Architecture) -> None:
    """Raise unless the file has the mode's ABI. With wrong flags a compiler makes plain code."""
    wanted = _ELF_ABIS[str(mode.board_abi)]
    try:
        elf = load_elf(path)
    except InputError as error:
        raise RunError(f"the compiler made no program for mode {mode.name}: {error}") from error
    found = f"the {elf.abi} ABI" if elf.machine == architecture.machine else elf.machine
    if (elf.machine, elf.abi) != (architecture.machine, wanted):
        raise RunError(
            f"{path}: was built for {found}, where mode {mode.name} needs {architecture.title}'s"
            f" {wanted} ABI; the compiler did not obey {architecture.abi_flag(mode)}"
        )
