"""A64 branches, traps and barriers."""

from cheriscope.codegen.isa.forms import D, Draft, Forms, N
from cheriscope.codegen.isa.instruction import ArmInstruction, Flow, Op
from cheriscope.codegen.isa.machine import LINK_REGISTER

FORMS = Forms()
_THROUGH_REGISTER = (("br", Flow.INDIRECT_JUMP), ("blr", Flow.INDIRECT_CALL), ("ret", Flow.RETURN))
_BARRIER_SCOPES = {9: "ishld", 10: "ishst", 11: "ish", 13: "ld", 14: "st", 15: "sy"}


@FORMS.add("l 00101 iiiiiiiiiiiiiiiiiiiiiiiiii")
def _jump_or_call(i: Draft) -> ArmInstruction:
    displacement = i.signed_bits(25, 0) * 4
    if not i.bit(31):
        return i.done("b", flow=Flow.JUMP, relative=displacement)
    i.writes |= 1 << LINK_REGISTER
    return i.done("bl", flow=Flow.CALL, relative=displacement)


@FORMS.add("01010100 iiiiiiiiiiiiiiiiiii 0 cccc")
def _on_flags(i: Draft) -> ArmInstruction:
    name, displacement = f"b.{i.condition(i.bits(3, 0))}", i.signed_bits(23, 5) * 4
    return i.done(name, flow=Flow.CONDITIONAL, op=Op.BRANCH_ON_FLAGS, relative=displacement)


@FORMS.add("w 011010 o iiiiiiiiiiiiiiiiiii ttttt")
def _on_zero(i: Draft) -> ArmInstruction:
    name, displacement = "cbnz" if i.bit(24) else "cbz", i.signed_bits(23, 5) * 4
    return i.done(
        name, i.read(D), flow=Flow.CONDITIONAL, op=Op.BRANCH_ON_ZERO, relative=displacement
    )


@FORMS.add("b 011011 o bbbbb iiiiiiiiiiiiii ttttt")
def _on_bit(i: Draft) -> ArmInstruction:
    name, displacement = "tbnz" if i.bit(24) else "tbz", i.signed_bits(18, 5) * 4
    operands = (i.read(D), f"#{i.bit(31) << 5 | i.bits(23, 19)}")
    return i.done(
        name, *operands, flow=Flow.CONDITIONAL, op=Op.BRANCH_ON_BIT, relative=displacement
    )


def through_register(i: Draft, kind: int, view: str) -> ArmInstruction | None:
    if kind >= len(_THROUGH_REGISTER):
        return None
    (name, flow), target = _THROUGH_REGISTER[kind], i.read(N, view)
    if flow is Flow.INDIRECT_CALL:
        i.writes |= 1 << LINK_REGISTER
    return i.done(name, "" if (name, target) == ("ret", "x30") else target, flow=flow)


@FORMS.add("1101011 00 oo 11111 000000 nnnnn 00000")
def _through_integer(i: Draft) -> ArmInstruction | None:
    return through_register(i, i.bits(22, 21), "x")


@FORMS.add("11010100 001 iiiiiiiiiiiiiiii 00000")
def _breakpoint(i: Draft) -> ArmInstruction:
    return i.done("brk", f"#{i.bits(20, 5):#x}" if i.bits(20, 5) else "#0", flow=Flow.TRAP)


@FORMS.add("11010101 00000011 00100000 00011111")
def _nop(i: Draft) -> ArmInstruction:
    return i.done("nop", op=Op.NOP)


@FORMS.add("11010101 00000011 0011 ssss 10o 11111")
def _barrier(i: Draft) -> ArmInstruction | None:
    scope = _BARRIER_SCOPES.get(i.bits(11, 8))
    return i.done("dmb" if i.bit(5) else "dsb", scope, op=Op.ORDERED) if scope else None
