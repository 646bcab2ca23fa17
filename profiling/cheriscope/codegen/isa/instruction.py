"""A decoded instruction word: its text and its effects, independent of its address."""

from dataclasses import dataclass
from enum import Enum, auto

from cheriscope.codegen.isa.machine import ALL_64_BITS, EVERYTHING, PAGE_BYTES


class Flow(Enum):
    NEXT = auto()
    CONDITIONAL = auto()
    JUMP = auto()
    CALL = auto()
    INDIRECT_JUMP = auto()
    INDIRECT_CALL = auto()
    RETURN = auto()
    TRAP = auto()
    """A debugger may resume after it, so proofs take it to fall through."""
    UNKNOWN = auto()


CALLS = (Flow.CALL, Flow.INDIRECT_CALL)
UNCONDITIONAL = (Flow.JUMP, Flow.INDIRECT_JUMP, Flow.RETURN)


class Op(Enum):
    """The operations that the analysis tells apart. Others matter only for their effects."""

    OTHER = auto()
    NOP = auto()
    ORDERED = auto()
    """A barrier, an ordered access or a system register: nothing may be moved past it."""
    CONSTANT = auto()
    """Xd = immediate."""
    MOVE = auto()
    """Rd = Rm, for integers."""
    AND_IMMEDIATE = auto()
    ORR_IMMEDIATE = auto()
    ADD_IMMEDIATE = auto()
    """For integers, and without flags. The immediate is negative for SUB."""
    ADD_REGISTER = auto()
    """Xd = Xn + (Xm << immediate)."""
    COMPARE_IMMEDIATE = auto()
    COMPARE_REGISTERS = auto()
    """CMP Rn, Rm, with no shift or extension."""
    ADDRESS = auto()
    PAGE = auto()
    LOAD_LITERAL = auto()
    BRANCH_ON_FLAGS = auto()
    BRANCH_ON_ZERO = auto()
    BRANCH_ON_BIT = auto()
    CAP_ADD_IMMEDIATE = auto()
    CAP_ADD_REGISTER = auto()
    CAP_SET_VALUE = auto()
    CAP_GET_VALUE = auto()
    CAP_MOVE = auto()
    CAP_SELECT = auto()
    CAP_SAME_ADDRESS = auto()
    """Rd points where Cn does: sealing, clearing permissions, converting to a PCC offset."""


@dataclass(frozen=True, slots=True)
class Access:
    """A load or store through the base register in field n."""

    is_load: bool
    size: int
    """The number of bytes accessed, counting both registers of a pair."""
    offset: int | None
    """The offset from the base before any write-back. None if a register gives it."""
    is_capability: bool = False
    is_pair: bool = False
    is_signed: bool = False
    write_back: int | None = None
    """What is added to the base register."""


@dataclass(frozen=True, slots=True)
class ArmInstruction:
    word: int
    mnemonic: str
    operands: tuple[str, ...]
    """The operands, less the PC-relative one, which `text` adds."""
    reads: int
    writes: int
    """Registers that are overwritten whole. A partial write is also a read."""
    integer_writes: int = 0
    """The registers written as W or X, which clears the capability's metadata and tag."""
    flow: Flow = Flow.NEXT
    op: Op = Op.OTHER
    immediate: int = 0
    relative: int | None = None
    """The PC-relative displacement in bytes."""
    access: Access | None = None

    @property
    def d(self) -> int:
        """The destination, transferred or tested register."""
        return self.word & 31

    @property
    def n(self) -> int:
        return self.word >> 5 & 31

    @property
    def m(self) -> int:
        return self.word >> 16 & 31

    @property
    def is_wide(self) -> bool:
        """Whether an integer instruction works on X registers."""
        return bool(self.word >> 31)

    def target(self, address: int) -> int:
        """The address that a PC-relative instruction names when it stands at `address`."""
        assert self.relative is not None
        if self.op is Op.PAGE:
            address -= address % PAGE_BYTES
        elif self.op is Op.LOAD_LITERAL:
            address -= address % self.immediate
        return (address + self.relative) & ALL_64_BITS

    def text(self, address: int) -> str:
        target = () if self.relative is None else (f"{self.target(address):#x}",)
        return f"{self.mnemonic} {', '.join(self.operands + target)}".rstrip()


def unknown(word: int) -> ArmInstruction:
    """An undecoded word, taken to read every register and overwrite none, so all stay live."""
    return ArmInstruction(word, ".inst", (f"{word:#010x}",), EVERYTHING, 0, flow=Flow.UNKNOWN)
