"""Opcode handlers, from the computed-goto table of files that real linkers made."""

import re
import subprocess

import pytest

from cheriscope.model.opcodes import FAMILIES, OPCODE_NAMES
from cheriscope.programs.micropython.source import pristine_source
from cheriscope.symbols.elf import load_elf
from cheriscope.symbols.handlers import opcode_handlers
from support.listing_two import HANDLERS, interpreter_source
from support.morello_assembler import assemble


@pytest.mark.parametrize("strip", [False, True])
@pytest.mark.parametrize(
    ("abi", "link"),
    [
        ("purecap", ["-pie"]),
        ("hybrid", []),
        ("hybrid", ["-pie"]),
        ("hybrid", ["-pie", "--pack-dyn-relocs=relr"]),
    ],
)
def test_finds_each_handler(tmp_path, abi, link, strip):
    source = interpreter_source(abi, label="entry_{}")
    binary = assemble(tmp_path / "vm", source, abi=abi, link=link, strip=strip)
    handlers = opcode_handlers(load_elf(binary.path))
    assert {h.name: h.address for h in handlers} == {
        n: binary.labels[f"entry_{n}"] for n in HANDLERS
    }
    assert all(h.opcodes == tuple(HANDLERS[h.name][0]) for h in handlers if h.name != "INVALID")


@pytest.mark.parametrize("padding", ["", ", 0"])
def test_names_merged_and_split_handlers_on_x86_64(tmp_path, padding):
    targets = {0x50: "merged", 0x51: "merged", **dict.fromkeys(range(0xD7, 0xFA), "binary")}
    targets[0xD7 + 27] = "addition"
    table = "".join(f".quad {targets.get(opcode, 'invalid')}{padding}\n" for opcode in range(256))
    source = "invalid: nop\nmerged: nop\nbinary: nop\naddition: ret\n"
    source += f".data\nentry_table.0:\n{table}.size entry_table.0, . - entry_table.0\n"
    command = ["clang-19", "--target=x86_64-linux-gnu", "-fuse-ld=lld", "-nostdlib", "-shared"]
    subprocess.run(
        [*command, "-xassembler", "-", "-o", tmp_path / "vm"], input=source.encode(), check=True
    )
    assert [handler.name for handler in opcode_handlers(load_elf(tmp_path / "vm"))] == [
        "INVALID",
        "LOAD_CONST_FALSE|LOAD_CONST_NONE",
        "BINARY_OP_MULTI+0",
        "BINARY_OP_MULTI+27",
    ]


def test_another_program_has_no_handlers(tmp_path):
    assert opcode_handlers(load_elf(assemble(tmp_path / "other", "ret c30").path)) == []


def test_opcode_names_are_micropythons():
    header = (pristine_source() / "py/bc0.h").read_text()
    values = {}
    for name, base, number in re.findall(
        r"#define MP_BC_(\w+) +\((?:MP_BC_(\w+) \+ )?(0x\w+)\)", header
    ):
        values[name] = values.get(base, 0) + int(number, 16)
    opcodes = {
        value: name for name, value in values.items() if not name.startswith(("BASE", "MASK"))
    }
    operands = {opcode for family in FAMILIES.values() for opcode in family[1:]}
    assert {o: name for o, name in OPCODE_NAMES.items() if o not in operands} == opcodes
