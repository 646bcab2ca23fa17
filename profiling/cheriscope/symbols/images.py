"""Finds local copies of the ELF files that a recording names, and loads each once."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from glob import escape
from pathlib import Path, PurePosixPath

from cheriscope.errors import InputError
from cheriscope.symbols.elf import BENCHMARK, HYBRID, PURECAP, ElfFile, Function, load_elf

_KERNEL_FOLDERS = ("/boot/kernel", "/boot/modules")
_DEFAULT_LINKER = "/libexec/ld-elf.so.1"
# PT_INTERP names the default linker under every ABI; the kernel swaps in one of these.
_COMPATIBILITY_LINKERS = {
    HYBRID: "/libexec/ld-elf64.so.1",
    PURECAP: "/libexec/ld-elf64c.so.1",
    BENCHMARK: "/libexec/ld-elf64cb.so.1",
}


@dataclass(eq=False)
class Image:
    """An executable, a library, the kernel or a module."""

    recorded_path: str
    elf: ElfFile | None = None
    debug_places: list[Path] = field(default_factory=list)
    absence: str = "not found"
    """The reason why `elf` is None, for a warning."""
    misfits: list[str] = field(default_factory=list)
    """Signs that `elf` is not the file that was recorded."""

    @cached_property
    def debug(self) -> ElfFile | None:
        """Its separate file of symbols and source lines, if one belongs to this very build."""
        for path in filter(_is_file, self.debug_places):
            with suppress(InputError):
                debug = load_elf(path)
                if self.elf is not None and _code_layout(debug) == _code_layout(self.elf):
                    return debug
        return None

    def function_at(self, address: int) -> Function | None:
        for elf in (self.debug, self.elf):
            if elf is not None and (function := elf.function_at(address)):
                return function
        return None

    def doubt(self, sign: str) -> None:
        if sign not in self.misfits:
            self.misfits.append(sign)


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except (OSError, ValueError):  # A damaged recording can name anything.
        return False


class ImageFinder:
    def __init__(self, root: Path | None, executable: Path | None, machine: str | None) -> None:
        self.root = root or Path("/")
        self.executable = executable
        self._machine = machine
        self.images: dict[str, Image] = {}
        self._stand_ins: dict[str, Path] = {}

    def expect_programs(self, started: Sequence[str], mapped: Sequence[str] = ()) -> None:
        """Decide which recorded program --executable is: one of its name, or the last started."""
        if self.executable is not None:
            namesakes = [
                p for p in (*started, *mapped) if PurePosixPath(p).name == self.executable.name
            ]
            self._stand_ins = dict.fromkeys(namesakes or started[-1:], self.executable)

    def find(self, recorded_path: str) -> Image:
        if recorded_path not in self.images:
            self.images[recorded_path] = self._load(recorded_path)
        return self.images[recorded_path]

    def find_in_kernel(self, name: str) -> Image:
        """Find the kernel or a module, which may be logged without its folder."""
        if name.startswith("/"):
            return self.find(name)
        # A kernel that is not the default has a folder of its own, with its modules.
        found = [f"/boot/{path.parent.name}" for path in self.root.glob(f"boot/*/{escape(name)}")]
        folders = [*_KERNEL_FOLDERS, *(found if len(found) == 1 else ())]
        images = [self.find(f"{folder}/{name}") for folder in dict.fromkeys(folders)]
        return next((image for image in images if image.elf), images[0])

    def find_linker(self, program: Image) -> Image:
        """The run-time linker that the kernel would choose for `program`."""
        if program.elf is None:
            return Image(_DEFAULT_LINKER, absence="its program's ABI is unknown")
        abi, named = program.elf.abi, program.elf.interpreter or _DEFAULT_LINKER
        paths = [named, _COMPATIBILITY_LINKERS[abi]] if abi else [named]
        for image in map(self.find, paths):
            if image.elf is not None and image.elf.abi == abi:
                return image
        return self.find(
            named if abi in (None, PURECAP) and not self.find(named).elf else paths[-1]
        )

    def _under_root(self, recorded_path: str) -> Path:
        return self.root / recorded_path.lstrip("/")

    def _load(self, recorded_path: str) -> Image:
        image = Image(recorded_path)
        if recorded_path in self._stand_ins:
            path = self._stand_ins[recorded_path]
            image.elf = load_elf(path)
        else:
            # A folder of files copied from the board, without their own folders, will do.
            places = map(self._under_root, (recorded_path, PurePosixPath(recorded_path).name))
            found = next(filter(_is_file, places), None)
            if found is None:
                return image
            path = found
            try:
                image.elf = load_elf(path)
            except InputError as error:
                image.absence = str(error).removeprefix(f"{path}: ")
                return image
        if self._machine not in (None, image.elf.machine):
            absence = f"{path} is for {image.elf.machine}, and does not fit {self._machine}"
            return Image(recorded_path, absence=absence)
        build_id = image.elf.build_id
        image.debug_places = [
            path.with_name(f"{path.name}.debug"),
            self._under_root(f"/usr/lib/debug{recorded_path}.debug"),
            self._under_root(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"),
        ]
        return image


def _code_layout(elf: ElfFile) -> tuple[str, list[tuple[int, int]]]:
    return elf.build_id, [(s.start, s.size) for s in elf.sections if s.executable]
