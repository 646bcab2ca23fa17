"""The decoder against words seen in real purecap files, and against LLVM for A64."""

import random
import re
import subprocess

import pytest

from cheriscope.codegen.isa import FORMS, capability, decode
from cheriscope.codegen.isa.instruction import Flow
from cheriscope.codegen.isa.machine import EVERYTHING, FLAGS

# Seen in CheriBSD executables, or (the last ten) worked out for the paper's listings.
C64_WORDS = {
    0x62BF7BFD: "stp c29, c30, [csp, #-32]!",
    0x62BD7BFD: "stp c29, c30, [csp, #-96]!",
    0x22C17BFD: "ldp c29, c30, [csp], #32",
    0x42C14FF4: "ldp c20, c19, [csp, #32]",
    0xC2C1D3FD: "mov c29, csp",
    0x02000400: "add c0, c0, #1",
    0xC2BF6374: "add c20, c27, xzr, uxtx",
    0xA2747A60: "ldr c0, [c19, x20, lsl #4]",
    0xC2DF400C: "scvalue c12, c0, xzr",
    0xC2C23060: "blr c3",
    0xC2C253C0: "ret c30",
    0x927FFBDE: "and x30, x30, #0xfffffffffffffffe",
    0xAA1F03E0: "mov x0, xzr",
    0xC2000375: "str c21, [c27, #0]",
    0x394002A8: "ldrb w8, [c21]",
    0x020006A1: "add c1, c21, #1",
    0xC2C1D2B4: "mov c20, c21",
    0xC2C1D035: "mov c21, c1",
    0xA2687B80: "ldr c0, [c28, x8, lsl #4]",
    0xC2C21000: "br c0",
    0x02003800: "add c0, c0, #14",
    0xC2A86000: "add c0, c0, x8, uxtx",
    0xC2C84000: "scvalue c0, c0, x8",
}
REGISTER = re.compile(r"\b(?:[wxc](\d+)|[wc]?(sp))\b")
# What the mnemonic and the place of an operand say of its role, by the architecture manual.
NO_DESTINATION = re.compile(r"st|cmp|cmn|tst|ccm|fcmp|fccmp|cbn?z|tbn?z|br$|blr|ret")
ALSO_READS_DESTINATION = re.compile(r"movk|bfi|bfxil")
SETS_FLAGS = re.compile(
    r"(adds|subs|ands|bics|adcs|sbcs|negs|ngcs|cmp|cmn|tst|ccm.|fc?cmpe?|cvt.)$"
)
USES_FLAGS = re.compile(r"b\.|adc|sbc|ngc|ccm|fccmp|f?csel|cset|cs?in[cv]|cs?neg")


def registers(text):
    return sum({1 << (31 if sp else int(number)) for number, sp in REGISTER.findall(text)})


def effects_in(text):
    """The registers that an instruction reads and writes, judged from its text alone."""
    mnemonic, _, rest = text.partition(" ")
    operands = re.split(r", (?![^\[]*\])", rest)
    results = 0 if NO_DESTINATION.match(mnemonic) else 2 if re.match("ldn?p", mnemonic) else 1
    writes = registers(" ".join(operands[:results]))
    reads = registers(" ".join(operands[results:]))
    if ALSO_READS_DESTINATION.match(mnemonic):
        reads |= writes
    if written_back := re.search(r"\[([a-z]\w+)(?:[^\]]*\]!|\], )", rest):
        writes |= registers(written_back[1])
    if mnemonic in ("bl", "blr"):
        writes |= 1 << 30
    if text == "ret":
        reads |= 1 << 30
    return reads, writes


def assert_effects_match(instruction, text):
    mnemonic = text.split()[0]
    found = (instruction.reads & ~FLAGS, instruction.writes & ~FLAGS)
    assert found == effects_in(text), text
    assert instruction.writes & FLAGS == (FLAGS if SETS_FLAGS.match(mnemonic) else 0), text
    assert bool(instruction.reads & FLAGS) == bool(USES_FLAGS.match(mnemonic)), text


