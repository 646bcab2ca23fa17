"""How an encoding is declared, and the draft in which its decoder names the operands.

Naming a register also records that it is read or written, so that an instruction's text and its
effects cannot disagree: a test of the one against LLVM is a test of the other.
"""

from collections.abc import Callable
from dataclasses import dataclass

from cheriscope.codegen.isa.instruction import Access, ArmInstruction, Flow, Op
from cheriscope.codegen.isa.machine import FLAGS, STACK_POINTER, ZERO_FLAG, signed

# The lowest bit of each register field.
D, N, A, M = 0, 5, 10, 16

CONDITIONS = (
    *("eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc"),
    *("hi", "ls", "ge", "lt", "gt", "le", "al", "nv"),
)
EXTENSIONS = ("uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw", "sxtx")
_STACK_POINTER_NAMES = {"w": "wsp", "x": "sp", "c": "csp"}


class Draft:
    """An instruction being decoded. A register's `view` is "w", "x" or "c"."""

    def __init__(self, word: int, c64: bool) -> None:
        self.word = word
        self.c64 = c64
        self.reads = self.writes = self.integer_writes = 0

    def bits(self, high: int, low: int) -> int:
        return self.word >> low & ((2 << (high - low)) - 1)

    def bit(self, position: int) -> int:
        return self.word >> position & 1

    def signed_bits(self, high: int, low: int) -> int:
        return signed(self.word >> low, high - low + 1)

    def number(self, field: int) -> int:
        return self.word >> field & 31

    @property
    def view(self) -> str:
        """The width that bit 31 selects in integer instructions."""
        return "x" if self.word >> 31 else "w"

    @property
    def width(self) -> int:
        return 64 if self.word >> 31 else 32

    @property
    def address_view(self) -> str:
        return "c" if self.c64 else "x"

    def read(self, field: int, view: str | None = None, *, sp: bool = False) -> str:
        """Note a register as read, and name it. 31 is the stack pointer with `sp`, else zero."""
        name, mask = self._register(field, view or self.view, sp)
        self.reads |= mask
        return name

    def write(self, field: int, view: str | None = None, *, sp: bool = False) -> str:
        name, mask = self._register(field, view or self.view, sp)
        self.writes |= mask
        if view != "c":
            self.integer_writes |= mask
        return name

    def base(self, *, written: bool = False) -> str:
        if written:
            self.write(N, self.address_view, sp=True)
        return self.read(N, self.address_view, sp=True)

    def condition(self, code: int) -> str:
        self.reads |= 1 << ZERO_FLAG if CONDITIONS[code] in ("eq", "ne") else FLAGS
        return CONDITIONS[code]

    def set_flags(self) -> None:
        self.writes |= FLAGS

    def done(
        self,
        mnemonic: str,
        *operands: str,
        flow: Flow = Flow.NEXT,
        op: Op = Op.OTHER,
        immediate: int = 0,
        relative: int | None = None,
        access: Access | None = None,
    ) -> ArmInstruction:
        """Build the decoded instruction, leaving out empty operands."""
        return ArmInstruction(
            self.word,
            mnemonic,
            tuple(filter(None, operands)),
            self.reads,
            self.writes,
            self.integer_writes,
            flow,
            op,
            immediate,
            relative,
            access,
        )

    def _register(self, field: int, view: str, sp: bool) -> tuple[str, int]:
        number = self.word >> field & 31
        if number != STACK_POINTER:
            return f"{view}{number}", 1 << number
        return (_STACK_POINTER_NAMES[view], 1 << number) if sp else (f"{view}zr", 0)


Decoder = Callable[[Draft], ArmInstruction | None]


@dataclass(frozen=True)
class Form:
    mask: int
    bits: int
    decode: Decoder
    """Returns None for an encoding that is reserved, or whose effect is unpredictable."""


class Forms(list[Form]):
    """A list of encodings, of which the first that matches a word decodes it."""

    def add(self, pattern: str) -> Callable[[Decoder], Decoder]:
        """Register a decoder for `pattern`, bits 31 to 0. Any sign but 0, 1 or space is free."""
        digits = pattern.replace(" ", "")
        assert len(digits) == 32, pattern
        mask = int("".join("1" if digit in "01" else "0" for digit in digits), 2)
        bits = int("".join("1" if digit == "1" else "0" for digit in digits), 2)

        def register(decoder: Decoder) -> Decoder:
            self.append(Form(mask, bits, decoder))
            return decoder

        return register
