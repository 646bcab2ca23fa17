"""Builds a C program with its own build system, in a copy of its source."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from cheriscope.building.cache import cache_key, cached, files_under, log_path
from cheriscope.building.compilers import BOARD_PROBE, Compiler
from cheriscope.building.logged import job_count, run_logged
from cheriscope.errors import RunError
from cheriscope.files import write_tree
from cheriscope.messages import step
from cheriscope.model.configuration import Configuration
from cheriscope.model.project import Project
from cheriscope.programs import macros
from cheriscope.programs.c.trees import tree_of
from cheriscope.runs.layout import C_PROGRAM

# Raise this when a change to this file alters what is built.
_RECIPE_VERSION = 1
_WRAPPER = Path(__file__).with_name("cheriscope-cc")
_RECIPE = "recipe"


def build_project(
    project: Project, configuration: Configuration, compiler: Compiler
) -> tuple[Path, str, tuple[str, ...]]:
    """Build the program unless the cache has it. Returns its path, its key and its flags."""
    source = tree_of(project, configuration.source)
    defines = dict(sorted(configuration.defines.items()))
    define_flags = macros.define_flags(defines)
    tools = cache_key(_WRAPPER.read_bytes(), BOARD_PROBE.read_bytes() * compiler.for_board)

    def entry_name(link_flags: tuple[str, ...]) -> str:
        recipe = (_RECIPE_VERSION, tools, source.parent.name, project.build, project.executable)
        return (
            f"program-{cache_key(recipe, compiler.identity, compiler.flags, defines, link_flags)}"
        )

    def compile_and_link(folder: Path) -> None:
        macros.require_used(defines, [source], project.name)
        shutil.copytree(source, folder / "src")
        _redefine(folder / "src", defines)
        write_tree(folder, _scripts(project, compiler, define_flags, folder / "src"))
        if compiler.on_board:
            return
        settings = (f"{name}={value}" for name, value in defines.items())
        counting = ["counting"] * configuration.counting
        what = f"{project.name} ({', '.join([configuration.mode.name, *settings, *counting])})"
        what += " with your changes" * bool(configuration.source)
        log = log_path(entry_name(()))
        log.unlink(missing_ok=True)
        with step(f"Building {what}") as status:
            command = ["env", f"JOBS={job_count()}", "sh", _RECIPE]
            run_logged(f"building {what}", command, log, cwd=folder, status=status)
        if not _link_record(folder).is_file():
            raise RunError(
                f"building {what}: {project.executable} was not linked by $CC, or was stripped"
                f" afterwards; its log is {log}"
            )

    def link_again(folder: Path) -> None:
        built = cached(entry_name(()), compile_and_link)
        draft, *fields = os.fsdecode(_link_record(built).read_bytes()).split("\0")[:-1]
        place, *words = (field.replace(draft, str(built)) for field in fields)
        command = [*_linker(compiler), *words, *compiler.link_flags, "-o", str(folder / C_PROGRAM)]
        log = log_path(entry_name(compiler.link_flags))
        log.unlink(missing_ok=True)
        run_logged(f"linking {project.name}", command, log, cwd=Path(place))
        (folder / "src").symlink_to(Path("..", built.name, "src"))

    name = entry_name(compiler.link_flags)
    folder = cached(name, link_again if compiler.link_flags else compile_and_link)
    flags = (*compiler.flags, *define_flags, *compiler.link_flags)
    return folder / (_RECIPE if compiler.on_board else C_PROGRAM), name.partition("-")[2], flags


def _linker(compiler: Compiler) -> list[str]:
    # purecap-cc links with lld, and both sides of a comparison must be linked alike.
    chosen = [] if compiler.for_board else ["-fuse-ld=lld"]
    return [*compiler.command, *compiler.flags, *chosen, "-Qunused-arguments"]


def _link_record(folder: Path) -> Path:
    """The arguments of the link that made the executable. No file, if $CC did not make it."""
    found = re.search(rb"cheriscope_link_\d+_\d+", (folder / C_PROGRAM).read_bytes())
    return folder / "links" / (found[0].decode() if found else "")


def _scripts(
    project: Project, compiler: Compiler, define_flags: tuple[str, ...], source: Path
) -> dict[str, bytes]:
    """The recipe, and all that it runs. They need only a shell, so a board can run them too."""
    real, linker = (
        shlex.join([*compiler.launcher(), *compiler.command, *compiler.flags]),
        shlex.join(_linker(compiler)),
    )
    # A board's copy has lost its modes, and board.sh has chosen the flags.
    runnable = [f"bin/{_WRAPPER.name}"]
    if compiler.on_board:
        real = linker = "cc $CHERISCOPE_FLAGS"
        scripts = (file for file in files_under(source) if os.access(file, os.X_OK))
        runnable += (str(file.relative_to(source.parent)) for file in scripts)
    probe = f' "$CHERISCOPE_BUILD/{BOARD_PROBE.name}"' * compiler.for_board
    settings = f"""\
compiler() {{ {real} "$@" {shlex.join(define_flags)}; }}
linker() {{ {linker} "$@"{probe}; }}
"""
    made = shlex.quote(project.executable)
    recipe = f"""\
set -e
chmod +x {shlex.join(runnable)}
export CHERISCOPE_BUILD="$(pwd -P)" CC={_WRAPPER.name}
export PATH="$CHERISCOPE_BUILD/bin:$PATH"
cd src
sh -ec {shlex.quote(project.build)}
[ -f {made} ] || {{ echo 'error: the build made no' {made}; exit 1; }}
cp ./{made} ../{C_PROGRAM}
"""
    return {
        _RECIPE: os.fsencode(recipe),
        "settings": os.fsencode(settings),
        runnable[0]: _WRAPPER.read_bytes(),
        BOARD_PROBE.name: BOARD_PROBE.read_bytes(),
    }


def _redefine(source: Path, defines: Mapping[str, int | str]) -> None:
    """Give these macros their values in the source too, where a plain #define would undo a -D."""
    for name, value in defines.items():
        definition = re.compile(
            rb"^([ \t]*#[ \t]*define[ \t]+%s)(?![\w(])((?:\\\r?\n|/\*.*?\*/|[^\n])*)"
            % name.encode(),
            re.MULTILINE | re.DOTALL,
        )

        def redefined(old: re.Match[bytes], value: int | str = value) -> bytes:
            return old[1] + f" {value}".encode() + b"\n" * old[2].count(b"\n")

        for file in (file for file in files_under(source) if file.suffix in (".c", ".h", ".in")):
            text, found = definition.subn(redefined, file.read_bytes())
            if found:
                file.write_bytes(text)
