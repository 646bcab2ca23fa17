"""Builds for a Morello board: with an SDK here, or as a recipe for the board's own compiler."""

import os
import re
import subprocess
from pathlib import Path

from cheriscope.building.cache import cache_key, digest_files, files_under
from cheriscope.building.compilers import Compiler, native_compiler
from cheriscope.building.program import Build, Program
from cheriscope.errors import InputError, RunError
from cheriscope.model.configuration import Configuration
from cheriscope.model.modes import Mode
from cheriscope.symbols.elf import AARCH64, BENCHMARK, HYBRID, PURECAP, load_elf

SDK_VARIABLE = "CHERI_SDK"
# Warnings stay warnings, as each Morello compiler has some of its own.
MAKE_VARIABLES = ("UNAME_S=FreeBSD", "CWARN=-Wall")

_DEFAULT_SDK = "~/cheri/output/morello-sdk"
_PURECAP_CONFIGURATION = "cheribsd-morello-purecap.cfg"
# By -mabi, in order of preference. cheribuild writes none for the benchmark ABI.
_CONFIGURATIONS = {
    "aapcs": ("cheribsd-morello-hybrid-for-purecap-rootfs.cfg", "cheribsd-morello-hybrid.cfg"),
    "purecap": (_PURECAP_CONFIGURATION,),
    "purecap-benchmark": (_PURECAP_CONFIGURATION,),
}
_ELF_ABIS = {"aapcs": HYBRID, "purecap": PURECAP, "purecap-benchmark": BENCHMARK}
_RECORDER = Path(__file__).with_name("recording_cc.sh")
# By pointer size: what the board's compiler will predefine, for the preprocessor here.
_MACROS = {
    8: ("-U__CHERI_PURE_CAPABILITY__",),
    16: ("-D__CHERI_PURE_CAPABILITY__=2", "-U__SIZEOF_POINTER__", "-D__SIZEOF_POINTER__=16"),
}
_SOURCE_SUFFIXES = (".c", ".h", ".S")


def find_sdk() -> Path | None:
    """The SDK's bin folder, or None if the board's own compiler is to be used."""
    named = os.environ.get(SDK_VARIABLE)
    if named == "":
        return None
    root = Path(named or _DEFAULT_SDK).expanduser().absolute()
    for folder in (root / "bin", root / "morello-sdk/bin", root):
        if (folder / "clang").is_file() and (folder / _PURECAP_CONFIGURATION).is_file():
            return folder
    if named:
        raise InputError(
            f"{SDK_VARIABLE}: {named}: not a Morello SDK, which has bin/clang and"
            f" bin/{_PURECAP_CONFIGURATION}; cheribuild's is {_DEFAULT_SDK}"
        )
    return None


def sdk_version(sdk: Path) -> str:
    try:
        banner = subprocess.run(
            [sdk / "clang", "--version"], capture_output=True, text=True, check=True
        )
    except (OSError, subprocess.CalledProcessError) as error:
        raise InputError(f"{sdk / 'clang'}: does not run on this machine") from error
    return banner.stdout.partition("\n")[0]


def cross_build(sdk: Path, program: Program, wanted: Configuration) -> Build:
    mode = wanted.mode
    names = _CONFIGURATIONS[str(mode.board_abi)]
    configuration = next((sdk / name for name in names if (sdk / name).is_file()), None)
    if configuration is None:
        raise InputError(f"{sdk}: has no {names[0]}, which mode {mode.name} needs")
    settings, version = configuration.read_text(errors="replace"), sdk_version(sdk)
    compiler = Compiler(
        (str(sdk / "clang"), "--config", str(configuration)),
        f"{version}, with {configuration.name}",
        identity=cache_key(version, settings, _sysroot_digest(settings)),
        flags=(f"-mabi={mode.board_abi}",),
        for_board=True,
        make_variables=MAKE_VARIABLES,
    )
    build = program.build(wanted, compiler)
    confirm_abi(build.path, mode)
    return build


def _sysroot_digest(settings: str) -> str:
    """A digest that changes when the sysroot is rebuilt for another release."""
    named = re.search(r"--sysroot[=\s]\s*(.+)", settings)
    root = Path(named[1].strip().strip("\"'")) if named else Path(os.devnull)
    files = (root / "usr/include/sys/param.h", root / "lib/libc.so.7")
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


def recipe_flags(planned: Build) -> tuple[str, ...]:
    """The flags that matter when the board's compiler follows a recipe."""
    own = (flag for flag in planned.flags if flag not in _MACROS[planned.mode.pointer_bytes])
    return ("-march=morello", f"-mabi={planned.mode.board_abi}", *own)


def recipe_files(planned: Build) -> dict[str, Path]:
    """All that the board needs, by relative path: the commands, sources and generated headers."""
    root = planned.path.parent
    if planned.configuration.project:
        return {str(file.relative_to(root)): file for file in files_under(root)}
    sources = (file for file in files_under(root / "src") if file.suffix in _SOURCE_SUFFIXES)
    return {"recipe": planned.path, **{str(file.relative_to(root)): file for file in sources}}


def confirm_abi(path: Path, mode: Mode) -> None:
    """Raise unless the file has the mode's ABI. With wrong flags a compiler makes plain aarch64."""
    wanted = _ELF_ABIS[str(mode.board_abi)]
    try:
        elf = load_elf(path)
    except InputError as error:
        raise RunError(f"the compiler made no program for mode {mode.name}: {error}") from error
    found = f"the {elf.abi} ABI" if elf.machine == AARCH64 else elf.machine
    if (elf.machine, elf.abi) != (AARCH64, wanted):
        raise RunError(
            f"{path}: was built for {found}, where mode {mode.name} needs Morello's {wanted} ABI;"
            f" the compiler did not obey -mabi={mode.board_abi}"
        )
