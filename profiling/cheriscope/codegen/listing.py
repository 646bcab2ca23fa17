"""Reads what `objdump -d` prints, in LLVM's forms and GNU's: from a file, or from the tool."""

import re
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

from cheriscope.codegen.code import Binary, Code, CodeRun, Routine, cover
from cheriscope.codegen.isa import capability
from cheriscope.codegen.isa.machine import WORD_BYTES
from cheriscope.errors import InputError
from cheriscope.formats.source import decode, line_blocks, open_source
from cheriscope.messages import warn
from cheriscope.symbols.elf import HYBRID, PURECAP
from cheriscope.system import packages

DISASSEMBLER = "llvm-objdump-morello"
_TIMEOUT_SECONDS = 120
_SEPARATE_RUNS = 16

_FORMAT = re.compile(r":\s+file format (\S+)\s*$")
_SYMBOL = re.compile(r"\s*([0-9a-f]{8,16}) <(.+)>:\s*$")
_PLACE = re.compile(r"\s*([0-9a-f]{1,16}):\s+(\S.*)")
_WORD = re.compile(r"(?:([0-9a-f]{8})|((?:[0-9a-f]{2} ){3}[0-9a-f]{2}))\s+(\S.*)")
_NO_INSTRUCTION = re.compile(r"R_\w+\s|(?:[0-9a-f]+\s+)+\.(?:word|short|byte|long)\b")
_NOT_UNDERSTOOD = re.compile(r"<unknown>|\.inst\b")


@dataclass
class _Listing:
    words: dict[int, int] = field(default_factory=dict)
    texts: dict[int, str] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)


def _parse(name: str, lines: Iterable[str]) -> _Listing:
    listing = _Listing()
    for number, line in enumerate(lines, 1):
        if (banner := _FORMAT.search(line)) and not line.startswith(";"):
            if "aarch64" not in banner[1]:
                raise InputError(
                    f"{name}: line {number}: this lists {banner[1]} code, not Morello's"
                )
        elif symbol := _SYMBOL.match(line):
            listing.names[int(symbol[1], 16) & ~1] = symbol[2]
        elif (place := _PLACE.match(line)) and not _NO_INSTRUCTION.match(place[2]):
            address, word = int(place[1], 16), _WORD.match(place[2])
            if address % WORD_BYTES:
                raise InputError(
                    f"{name}: line {number}: {address:#x} is no instruction's address; a"
                    " disassembler without Morello misreads C64, so give the ELF file itself"
                )
            if not word or address + WORD_BYTES >= 1 << 64:
                raise InputError(
                    f"{name}: line {number}: no whole instruction word; the listing must be"
                    " complete, and made without --no-show-raw-insn"
                )
            if address in listing.words:
                raise InputError(f"{name}: line {number}: {address:#x} again; list one linked file")
            in_memory = bytes.fromhex(word[2]) if word[2] else bytes.fromhex(word[1])[::-1]
            listing.words[address] = int.from_bytes(in_memory, "little")
            listing.texts[address] = " ".join(word[3].partition("//")[0].split())
    return listing


def _runs(words: dict[int, int]) -> Iterator[CodeRun]:
    numbered = enumerate(sorted(words))
    for _, run in groupby(numbered, lambda pair: pair[1] - WORD_BYTES * pair[0]):
        addresses = [address for _, address in run]
        yield CodeRun(addresses[0], np.array([words[address] for address in addresses], np.uint32))


def _trusted_texts(listing: _Listing) -> dict[int, str]:
    """The listing's texts, or none if its disassembler lacks Morello and so misreads C64."""
    doubted = (listing.words[a] for a, text in listing.texts.items() if _NOT_UNDERSTOOD.match(text))
    return {} if any(map(_is_capability_word, doubted)) else listing.texts


def _is_capability_word(word: int) -> bool:
    return any(word & form.mask == form.bits for form in capability.FORMS)


def read_listing(path: Path) -> Binary:
    with open_source(path) as source:
        blocks = (decode(block).removesuffix("\n") for block in line_blocks(source))
        listing = _parse(source.name, (line for block in blocks for line in block.split("\n")))
        for warning in source.warnings:
            warn(warning)
    if not listing.words:
        raise InputError(f"{path}: neither an ELF file nor a listing from `objdump -d`")
    is_purecap = any(map(_is_capability_word, listing.words.values()))
    code = Code(list(_runs(listing.words)), c64=is_purecap)
    # Sections and mapping symbols are listed as labels too.
    names = {a: name for a, name in listing.names.items() if a in code and name[0] not in "$."}
    sections = {address for address, name in listing.names.items() if name[0] == "."}
    edges = pairwise(sorted({*names, *sections, code.runs[-1].end}))
    known = [Routine(start, end, names[start], False) for start, end in edges if start in names]
    return Binary(
        name=str(path),
        abi=PURECAP if is_purecap else HYBRID,
        code=code,
        routines=cover(code, known),
        entries=set(names),
        unpatchable="it is a listing, which lacks the file's tables and relocations",
        wording=_trusted_texts(listing).get,
    )


class Disassembler:
    """Fetches the text of an ELF file's instructions from Morello's llvm-objdump, on demand."""

    def __init__(self, path: Path, program: Binary) -> None:
        self._path, self._program = path, program
        self._tool = packages.which(DISASSEMBLER)
        self._texts: dict[int, str] = {}
        self._listed: set[int] = set()

    def __call__(self, address: int) -> str | None:
        routine = self._program.routine_at(address)
        if self._tool and routine and routine.start not in self._listed:
            self._listed.add(routine.start)
            if len(self._listed) <= _SEPARATE_RUNS:
                self._list(
                    f"--start-address={routine.start:#x}", f"--stop-address={routine.end:#x}"
                )
            else:
                self._list()
                self._tool = None
        return self._texts.get(address)

    def _list(self, *limits: str) -> None:
        command = [str(self._tool), "-d", "--mattr=+morello", *limits, str(self._path.absolute())]
        try:
            result = subprocess.run(
                command, capture_output=True, timeout=_TIMEOUT_SECONDS, check=True
            )
            listing = _parse(DISASSEMBLER, decode(result.stdout).split("\n"))
        except (OSError, subprocess.SubprocessError, InputError):
            warn(f"{DISASSEMBLER} failed on {self._path}, so the built-in decoder is used")
            self._tool = None
            return
        code, texts = self._program.code, _trusted_texts(listing)
        self._texts |= {a: text for a, text in texts.items() if listing.words[a] == code[a].word}
