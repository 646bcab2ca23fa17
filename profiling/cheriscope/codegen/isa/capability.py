"""The Morello instructions that compilers commonly emit."""

from cheriscope.codegen.isa.branches import through_register
from cheriscope.codegen.isa.forms import EXTENSIONS, D, Draft, Forms, M, N
from cheriscope.codegen.isa.instruction import ArmInstruction, Op
from cheriscope.codegen.isa.machine import CAPABILITY_BYTES
from cheriscope.codegen.isa.memory import Transfer, at_index, at_offset

FORMS = Forms()
_FIELD_READERS = ("gcbase", "gclen", "gcvalue", "gcoff", "gctag", "gcseal", "gcperm", "gctype")


def _result(i: Draft) -> str:
    return i.write(D, "c", sp=True)


def _source(i: Draft) -> str:
    return i.read(N, "c", sp=True)


def _transfer(i: Draft) -> Transfer:
    return Transfer(bool(i.bit(22)), CAPABILITY_BYTES, "c")


@FORMS.add("00000010 o h iiiiiiiiiiii nnnnn ddddd")
def _add_immediate(i: Draft) -> ArmInstruction:
    name, sign = ("sub", -1) if i.bit(23) else ("add", 1)
    operands = (_result(i), _source(i), f"#{i.bits(21, 10)}", "lsl #12" if i.bit(22) else "")
    value = sign * (i.bits(21, 10) << 12 * i.bit(22))
    return i.done(name, *operands, op=Op.CAP_ADD_IMMEDIATE, immediate=value)


@FORMS.add("11000010101 mmmmm eee iii nnnnn ddddd")
def _add_register(i: Draft) -> ArmInstruction | None:
    """Decode ADD Cd, Cn, Rm. The result's immediate is the shift; `extension_of` gives the rest."""
    extension, shift = EXTENSIONS[i.bits(15, 13)], i.bits(12, 10)
    if shift > 4:
        return None
    amount = i.read(M, "x" if extension.endswith("x") else "w")
    operands = (_result(i), _source(i), amount, f"{extension} #{shift}" if shift else extension)
    return i.done("add", *operands, op=Op.CAP_ADD_REGISTER, immediate=shift)


def extension_of(addition: ArmInstruction) -> tuple[int, bool]:
    """How many bits of Rm a CAP_ADD_REGISTER takes, and whether they are signed."""
    return 8 << (addition.word >> 13 & 3), bool(addition.word >> 15 & 1)


@FORMS.add("11000010110 mmmmm 0 oo 000 nnnnn ddddd")
def _set_field(i: Draft) -> ArmInstruction:
    name = ("scbnds", "scbndse", "scvalue", "scoff")[i.bits(14, 13)]
    op = Op.CAP_SET_VALUE if name == "scvalue" else Op.OTHER
    return i.done(name, _result(i), _source(i), i.read(M, "x"), op=op)


@FORMS.add("11000010110 iiiiii s 1110 nnnnn ddddd")
def _set_bounds_immediate(i: Draft) -> ArmInstruction:
    length = (f"#{i.bits(20, 15)}", "lsl #4" if i.bit(14) else "")
    return i.done("scbnds", _result(i), _source(i), *length)


@FORMS.add("11000010110 iiiiii u 0110 nnnnn ddddd")
def _align(i: Draft) -> ArmInstruction:
    return i.done("alignu" if i.bit(14) else "alignd", _result(i), _source(i), f"#{i.bits(20, 15)}")


@FORMS.add("1100001011000000 ooo 100 nnnnn ddddd")
def _get_field(i: Draft) -> ArmInstruction:
    name = _FIELD_READERS[i.bits(15, 13)]
    op = Op.CAP_GET_VALUE if name == "gcvalue" else Op.OTHER
    return i.done(name, i.write(D, "x"), _source(i), op=op)


@FORMS.add("11000010110000011 o0 100 nnnnn ddddd")
def _copy(i: Draft) -> ArmInstruction:
    name, op = ("mov", Op.CAP_MOVE) if i.bit(14) else ("clrtag", Op.OTHER)
    return i.done(name, _result(i), _source(i), op=op)


@FORMS.add("11000010110000110 ff 100 nnnnn ddddd")
def _seal(i: Draft) -> ArmInstruction | None:
    form = ("", "rb", "lpb", "lb")[i.bits(14, 13)]
    return i.done("seal", _result(i), _source(i), form, op=Op.CAP_SAME_ADDRESS) if form else None


