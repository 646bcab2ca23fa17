"""Saved listings as input, and llvm-objdump-morello for display."""

import os
import subprocess

import pytest

from support.codegen import scan
from support.commands import cheriscope
from support.listing_two import interpreter_source
from support.morello_assembler import assemble, function

CODE = [
    (0x62BD7BFD, "stp", "c29, c30, [csp, #-96]!"),
    (0xAA1F03E0, "mov", "x0, xzr"),
    (0x02003800, "add", "c0, c0, #0xe             // =14"),
    (0xC2C253C0, "ret", "c30"),
]
LINE_FORMS = {
    "bytes": lambda word, name, rest: f" {word.to_bytes(4, 'little').hex(' ')}  \t{name}\t{rest}",
    "word": lambda word, name, rest: f" {word:08x}     \t{name}\t{rest}",
    "gnu": lambda word, name, rest: f"\t{word:08x} \t{name}\t{rest}",
}


def listing(form="word", start=0x11DCC):
    lines = ["", "a.out:\tfile format elf64-littleaarch64", "", "Disassembly of section .text:", ""]
    lines += [f"{start:016x} <work>:", "; default: return MP_OBJ_FALSE;"]
    lines += [f"{start + 4 * n:8x}:{LINE_FORMS[form](*parts)}" for n, parts in enumerate(CODE)]
    lines += ["\t\t...", f"{start + 64:8x}: 00 00 00 00\t.word\t0x00000000"]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("form", "newline", "encoding"),
    [("bytes", "\n", "utf-8"), ("word", "\r\n", "utf-8-sig"), ("gnu", "\r\n", "utf-16")],
)
def test_reads_a_saved_listing(tmp_path, form, newline, encoding):
    (tmp_path / "saved").write_text(listing(form), encoding, newline=newline)
    report = scan(tmp_path / "saved")
    (site,) = report["sites"]
    assert (site["idiom"], site["function"]) == ("constant", "work")
    assert (site["addresses"], report["instructions"]) == ([0x11DD0, 0x11DD4], 4)
    text = cheriscope("codegen", tmp_path / "saved").stdout
    assert "mov x0, xzr; add c0, c0, #0xe\n" in text
    assert "unproven" in text


def test_a_stock_listing_gives_the_same_sites_in_our_own_words(tmp_path):
    binary = assemble(tmp_path / "micropython", interpreter_source(), strip=True)
    saved = tmp_path / "saved"
    saved.write_bytes(subprocess.check_output(["llvm-objdump-19", "-d", binary.path]))
    from_listing, from_file = (scan(path)["sites"] for path in (saved, binary.path))
    assert [s["addresses"] for s in from_listing] == [s["addresses"] for s in from_file] != []
    assert "<unknown>" not in cheriscope("codegen", saved, "--top", 0).stdout


@pytest.mark.parametrize(
    ("text", "options", "complaint"),
    [
        (listing(), ["--patch", "-o", "out"], "cannot be patched: it is a listing"),
        (listing().replace("littleaarch64", "x86-64"), [], "line 2: this lists elf64-x86-64 code"),
        (listing().replace("aa1f03e0", ""), [], "line 9: no whole instruction word"),
        (listing() * 2, [], "line 21: 0x11dcc again"),
        (listing(start=0x11DCD), [], "line 8: 0x11dcd is no instruction's address"),
        ("   11dd0: aa1f03e0 \tmov\tx0, xzr\n", [], "this lists hybrid or plain aarch64 code"),
        ("print('hello')\n", [], "neither an ELF file nor a listing"),
        ("", [], "neither an ELF file nor a listing"),
    ],
    ids=range(8),
)
def test_refuses_what_it_cannot_use(tmp_path, text, options, complaint):
    (tmp_path / "saved").write_text(text)
    assert complaint in cheriscope("codegen", "saved", *options, status=2, cwd=tmp_path).stderr


@pytest.mark.parametrize("works", [True, False])
def test_morellos_disassembler_is_used_for_display(tmp_path, works):
    body = "stp c29, c30, [csp, #-96]!; mov x0, xzr; add c0, c0, #14; ret c30"
    binary = assemble(tmp_path / "program", function("work", body))
    (tmp_path / "answer").write_text(listing(start=binary.labels["work"]))
    stand_in = tmp_path / "llvm-objdump-morello"
    stand_in.write_text('#!/bin/sh\ncat "${0%/*}/answer"\n' if works else "#!/bin/sh\nexit 1\n")
    stand_in.chmod(0o755)
    result = cheriscope("codegen", binary.path, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert ("add c0, c0, #0xe" if works else "add c0, c0, #14") in result.stdout
    assert ("built-in decoder is used" in result.stderr) != works
