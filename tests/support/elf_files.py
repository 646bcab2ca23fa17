"""ELF files shaped like Morello's, made by the stock aarch64 toolchain and then marked.

As in real purecap files, code is in a segment that is aligned to 64 KiB and starts well into its
block, function symbols and the entry point are odd, and mapping symbols say `$c`.
"""

import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.elffile import ELFFile

LINKER = "/libexec/ld-elf.so.1"
FUNCTION_BYTES = 64
KINDS = {
    "pie": ["-pie", f"--dynamic-linker={LINKER}"],
    "static-pie": ["-pie", "--no-dynamic-linker"],
    "executable": ["--image-base=0x200000", f"--dynamic-linker={LINKER}"],
    "library": ["-shared"],
    "kernel": ["--image-base=0xffff000000000000"],
}


@dataclass
class BuiltElf:
    path: Path
    starts: dict[str, int]
    """Each function's even address, as the linker gave it."""
    entry: int
    code_page: int
    """What the kernel logs, less the load bias, when the code is mapped."""


def functions_in_assembly(*names, word="blr x0"):
    """Every instruction is a call, so that any address can be a return address."""
    return "".join(
        f'.globl "{name}"\n.type "{name}",%function\n"{name}":\n'
        f'.rept {FUNCTION_BYTES // 4}\n{word}\n.endr\n.size "{name}",{FUNCTION_BYTES}\n'
        for name in names
    )


def _padding_and_note(abi):
    text = ".section .rodata\n.space 0x2345\n"
    if abi != "hybrid":
        text += '.section .note.cheri,"a",%note\n.p2align 2\n.long 6, 4, 0x80000000\n'
        text += f'.asciz "CHERI"\n.p2align 2\n.long {int(abi == "benchmark")}\n'
    return text


def _compile(text, language, output):
    command = ["clang-19", "--target=aarch64-freebsd", "-O2", "-g", "-fPIC", "-c", "-x", language]
    source = output.with_suffix(".c" if language == "c" else ".s")
    source.write_text(text)
    subprocess.run([*command, source, "-o", output], check=True)
    source.unlink()
    return output


def build_elf(path, source, *, abi="purecap", kind="pie", language="assembler", link=()):
    path.parent.mkdir(parents=True, exist_ok=True)
    objects = [
        _compile(source, language, path.with_name("code.o")),
        _compile(_padding_and_note(abi), "assembler", path.with_name("padding.o")),
    ]
    command = ["ld.lld-19", "--build-id", *KINDS[kind], *objects, *link, "-o", path]
    subprocess.run(command, check=True, capture_output=True)
    for compiled in objects:
        compiled.unlink()
    return _mark(path, abi)


def _mark(path, abi):
    data, starts, odd = bytearray(path.read_bytes()), {}, int(abi == "purecap")
    with path.open("rb") as stream:
        elf = ELFFile(stream)
        for table in (*elf.iter_sections("SHT_SYMTAB"), *elf.iter_sections("SHT_DYNSYM")):
            for index, symbol in enumerate(table.iter_symbols()):
                if symbol["st_info"]["type"] == "STT_FUNC" and symbol["st_value"]:
                    starts[symbol.name] = symbol["st_value"]
                    data[table["sh_offset"] + 24 * index + 8] |= odd
        code = next(s for s in elf.iter_segments("PT_LOAD") if s["p_flags"] & 1)
        entry = elf["e_entry"] | odd
    struct.pack_into("<Q", data, 24, entry)
    if abi != "hybrid":
        struct.pack_into("<I", data, 48, 0x10000)
        data = data.replace(b"\0$x", b"\0$c")
    path.write_bytes(data)
    return BuiltElf(path, starts, entry, code["p_vaddr"] & ~0xFFF)
