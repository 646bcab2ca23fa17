"""A64 integer arithmetic, with the aliases that LLVM prints."""

from cheriscope.codegen.isa.forms import EXTENSIONS, A, D, Draft, Forms, M, N
from cheriscope.codegen.isa.instruction import ArmInstruction, Op
from cheriscope.codegen.isa.machine import FLAGS, PAGE_BYTES, signed

FORMS = Forms()
_SHIFTS = ("lsl", "lsr", "asr", "ror")
_SUMS = ("add", "adds", "sub", "subs")
_COMPARISONS = {"adds": "cmn", "subs": "cmp"}


@FORMS.add("p ii 10000 iiiiiiiiiiiiiiiiiii ddddd")
def _address(i: Draft) -> ArmInstruction | None:
    displacement = i.signed_bits(23, 5) << 2 | i.bits(30, 29)
    result = i.write(D, i.address_view)
    if not i.bit(31):
        return i.done("adr", result, op=Op.ADDRESS, relative=displacement)
    if i.c64:
        if not i.bit(23):
            return None  # ADRDP, which is relative to a register that the system chooses.
        displacement = signed(displacement, 20)
    return i.done("adrp", result, op=Op.PAGE, relative=displacement * PAGE_BYTES)


@FORMS.add("w oo 100010 h iiiiiiiiiiii nnnnn ddddd")
def _add_immediate(i: Draft) -> ArmInstruction:
    name, source = _SUMS[i.bits(30, 29)], i.read(N, sp=True)
    amount = (f"#{i.bits(21, 10)}", "lsl #12" if i.bit(22) else "")
    value = i.bits(21, 10) << 12 * i.bit(22)
    if name in _COMPARISONS:
        i.set_flags()
        value = value if name == "subs" else -value
        if i.number(D) != 31:
            return i.done(name, i.write(D), source, *amount, immediate=value)
        return i.done(_COMPARISONS[name], source, *amount, op=Op.COMPARE_IMMEDIATE, immediate=value)
    result = i.write(D, sp=True)
    if name == "add" and not i.bits(22, 10) and 31 in (i.number(D), i.number(N)):
        return i.done("mov", result, source, op=Op.ADD_IMMEDIATE)
    value = value if name == "add" else -value
    return i.done(name, result, source, *amount, op=Op.ADD_IMMEDIATE, immediate=value)


def _bit_mask(i: Draft) -> int | None:
    """A logical immediate: a rotated run of ones, repeated to fill the register."""
    size_code = i.bit(22) << 6 | ~i.bits(15, 10) & 0x3F
    size = 1 << size_code.bit_length() >> 1
    if not 2 <= size <= i.width:
        return None
    ones, rotation = i.bits(15, 10) % size + 1, i.bits(21, 16) % size
    if ones == size:
        return None
    run = (1 << ones) - 1
    element = (run >> rotation | run << (size - rotation)) & ((1 << size) - 1)
    return sum(element << start for start in range(0, i.width, size))


def _is_one_halfword(value: int, width: int) -> bool:
    return any(not value & ~(0xFFFF << shift) for shift in range(0, width, 16))


@FORMS.add("w oo 100100 N rrrrrr ssssss nnnnn ddddd")
def _logical_immediate(i: Draft) -> ArmInstruction | None:
    mask = _bit_mask(i)
    if mask is None:
        return None
    name, source = ("and", "orr", "eor", "ands")[i.bits(30, 29)], i.read(N)
    if name == "ands":
        i.set_flags()
        if i.number(D) == 31:
            return i.done("tst", source, f"#{mask:#x}")
    result = i.write(D, sp=True)
    if name == "orr" and i.number(N) == 31:
        inverse = mask ^ ((1 << i.width) - 1)
        if not _is_one_halfword(mask, i.width) and not _is_one_halfword(inverse, i.width):
            name, source = "mov", ""
        shown = f"#{mask:#x}" if source else f"#{signed(mask, i.width)}"
        return i.done(name, result, source, shown, op=Op.CONSTANT, immediate=mask)
    op = {"eor": Op.OTHER, "orr": Op.ORR_IMMEDIATE}.get(name, Op.AND_IMMEDIATE)
    return i.done(name, result, source, f"#{mask:#x}", op=op, immediate=mask)