def words_of(forms, count, generator):
    """Random words of each form. Aliases need register 31, zeros or equal fields: force some."""
    for form in forms:
        for _ in range(count):
            word = generator.getrandbits(32)
            for field in (0, 5, 10, 16):
                if generator.random() < 0.3:
                    value = generator.choice([31, 31, 0, 7, 15, word >> 5 & 31])
                    word = word & ~(31 << field) | value << field
            yield word & ~form.mask | form.bits


def llvm_texts(words):
    """LLVM's reading of each word on an Armv8.2 core, or None where it sees no instruction."""
    source = "".join(" ".join(map(hex, word.to_bytes(4, "little"))) + "\n" for word in words)
    result = subprocess.run(
        ["llvm-mc-19", "--disassemble", "-triple=aarch64", "-mattr=+fullfp16,+dotprod,+rdm"],
        input=source,
        capture_output=True,
        text=True,
        check=False,
    )
    invalid = set(re.findall(r":(\d+):\d+: warning: invalid instruction", result.stderr))
    lines = (" ".join(line.split("//")[0].split()) for line in result.stdout.splitlines())
    texts = (line for line in lines if line and not line.startswith("."))
    return [None if str(number + 1) in invalid else next(texts) for number in range(len(words))]


@pytest.mark.parametrize(("word", "text"), C64_WORDS.items())
def test_reads_known_c64_words(word, text):
    assert decode(word).text(0) == text
    assert_effects_match(decode(word), text)


def test_agrees_with_llvm_on_every_a64_word_that_it_claims_to_know():
    generator = random.Random(1)
    a64_forms = [form for form in FORMS if form not in capability.FORMS]
    words = [*words_of(a64_forms, 600, generator)]
    words += [generator.getrandbits(32) for _ in range(30_000)]
    words = [w for w in words if not any(w & f.mask == f.bits for f in capability.FORMS)]
    spelled = unspelled = 0
    for word, theirs in zip(words, llvm_texts(words), strict=True):
        ours = decode(word, False)
        if ours.flow is Flow.UNKNOWN or (ours.mnemonic == ".simd" and theirs is None):
            continue  # An unallocated vector encoding traps, whatever we take its effects to be.
        if ours.mnemonic == ".simd":
            unspelled += 1
        else:
            spelled += 1
            offset = [] if ours.relative is None else [f"#{ours.relative}"]
            text = f"{ours.mnemonic} {', '.join([*ours.operands, *offset])}".rstrip()
            assert text == theirs, hex(word)
        assert_effects_match(ours, theirs)
    assert spelled > 25_000
    assert unspelled > 1_000


def test_effects_of_capability_instructions_follow_from_their_text():
    known = [decode(word) for word in words_of(capability.FORMS, 200, random.Random(2))]
    known = [instruction for instruction in known if instruction.flow is not Flow.UNKNOWN]
    assert len(known) > 3_000
    for instruction in known:
        assert_effects_match(instruction, instruction.text(0))


def test_stock_llvm_knows_none_of_the_capability_encodings():
    assert set(llvm_texts([*words_of(capability.FORMS, 50, random.Random(3))])) == {None}


@pytest.mark.parametrize(
    ("word", "a64", "c64"),
    [
        (0xF9400420, "ldr x0, [x1, #8]", "ldr x0, [c1, #8]"),
        (0x10FFFFE0, "adr x0, 0x70ffc", "adr c0, 0x70ffc"),
        (0xD0FFFDE1, "adrp x1, 0x2f000", "adrp c1, 0x2f000"),
        # In C64, bit 23 is no part of ADRP's displacement.
        (0xB0800010, "adrp x16, 0xffffffff00072000", "adrp c16, 0x72000"),
    ],
)
def test_execution_state_changes_the_reading(word, a64, c64):
    assert (decode(word, False).text(0x71000), decode(word, True).text(0x71000)) == (a64, c64)


@pytest.mark.parametrize("word", [0, 0xD4000001, 0xC85F7C20, 0xC2C28400, 0x42C00020, 0xC2A81400])
def test_an_unknown_or_unpredictable_word_is_taken_to_read_everything(word):
    assert (decode(word).flow, decode(word).reads) == (Flow.UNKNOWN, EVERYTHING)
