"""Floating point and vectors. Their own registers are of no concern to any rewrite.

Common scalar instructions are spelled out. Of the rest, the classes that touch neither general
registers nor flags are recognised only as such, and shown as `.simd WORD`.
"""

from cheriscope.codegen.isa.forms import A, D, Draft, Forms, M, N
from cheriscope.codegen.isa.instruction import Access, ArmInstruction

FORMS = Forms()
UNSPELLED = ".simd"
_LARGEST_STRUCTURE_BYTES = 64
_TO_INTEGER = {0: "fcvtn", 2: "fcvta", 4: "fcvtp", 8: "fcvtm", 12: "fcvtz"}


def _scalar(i: Draft, field: int) -> str:
    return f"{'sd'[i.bit(22)]}{i.number(field)}"


def _unspelled(i: Draft, access: Access | None = None) -> ArmInstruction:
    return i.done(UNSPELLED, f"{i.word:#010x}", access=access)


@FORMS.add("w 00 11110 0t 1 rr ooo 000000 nnnnn ddddd")
def _conversion(i: Draft) -> ArmInstruction | None:
    kind, variant = i.bits(20, 17), i.bit(16)
    if kind in _TO_INTEGER:
        return i.done(_TO_INTEGER[kind] + "su"[variant], i.write(D), _scalar(i, N))
    if kind == 1:
        return i.done(f"{'su'[variant]}cvtf", _scalar(i, D), i.read(N))
    if kind != 3 or i.bit(31) != i.bit(22):
        return None
    operands = (_scalar(i, D), i.read(N)) if variant else (i.write(D), _scalar(i, N))
    return i.done("fmov", *operands)


@FORMS.add("000 11110 0t 1 mmmmm 00 1000 nnnnn e0000")
@FORMS.add("000 11110 0t 1 00000 00 1000 nnnnn e1000")
def _compare(i: Draft) -> ArmInstruction:
    i.set_flags()
    second = "#0.0" if i.bit(3) else _scalar(i, M)
    return i.done("fcmpe" if i.bit(4) else "fcmp", _scalar(i, N), second)


@FORMS.add("000 11110 0t 1 mmmmm cccc 01 nnnnn e ffff")
def _conditional_compare(i: Draft) -> ArmInstruction:
    i.set_flags()
    operands = (_scalar(i, N), _scalar(i, M), f"#{i.bits(3, 0)}", i.condition(i.bits(15, 12)))
    return i.done("fccmpe" if i.bit(4) else "fccmp", *operands)


@FORMS.add("000 11110 0t 1 mmmmm cccc 11 nnnnn ddddd")
def _select(i: Draft) -> ArmInstruction:
    return i.done("fcsel", *(_scalar(i, f) for f in (D, N, M)), i.condition(i.bits(15, 12)))


@FORMS.add("000 11110 0t 1 mmmmm 0ooo 10 nnnnn ddddd")
def _two_sources(i: Draft) -> ArmInstruction:
    names = ("fmul", "fdiv", "fadd", "fsub", "fmax", "fmin", "fmaxnm", "fminnm")
    return i.done(names[i.bits(14, 12)], *(_scalar(i, field) for field in (D, N, M)))


@FORMS.add("000 11110 0t 1 0000oo 10000 nnnnn ddddd")
def _one_source(i: Draft) -> ArmInstruction:
    return i.done(("fmov", "fabs", "fneg", "fsqrt")[i.bits(16, 15)], _scalar(i, D), _scalar(i, N))


@FORMS.add("000 11111 0t o mmmmm o aaaaa nnnnn ddddd")
def _multiply_add(i: Draft) -> ArmInstruction:
    name = ("fmadd", "fmsub", "fnmadd", "fnmsub")[i.bit(21) << 1 | i.bit(15)]
    return i.done(name, *(_scalar(i, field) for field in (D, N, M, A)))


@FORMS.add("0 q o 01110000 iiiii 0 kkkk 1 nnnnn ddddd")
def _copy_element(i: Draft) -> ArmInstruction:
    kind = None if i.bit(29) else i.bits(14, 11)
    if kind in (1, 3):  # DUP and INS from a general register.
        i.read(N)
    elif kind in (5, 7):  # SMOV and UMOV.
        i.write(D)
    return _unspelled(i)


@FORMS.add("0 q 00110 s p l r mmmmm oooo ss nnnnn ttttt")
def _structures(i: Draft) -> ArmInstruction:
    post_index = bool(i.bit(23))
    i.base(written=post_index)
    if post_index:
        i.read(M)
    return _unspelled(i, Access(bool(i.bit(22)), _LARGEST_STRUCTURE_BYTES, None))


@FORMS.add("0 . . 0111 ......................... ")  # Vector arithmetic.
@FORMS.add("0 1 . 1111 ......................... ")  # Its scalar forms.
@FORMS.add("000 11110 tt 1 oooooo 10000 nnnnn ddddd")  # Rounding, and changes of precision.
@FORMS.add("000 11110 tt 1 iiiiiiii 100 00000 ddddd")  # FMOV of a constant.
def _without_general_registers(i: Draft) -> ArmInstruction:
    return _unspelled(i)