@FORMS.add("w oo 100101 hh iiiiiiiiiiiiiiii ddddd")
def _move_wide(i: Draft) -> ArmInstruction | None:
    name, halfword = ("movn", "", "movz", "movk")[i.bits(30, 29)], i.bits(20, 5)
    shift = 16 * i.bits(22, 21)
    if not name or shift >= i.width:
        return None
    operands = (i.write(D), f"#{halfword}", f"lsl #{shift}" if shift else "")
    if name == "movk":
        i.read(D)
        return i.done(name, *operands)
    value = halfword << shift
    if name == "movn":
        value ^= (1 << i.width) - 1
    has_other_spelling = name == "movn" and _is_one_halfword(value, i.width)
    if (halfword or not shift) and not has_other_spelling:
        name, operands = "mov", (operands[0], f"#{signed(value, i.width)}", "")
    return i.done(name, *operands, op=Op.CONSTANT, immediate=value)


@FORMS.add("w oo 100110 N rrrrrr ssssss nnnnn ddddd")
def _bit_field(i: Draft) -> ArmInstruction | None:
    kind, rotation, top = ("s", "", "u", None)[i.bits(30, 29)], i.bits(21, 16), i.bits(15, 10)
    if kind is None or i.bit(22) != i.bit(31) or max(rotation, top) >= i.width:
        return None
    result, source = i.write(D), i.read(N)
    inserted = (f"#{-rotation % i.width}", f"#{top + 1}")
    extracted = (f"#{rotation}", f"#{top - rotation + 1}")
    if not kind:
        i.read(D)
        if top < rotation:
            return i.done("bfi", result, source, *inserted)
        return i.done("bfxil", result, source, *extracted)
    size = {7: "b", 15: "h", 31: "w" if i.bit(31) else ""}.get(top)
    if size and not rotation and (kind == "s" or not i.bit(31)):
        return i.done(f"{kind}xt{size}", result, i.read(N, "w"))
    if top == i.width - 1:
        return i.done("asr" if kind == "s" else "lsr", result, source, f"#{rotation}")
    if kind == "u" and top + 1 == rotation:
        return i.done("lsl", result, source, inserted[0])
    if top < rotation:
        return i.done(f"{kind}bfiz", result, source, *inserted)
    return i.done(f"{kind}bfx", result, source, *extracted)


@FORMS.add("w 00 100111 N 0 mmmmm ssssss nnnnn ddddd")
def _extract(i: Draft) -> ArmInstruction | None:
    if i.bit(22) != i.bit(31) or i.bits(15, 10) >= i.width:
        return None
    if i.number(N) == i.number(M):
        return i.done("ror", i.write(D), i.read(N), f"#{i.bits(15, 10)}")
    return i.done("extr", i.write(D), i.read(N), i.read(M), f"#{i.bits(15, 10)}")


def _shift(i: Draft) -> str:
    kind, amount = i.bits(23, 22), i.bits(15, 10)
    return f"{_SHIFTS[kind]} #{amount}" if kind or amount else ""


@FORMS.add("w oo 01010 hh N mmmmm iiiiii nnnnn ddddd")
def _logical_register(i: Draft) -> ArmInstruction | None:
    if i.bits(15, 10) >= i.width:
        return None
    names = ("and", "bic", "orr", "orn", "eor", "eon", "ands", "bics")
    name = names[i.bits(30, 29) << 1 | i.bit(21)]
    result, first, second, shift = i.write(D), i.read(N), i.read(M), _shift(i)
    if name.endswith("s"):
        i.set_flags()
    if name == "ands" and i.number(D) == 31:
        return i.done("tst", first, second, shift)
    if name == "orn" and i.number(N) == 31:
        return i.done("mvn", result, second, shift)
    if name == "orr" and i.number(N) == 31 and not shift:
        return i.done("mov", result, second, op=Op.CONSTANT if i.number(M) == 31 else Op.MOVE)
    return i.done(name, result, first, second, shift)


@FORMS.add("w oo 01011 hh 0 mmmmm iiiiii nnnnn ddddd")
def _add_shifted(i: Draft) -> ArmInstruction | None:
    if i.bits(23, 22) == 3 or i.bits(15, 10) >= i.width:
        return None
    name = _SUMS[i.bits(30, 29)]
    result, first, second, shift = i.write(D), i.read(N), i.read(M), _shift(i)
    if name in _COMPARISONS:
        i.set_flags()
        if i.number(D) == 31:
            op = Op.COMPARE_REGISTERS if name == "subs" and not shift else Op.OTHER
            return i.done(_COMPARISONS[name], first, second, shift, op=op)
    if name.startswith("sub") and i.number(N) == 31:
        return i.done(name.replace("sub", "neg"), result, second, shift)
    if name == "add" and i.bit(31) and not i.bits(23, 22):
        amount = i.bits(15, 10)
        return i.done(name, result, first, second, shift, op=Op.ADD_REGISTER, immediate=amount)
    return i.done(name, result, first, second, shift)


