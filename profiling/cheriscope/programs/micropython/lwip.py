"""Obtains lwIP, and adds it to a finished build's tree as the stack under its sockets."""

import shutil
from functools import cache
from pathlib import Path

from cheriscope import resources
from cheriscope.building.cache import digest_files, files_under
from cheriscope.building.compilers import Compiler
from cheriscope.building.download import TREE
from cheriscope.model.configuration import SHARED_STACK
from cheriscope.programs.micropython.source import library_source

FOLDER = "lib/lwip"
"""Where MicroPython's submodule would be. A prepared source has it only if a patch changed it."""

_OURS = resources.PORT / "lwip"
_IN_PORT = "ports/unix/lwip"
_USED = ("src/core", "src/include")
_TRAMPOLINES = "trampolines"


@cache
def source() -> Path:
    """Its entry in the cache."""
    return library_source("lwIP", "lwip", "LWIP_SRC")


def add_source_to(tree: Path) -> None:
    if not (tree / FOLDER).exists():
        for part in _USED:
            shutil.copytree(source() / TREE / part, tree / FOLDER / part)


def files_if_changed(tree: Path) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """lwIP's files as released, and as this prepared source has them. Both empty if it has none."""
    if not (tree / FOLDER).exists():
        return {}, {}
    released, changed = (
        {
            f"{FOLDER}/{file.relative_to(root)}": file.read_bytes()
            for part in _USED
            for file in files_under(root / part)
        }
        for root in (source() / TREE, tree / FOLDER)
    )
    return released, changed


def make_variables(stack: str, compiler: Compiler) -> tuple[str, ...]:
    """Those that lwip.mk describes."""
    if stack != SHARED_STACK:
        return (f"STACK={stack}",)
    is_modelled = "--c18n" in compiler.link_flags
    boundary = "dynamic" if compiler.for_board else _TRAMPOLINES if is_modelled else "archive"
    return (f"STACK={stack}", f"BOUNDARY={boundary}")


def identity(stack: str, compiler: Compiler) -> tuple[str, ...]:
    """Changes whenever what `add_to` leads make to build might."""
    return (source().name, digest_files(_OURS), *make_variables(stack, compiler))


def add_to(tree: Path, prepared: Path) -> list[str]:
    """Put lwIP, as the `prepared` source has it, and our stack in a tree. Gives make's flags."""
    if (prepared / FOLDER).exists():
        shutil.copytree(prepared / FOLDER, tree / FOLDER, dirs_exist_ok=True)
    add_source_to(tree)
    # New dates make the files that include our header compile again.
    shutil.copytree(_OURS, tree / _IN_PORT, copy_function=shutil.copyfile)
    shutil.copytree(resources.TOOLCHAIN / "runtime/c18n", tree / "ports/unix/c18n")
    return ["-f", "Makefile", "-f", "lwip/lwip.mk"]