@FORMS.add("1100001011000110 ppp 100 nnnnn ddddd")
def _clear_permissions(i: Draft) -> ArmInstruction:
    names = "".join(name for name, bit in zip("rwx", (15, 14, 13), strict=True) if i.bit(bit))
    return i.done("clrperm", _result(i), _source(i), names or "#0", op=Op.CAP_SAME_ADDRESS)


@FORMS.add("11000010110 mmmmm 101000 nnnnn ddddd")
def _clear_permissions_by_register(i: Draft) -> ArmInstruction:
    return i.done("clrperm", _result(i), _source(i), i.read(M, "x"), op=Op.CAP_SAME_ADDRESS)


@FORMS.add("11000010110001010 0p 100 nnnnn ddddd")
def _to_pointer(i: Draft) -> ArmInstruction:
    i.set_flags()
    name, op = ("cvtp", Op.CAP_SAME_ADDRESS) if i.bit(13) else ("cvtd", Op.OTHER)
    return i.done(name, i.write(D, "x"), _source(i), op=op)


@FORMS.add("11000010110001110 0o 100 nnnnn ddddd")
def _representable_range(i: Draft) -> ArmInstruction:
    return i.done("rrmask" if i.bit(13) else "rrlen", i.write(D, "x"), i.read(N, "x"))


@FORMS.add("11000010110 mmmmm cccc 11 nnnnn ddddd")
def _select(i: Draft) -> ArmInstruction:
    operands = (i.write(D, "c"), i.read(N, "c"), i.read(M, "c"), i.condition(i.bits(15, 12)))
    return i.done("csel", *operands, op=Op.CAP_SELECT)


@FORMS.add("11000010111 mmmmm 100110 nnnnn ddddd")
def _subtract(i: Draft) -> ArmInstruction:
    i.set_flags()
    name, result = ("cmp", "") if i.number(D) == 31 else ("subs", i.write(D, "x"))
    return i.done(name, result, i.read(N, "c"), i.read(M, "c"))


@FORMS.add("11000010110000100 oo 100 nnnnn 00000")
def _branch(i: Draft) -> ArmInstruction | None:
    return through_register(i, i.bits(14, 13), "c")


@FORMS.add("11000010100 1 1 011 1101 0000 010 ttttt")
def _thread_pointer(i: Draft) -> ArmInstruction:
    return i.done("mrs", i.write(D, "c"), "CTPIDR_EL0")


@FORMS.add("110000100 l iiiiiiiiiiii nnnnn ttttt")
def _scaled(i: Draft) -> ArmInstruction | None:
    return at_offset(i, "r", _transfer(i), i.bits(21, 10) * CAPABILITY_BYTES)


@FORMS.add("101000100 l 0 iiiiiiiii 00 nnnnn ttttt")
def _unscaled(i: Draft) -> ArmInstruction | None:
    return at_offset(i, "ur", _transfer(i), i.signed_bits(20, 12))


@FORMS.add("101000100 l 0 iiiiiiiii p1 nnnnn ttttt")
def _with_write_back(i: Draft) -> ArmInstruction | None:
    offset = i.signed_bits(20, 12) * CAPABILITY_BYTES
    return at_offset(i, "r", _transfer(i), offset, i.bits(11, 10))


@FORMS.add("101000100 l 1 mmmmm eee s 10 nnnnn ttttt")
def _indexed(i: Draft) -> ArmInstruction | None:
    return at_index(i, _transfer(i))


@FORMS.add("0 p1 000101 l iiiiiii aaaaa nnnnn ttttt")
@FORMS.add("0 10 000101 l iiiiiii aaaaa nnnnn ttttt")
def _pair(i: Draft) -> ArmInstruction | None:
    offset = i.signed_bits(21, 15) * CAPABILITY_BYTES
    return at_offset(i, "p", _transfer(i), offset, i.bits(30, 29))


@FORMS.add("1000001000 iiiiiiiiiiiiiiiii ttttt")
def _literal(i: Draft) -> ArmInstruction:
    displacement = i.signed_bits(21, 5) * CAPABILITY_BYTES
    # The immediate is the alignment to which the PC is rounded down.
    return i.done(
        "ldr",
        i.write(D, "c"),
        op=Op.LOAD_LITERAL,
        immediate=CAPABILITY_BYTES,
        relative=displacement,
    )