@FORMS.add("w oo 01011 00 1 mmmmm eee iii nnnnn ddddd")
def _add_extended(i: Draft) -> ArmInstruction | None:
    name, extension, amount = _SUMS[i.bits(30, 29)], EXTENSIONS[i.bits(15, 13)], i.bits(12, 10)
    if amount > 4:
        return None
    result, first = i.write(D, sp=name not in _COMPARISONS), i.read(N, sp=True)
    second = i.read(M, i.view if extension.endswith("x") else "w")
    if extension == f"uxt{i.view}" and (result.endswith("sp") or first.endswith("sp")):
        extension = "lsl" if amount else ""
    extension += f" #{amount}" if amount else ""
    if name in _COMPARISONS:
        i.set_flags()
        if i.number(D) == 31:
            return i.done(_COMPARISONS[name], first, second, extension)
    return i.done(name, result, first, second, extension)


@FORMS.add("w oo 11010000 mmmmm 000000 nnnnn ddddd")
def _add_with_carry(i: Draft) -> ArmInstruction:
    name = ("adc", "adcs", "sbc", "sbcs")[i.bits(30, 29)]
    i.reads |= FLAGS
    if i.bit(29):
        i.set_flags()
    if i.bit(30) and i.number(N) == 31:
        return i.done(name.replace("sbc", "ngc"), i.write(D), i.read(M))
    return i.done(name, i.write(D), i.read(N), i.read(M))


@FORMS.add("w o 1 11010010 mmmmm cccc i 0 nnnnn 0 ffff")
def _conditional_compare(i: Draft) -> ArmInstruction:
    second = f"#{i.number(M)}" if i.bit(11) else i.read(M)
    i.set_flags()
    name = "ccmp" if i.bit(30) else "ccmn"
    return i.done(name, i.read(N), second, f"#{i.bits(3, 0)}", i.condition(i.bits(15, 12)))


@FORMS.add("w o 0 11010100 mmmmm cccc 0 o nnnnn ddddd")
def _conditional_select(i: Draft) -> ArmInstruction:
    name, code = ("csel", "csinc", "csinv", "csneg")[i.bit(30) << 1 | i.bit(10)], i.bits(15, 12)
    result, first, second = i.write(D), i.read(N), i.read(M)
    if name == "csel" or first != second or code >= 14:
        return i.done(name, result, first, second, i.condition(code))
    if name != "csneg" and i.number(N) == 31:
        return i.done("cset" if name == "csinc" else "csetm", result, i.condition(code ^ 1))
    return i.done(name.replace("cs", "c"), result, first, i.condition(code ^ 1))


@FORMS.add("w 0 0 11010110 mmmmm 00 oooo nnnnn ddddd")
def _two_sources(i: Draft) -> ArmInstruction | None:
    name = {2: "udiv", 3: "sdiv", 8: "lsl", 9: "lsr", 10: "asr", 11: "ror"}.get(i.bits(13, 10))
    return i.done(name, i.write(D), i.read(N), i.read(M)) if name else None


@FORMS.add("w 1 0 11010110 00000 000 ooo nnnnn ddddd")
def _one_source(i: Draft) -> ArmInstruction | None:
    reversals = ("rev32", "rev") if i.bit(31) else ("rev", "")
    name = ("rbit", "rev16", *reversals, "clz", "cls", "", "")[i.bits(12, 10)]
    return i.done(name, i.write(D), i.read(N)) if name else None


@FORMS.add("w 00 11011 000 mmmmm o aaaaa nnnnn ddddd")
@FORMS.add("1 00 11011 u01 mmmmm o aaaaa nnnnn ddddd")
def _multiply_add(i: Draft) -> ArmInstruction:
    is_long = i.bit(21)
    view = "w" if is_long else i.view
    operands = [i.write(D), i.read(N, view), i.read(M, view)]
    if i.number(A) == 31:
        name = "mneg" if i.bit(15) else "mul"
    else:
        name = "msub" if i.bit(15) else "madd"
        operands.append(i.read(A))
    return i.done(f"{'su'[i.bit(23)]}{name}l" if is_long else name, *operands)


@FORMS.add("1 00 11011 u10 mmmmm 0 11111 nnnnn ddddd")
def _multiply_high(i: Draft) -> ArmInstruction:
    return i.done(f"{'su'[i.bit(23)]}mulh", i.write(D), i.read(N), i.read(M))
