"""Loads and stores of integers and vectors, and the addressing modes that capabilities share."""

from dataclasses import dataclass

from cheriscope.codegen.isa.forms import A, D, Draft, Forms, M, N
from cheriscope.codegen.isa.instruction import Access, ArmInstruction, Op

FORMS = Forms()
# Addressing modes, as two bits select them in single and in paired transfers alike.
POST_INDEX, PRE_INDEX = 1, 3
_INDEX_EXTENSIONS = {2: "uxtw", 3: "lsl", 6: "sxtw", 7: "sxtx"}
_SIZE_SUFFIXES = {1: "b", 2: "h", 4: "w"}
_VECTOR_VIEWS = {1: "b", 2: "h", 4: "s", 8: "d", 16: "q"}


@dataclass(frozen=True)
class Transfer:
    """The direction, size and register view of a load or store."""

    is_load: bool
    size: int
    view: str
    suffix: str = ""

    @property
    def is_general(self) -> bool:
        return self.view in "wxc"

    def name(self, stem: str) -> str:
        return f"{'ld' if self.is_load else 'st'}{stem}{self.suffix}"

    def register(self, i: Draft, field: int) -> str:
        if not self.is_general:
            return f"{self.view}{i.number(field)}"
        return i.write(field, self.view) if self.is_load else i.read(field, self.view)

    def access(self, offset: int | None, count: int = 1, write_back: int | None = None) -> Access:
        is_capability, is_signed = self.view == "c", self.suffix.startswith("s")
        size = self.size * count
        return Access(self.is_load, size, offset, is_capability, count > 1, is_signed, write_back)


def at_offset(
    i: Draft, stem: str, transfer: Transfer, offset: int, mode: int = 0
) -> ArmInstruction | None:
    """A transfer at an immediate offset: of one register, or of two if `stem` ends in "p"."""
    fields = (D, A) if stem.endswith("p") else (D,)
    numbers = [i.number(field) for field in fields]
    writes_back = mode in (POST_INDEX, PRE_INDEX)
    if transfer.is_load and len(set(numbers)) < len(numbers):
        return None
    if writes_back and transfer.is_general and i.number(N) != 31 and i.number(N) in numbers:
        return None
    registers = [transfer.register(i, field) for field in fields]
    base = i.base(written=writes_back)
    if mode == POST_INDEX:
        place = f"[{base}], #{offset}"
    elif offset or writes_back or transfer.view == "c":
        place = f"[{base}, #{offset}]{'!' if writes_back else ''}"
    else:
        place = f"[{base}]"
    first_byte = 0 if mode == POST_INDEX else offset
    access = transfer.access(first_byte, len(fields), offset if writes_back else None)
    return i.done(transfer.name(stem), *registers, place, access=access)


def at_index(i: Draft, transfer: Transfer) -> ArmInstruction | None:
    """A transfer at an offset in a register. The result's immediate is that register's scale."""
    extension = _INDEX_EXTENSIONS.get(i.bits(15, 13))
    if extension is None:
        return None
    parts = [i.base(), i.read(M, "w" if extension.endswith("w") else "x")]
    if i.bit(12):
        parts.append(f"{extension} #{transfer.size.bit_length() - 1}")
    elif extension != "lsl":
        parts.append(extension)
    return i.done(
        transfer.name("r"),
        transfer.register(i, D),
        f"[{', '.join(parts)}]",
        immediate=transfer.size if i.bit(12) else 1,
        access=transfer.access(None),
    )


def _single_transfer(i: Draft) -> Transfer | None:
    size, kind = 1 << i.bits(31, 30), i.bits(23, 22)
    if i.bit(26):
        size <<= 4 * (kind >> 1)
        return Transfer(bool(kind & 1), size, _VECTOR_VIEWS[size]) if size <= 16 else None
    if kind < 2:
        suffix = _SIZE_SUFFIXES[size] if size < 4 else ""
        return Transfer(bool(kind), size, "x" if size == 8 else "w", suffix)
    view, register_size = ("x", 8) if kind == 2 else ("w", 4)
    return Transfer(True, size, view, f"s{_SIZE_SUFFIXES[size]}") if size < register_size else None


@FORMS.add("ss 111 v 01 oo iiiiiiiiiiii nnnnn ttttt")
def _scaled(i: Draft) -> ArmInstruction | None:
    transfer = _single_transfer(i)
    return at_offset(i, "r", transfer, i.bits(21, 10) * transfer.size) if transfer else None


@FORMS.add("ss 111 v 00 oo 0 iiiiiiiii 00 nnnnn ttttt")
@FORMS.add("ss 111 v 00 oo 0 iiiiiiiii p1 nnnnn ttttt")
def _unscaled(i: Draft) -> ArmInstruction | None:
    transfer, mode = _single_transfer(i), i.bits(11, 10)
    stem = "r" if mode else "ur"
    return at_offset(i, stem, transfer, i.signed_bits(20, 12), mode) if transfer else None


@FORMS.add("ss 111 v 00 oo 1 mmmmm eee s 10 nnnnn ttttt")
def _indexed(i: Draft) -> ArmInstruction | None:
    transfer = _single_transfer(i)
    return at_index(i, transfer) if transfer else None


@FORMS.add("oo 101 v 0 pp l iiiiiii aaaaa nnnnn ttttt")
def _pair(i: Draft) -> ArmInstruction | None:
    kind, mode, is_load = i.bits(31, 30), i.bits(24, 23), bool(i.bit(22))
    if kind == 3:
        return None
    if i.bit(26):
        transfer = Transfer(is_load, 4 << kind, _VECTOR_VIEWS[4 << kind])
    elif kind != 1:
        transfer = Transfer(is_load, 8 if kind else 4, i.view)
    elif is_load and mode:
        transfer = Transfer(True, 4, "x", "sw")
    else:
        return None
    offset = i.signed_bits(21, 15) * transfer.size
    return at_offset(i, "p" if mode else "np", transfer, offset, mode)


@FORMS.add("oo 011 v 00 iiiiiiiiiiiiiiiiiii ttttt")
def _literal(i: Draft) -> ArmInstruction | None:
    kind = i.bits(31, 30)
    if kind == 3:
        return None
    view = ("sdq" if i.bit(26) else "wxx")[kind]
    transfer = Transfer(True, 4, view, "sw" if kind == 2 and view == "x" else "")
    register, displacement = transfer.register(i, D), i.signed_bits(23, 5) * 4
    # The immediate is the alignment to which the PC is rounded down.
    return i.done(
        transfer.name("r"), register, op=Op.LOAD_LITERAL, immediate=4, relative=displacement
    )


@FORMS.add("ss 001000 1 l 0 11111 1 11111 nnnnn ttttt")
def _acquire_or_release(i: Draft) -> ArmInstruction:
    size = 1 << i.bits(31, 30)
    suffix = _SIZE_SUFFIXES[size] if size < 4 else ""
    transfer = Transfer(bool(i.bit(22)), size, "x" if size == 8 else "w", suffix)
    name = transfer.name("ar" if transfer.is_load else "lr")
    return i.done(name, transfer.register(i, D), f"[{i.base()}]", op=Op.ORDERED)
