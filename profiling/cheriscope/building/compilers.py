"""The compilers of the host model: plain clang, and purecap-cc built on its libraries."""

import os
import platform
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from cheriscope import resources
from cheriscope.building.cache import cache_key, cache_root, cached, digest_files, log_path
from cheriscope.building.logged import job_count, run_logged
from cheriscope.errors import InputError, RunError
from cheriscope.messages import step
from cheriscope.model.architectures import architecture_of
from cheriscope.model.configuration import Configuration
from cheriscope.model.modes import BASELINE_MODE, Mode
from cheriscope.system import packages

BOARD_PROBE = Path(__file__).with_name("board_probe.c")
"""Is linked into every program that a compiler makes for a board."""

_CLANG = "clang-19"


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    version: str
    """Shown in reports."""
    identity: str
    """Changes whenever the compiler's output might."""
    flags: tuple[str, ...] = ()
    """Given to every compilation and to the link."""
    link_flags: tuple[str, ...] = ()
    make_variables: tuple[str, ...] = ()
    shares_objects: bool = False
    for_board: bool = False
    on_board: bool = False
    """Whether the compiling is left for the board's own compiler to do."""

    def launcher(self) -> list[str]:
        """The words that put ccache before this compiler. Empty if it may not or cannot be used."""
        if self.shares_objects and not packages.which("ccache"):
            with suppress(RunError):  # Builds are only slower without it.
                packages.ensure("speed")
        if not (self.shares_objects and packages.which("ccache")):
            return []
        settings = {
            "CONFIGPATH": os.devnull,
            "DIR": cache_root() / "ccache",
            "MAXSIZE": "2G",
            "COMPILERTYPE": "clang",
            "COMPILERCHECK": f"string:{cache_key(self.identity, self.flags)}",
            # Each build has a new folder, with newly generated headers.
            "NOHASHDIR": 1,
            "SLOPPINESS": "include_file_ctime,include_file_mtime",
        }
        return ["env", *(f"CCACHE_{name}={value}" for name, value in settings.items()), "ccache"]


def require_host_machine() -> None:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise InputError(
            f"the host model needs x86-64 Linux, and this is {platform.machine()} {sys.platform}; "
            "the readers, the graphs and the board targets work here"
        )


def host_compiler(configuration: Configuration) -> Compiler:
    compiler = _compiler_for(configuration.mode)
    if configuration.counting:
        return replace(compiler, flags=("--count",), link_flags=())
    if seed := configuration.placement:
        # Only times and totals come from these links, so they need no debugging information.
        shuffled = (f"-Wl,--shuffle-sections=*={seed}", "-Wl,--strip-debug")
        return replace(compiler, link_flags=(*compiler.link_flags, *shuffled))
    return compiler


def _compiler_for(mode: Mode) -> Compiler:
    require_host_machine()
    if mode.refused_on_host:
        raise InputError(f"the host has no {mode.name} mode: {mode.refused_on_host}")
    clang, version = _clang()
    if mode.host_flags is None:
        # purecap-cc links with lld, and both sides of a comparison must be linked alike.
        linker = ("LIB=-fuse-ld=lld",)
        return Compiler((clang,), version, version, make_variables=linker, shares_objects=True)
    driver = purecap_cc()
    return Compiler(
        (str(driver),),
        f"purecap-cc on {version}",
        identity=driver.parents[1].name,
        flags=mode.host_flags,
        link_flags=mode.host_link_flags,
        shares_objects=True,
    )


def native_compiler() -> Compiler:
    """Any compiler for this machine, for the tools that a build runs."""
    found = packages.which(_CLANG) or packages.which("cc")
    if not found:
        raise RunError("no C compiler is installed; see `cheriscope doctor`")
    # These tools are built from unpatched source, and CheriBSD's cc defaults to purecap.
    own = architecture_of(platform.processor()) if platform.processor().endswith("c") else None
    flags = (*own.compiler_flags, own.abi_flag(BASELINE_MODE)) if own else ()
    return Compiler((found,), version="", identity="", flags=flags)


def purecap_cc() -> Path:
    """The path of the compiler driver, which is built on first use."""
    require_host_machine()
    clang, version = _clang()
    name = f"purecap-cc-{cache_key(digest_files(resources.TOOLCHAIN), version)}"

    def build(folder: Path) -> None:
        llvm = Path(clang).resolve().parents[1]
        log_path(name).unlink(missing_ok=True)
        shutil.copytree(resources.TOOLCHAIN, folder / "src")
        settings = [
            f"-DCMAKE_C_COMPILER={llvm / 'bin/clang'}",
            f"-DCMAKE_CXX_COMPILER={llvm / 'bin/clang++'}",
            f"-DPYTHON={sys.executable}",
        ]
        with step("Building purecap-cc") as status:
            for command in (
                ["cmake", "-S", "src", "-B", "build", *settings],
                ["cmake", "--build", "build", f"-j{job_count()}"],
            ):
                run_logged(
                    "building purecap-cc", command, log_path(name), cwd=folder, status=status
                )
        for product in (folder / "build/toolchain").iterdir():
            product.rename(folder / product.name)
        shutil.rmtree(folder / "build")
        shutil.rmtree(folder / "src")

    return cached(name, build) / "bin/purecap-cc"


@cache
def _clang() -> tuple[str, str]:
    """The path and the version of clang, which is installed if it is missing."""
    packages.ensure("build")
    path = packages.which(_CLANG) or _CLANG
    banner = subprocess.run([path, "--version"], capture_output=True, text=True, check=False)
    if banner.returncode:
        raise RunError(f"{path} does not run: {banner.stderr.strip()}")
    return path, banner.stdout.splitlines()[0]
