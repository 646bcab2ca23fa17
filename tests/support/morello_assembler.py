"""Builds Morello ELF files with stock LLVM, which knows A64 but no capability instruction.

Those are encoded here, from the architecture's tables, and passed on as raw words. A capability in
data is written `.capability LABEL`. Statements may be separated by ";".
"""

import re
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.elffile import ELFFile

_EXTENSIONS = ["uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw", "sxtx"]
_AARCH64_RELATIVE, _MORELLO_RELATIVE = 0x403, 0xE803
_PCC_BASE = 0x40


def _number(register):
    return 31 if register[1:] in ("sp", "zr") else int(register[1:])


def _transfer(mnemonic, operands, text):
    load = mnemonic.startswith("ld") << 22
    t, *rest = operands
    if mnemonic.endswith("p"):
        second, base, offset = _number(rest[0]), _number(rest[1]), int([*rest, "0"][2], 0)
        opcode = 0x62800000 if "!" in text else 0x22800000 if "]," in text else 0x42800000
        return opcode | load | offset // 16 % 128 << 15 | second << 10 | base << 5 | _number(t)
    fields = load | _number(rest[0]) << 5 | _number(t)
    if rest[1:] and rest[1].startswith("x"):
        return 0xA2207800 | _number(rest[1]) << 16 | fields  # Always LSL #4.
    offset = int([*rest, "0"][1], 0)
    if "!" in text or "]," in text:
        return 0xA2000400 | ("!" in text) << 11 | offset // 16 % 512 << 12 | fields
    if "u" in mnemonic:
        return 0xA2000000 | offset % 512 << 12 | fields
    return 0xC2000000 | offset // 16 << 10 | fields


def _capability_word(text):
    mnemonic, *operands = re.findall(r"[-\w.]+", text)
    branches = {"br": 0xC2C21000, "blr": 0xC2C23000, "ret": 0xC2C25000}
    if mnemonic in branches:
        return branches[mnemonic] | _number(operands[0]) << 5
    if mnemonic[:2] in ("ld", "st"):
        return _transfer(mnemonic, operands, text)
    fields = _number(operands[1]) << 5 | _number(operands[0])
    if mnemonic == "scvalue":
        return 0xC2C04000 | _number(operands[2]) << 16 | fields
    if mnemonic not in ("add", "sub"):
        return {"mov": 0xC2C1D000, "gcvalue": 0xC2C05000, "cvtp": 0xC2C53000}[mnemonic] | fields
    if operands[2][0] in "wx":
        extension, shift = _EXTENSIONS.index(operands[3]), int([*operands, "0"][4])
        return 0xC2A00000 | _number(operands[2]) << 16 | extension << 13 | shift << 10 | fields
    amount = int(operands[2], 0) << 10 | ("lsl" in operands) << 22
    return 0x02000000 | (mnemonic == "sub") << 23 | amount | fields


def _translate(statement):
    label, text = re.fullmatch(r"\s*((?:[\w.]+:\s*)*)(.*?)\s*", statement).groups()
    if text.startswith(".capability"):
        return f"{label}.quad {text.split()[1]} + 1, 0"
    if low_bits := re.fullmatch(r"add c(\d+), c(\d+), (:lo12:.*)", text):
        # The linker fills in the A64 form, and the marker then has it turned into C64's.
        return f'{label}"$low_bits.\\@": add x{low_bits[1]}, x{low_bits[2]}, {low_bits[3]}'
    if text.startswith("adrp c"):
        return f'{label}"$page.\\@": adrp x{text[6:]}'
    if re.match(r"(?!adr)\w+ c(\d|sp|zr)|gcvalue|cvtp", text):
        return f"{label}.inst {_capability_word(text):#x}"
    return label + re.sub(r"\bc(\d+)\b", r"x\1", text.replace("csp", "sp"))


@dataclass
class Binary:
    path: Path
    labels: dict
    """Addresses by name, known even when the file is stripped."""


def function(name, body, *, frame=True):
    """`frame` gives it an entry in .eh_frame, as compilers do."""
    body = f".cfi_startproc\n{body}\n.cfi_endproc" if frame else body
    return f".text\n.type {name}, %function\n{name}:\n{body}\n.text\n.size {name}, . - {name}\n"


def _run(*command, stdin=None):
    result = subprocess.run(list(map(str, command)), input=stdin, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def assemble(path, source, *, abi="purecap", strip=False, link=("-pie",)):
    """`link=None` leaves an object file. A hybrid file's source is plain A64."""
    statements = [part for line in source.splitlines() for part in line.split(";")]
    lines = [_translate(s).replace("\\@", str(n)) for n, s in enumerate(statements)]
    if abi != "hybrid":
        value = int(abi == "benchmark")
        lines += ['.section .note.cheri, "a", %note', ".long 6, 4, 0x80000000"]
        lines += ['.asciz "CHERI"', ".balign 4", f".long {value}"]
    output = f"{path}.o" if link is not None else path
    _run("llvm-mc-19", "-triple=aarch64", "-filetype=obj", "-o", output, stdin="\n".join(lines))
    if link is not None:
        _run("ld.lld-19", "--no-relax", "-e", "0", *link, output, "-o", path)
    with path.open("rb") as stream:
        symbols = ELFFile(stream).get_section_by_name(".symtab").iter_symbols()
        labels = {symbol.name: symbol["st_value"] for symbol in symbols}
    if strip:
        _run("llvm-objcopy-19", "--strip-all", path)
    if abi != "hybrid":
        _make_purecap(path, labels, is_odd=abi == "purecap")
    return Binary(path, labels)


def _make_purecap(path, labels, *, is_odd):
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, 48, 0x10000)
    with path.open("rb") as stream:
        elf = ELFFile(stream)
        for name, address in labels.items() if elf.num_segments() else ():
            if name.startswith("$low_bits"):
                data[next(elf.address_offsets(address)) + 3] = 0x02
            elif name.startswith("$page"):
                data[next(elf.address_offsets(address)) + 2] |= 0x80
        for section in elf.iter_sections():
            rows = range(section["sh_offset"], section["sh_offset"] + section["sh_size"], 24)
            for row in rows if section["sh_type"] == "SHT_SYMTAB" else ():
                data[row + 8] |= is_odd and data[row + 4] & 15 == 2
            for row in rows if section.name == ".rela.dyn" else ():
                place, kind, target = struct.unpack_from("<QQq", data, row)
                if kind == _AARCH64_RELATIVE and target & 1:
                    struct.pack_into("<Qq", data, row + 8, _MORELLO_RELATIVE, target - _PCC_BASE)
                    fragment = next(elf.address_offsets(place))
                    struct.pack_into("<QQ", data, fragment, _PCC_BASE, 4 << 56 | 1 << 24)
    path.write_bytes(data.replace(b"\0$x\0", b"\0$c\0"))
