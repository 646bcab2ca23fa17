"""A user's own script as a workload."""

import ast
import codecs
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from cheriscope.errors import InputError
from cheriscope.model.workload import Workload
from cheriscope.programs.inputs import LARGEST_FILE_BYTES, named_files
from cheriscope.programs.micropython.driver import DRIVEN_SCRIPT, with_driver

_CONVENTION = {"bm_params", "bm_setup"}


def from_script(path: Path, arguments: Sequence[str], size: str) -> Workload:
    """The script, with the modules beside it that it imports and the files that it is given."""
    # Without its byte order mark, since text may be put before it.
    source, origin = _read(path).removeprefix(codecs.BOM_UTF8), path.absolute()
    require_utf8(path)
    if source.startswith(b"\x7fELF"):
        raise InputError(
            f"{path}: is compiled already, and each mode needs a build of its own; name its C"
            " files, or give --program FILE.toml"
        )
    files = {**named_files(arguments), **_imported_files(path, source)}
    if _top_level_names(source) >= _CONVENTION:
        files[DRIVEN_SCRIPT] = with_driver(source, size)
        return Workload(path.stem, DRIVEN_SCRIPT, files, tuple(arguments), size, origin)
    script = f"./{path.name}" if path.name.startswith("-") else path.name
    files[script] = source
    return Workload(path.stem, script, files, tuple(arguments), origin=origin)


def require_utf8(script: Path) -> None:
    """Refuse a script in UTF-16 or UTF-32, which MicroPython would misread."""
    with script.open("rb") as file:
        if file.read(4).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
            raise InputError(f"{script}: is saved as UTF-16 or UTF-32; save it as UTF-8")


def scripts_in(folder: Path) -> list[Path]:
    """The programs directly in `folder`: not its private files, nor modules that they import."""
    paths = sorted(path for path in folder.glob("[!._]*.py") if path.is_file())
    imported = {name for path in paths for name in _imported_files(path, _read(path))}
    scripts = [path for path in paths if path.name not in imported]
    if not scripts:
        raise InputError(f"{folder}: holds no .py scripts")
    return scripts


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > LARGEST_FILE_BYTES:
            raise InputError(f"{path}: larger than the limit of {LARGEST_FILE_BYTES >> 20} MiB")
        if not path.is_file():
            raise InputError(f"{path}: not a script file")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot read: {error.strerror}") from error


def _parse(source: bytes) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])  # MicroPython is the judge of its own syntax.


def _top_level_names(source: bytes) -> set[str]:
    names = set()
    for statement in _parse(source).body:
        if isinstance(statement, ast.FunctionDef):
            names.add(statement.name)
        elif isinstance(statement, ast.Assign):
            names.update(each.id for each in statement.targets if isinstance(each, ast.Name))
    return names


def _top_level_imports(source: bytes) -> Iterator[str]:
    for node in ast.walk(_parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _imported_files(script: Path, source: bytes) -> dict[str, bytes]:
    folder = script.parent
    files: dict[str, bytes] = {}
    pending, seen = list(_top_level_imports(source)), {script.stem}
    while pending:
        module = pending.pop()
        if module in seen:
            continue
        seen.add(module)
        for suffix in (".py", ".mpy"):
            for path in [*folder.glob(module + suffix), *(folder / module).rglob("*" + suffix)]:
                if path.is_file():
                    files[path.relative_to(folder).as_posix()] = content = _read(path)
                    pending.extend(_top_level_imports(content))
    return files
