"""The price of each operation that `purecap-cc --count` counts, in Morello instructions.

A price is the length of the sequence that Morello's compiler emits for purecap, less the length of
the one for hybrid. None is fitted to a published ratio.
"""

from collections.abc import Mapping
from dataclasses import dataclass

LOADS, STORES = "capability_load", "capability_store"

_PAPER = "Lowther et al. 2023, Listing 2"
_SQLITE = "SQLite 3.42.0 built by Morello clang 14"
_ISA = "one instruction each, in Arm's Morello supplement"
_COMPARE_ADDRESSES = "Test the address as an integer"


@dataclass(frozen=True)
class Operation:
    name: str
    summary: str
    hybrid: str
    purecap: str
    """The two sequences, as mnemonics."""
    evidence: str
    remedy: str = ""
    """How source can do without it. Only waste has one."""

    @property
    def price(self) -> int:
        return len(self.purecap.split()) - len(self.hybrid.split())

    @property
    def is_waste(self) -> bool:
        return bool(self.remedy)


OPERATIONS = {
    each.name: each
    for each in (
        Operation(
            "constant",
            "integer constants made into capabilities",
            "mov",
            "mov add",
            _PAPER,
            "If it goes straight to memory, store it as an integer, which clears the tag",
        ),
        Operation(
            "compared_constant",
            "constants made into capabilities only to be compared",
            "cmp",
            "mov add cmp",
            _PAPER,
            f"{_COMPARE_ADDRESSES}: `(ptraddr_t)p == (ptraddr_t)CONSTANT`",
        ),
        Operation(
            "cast",
            "integers made into capabilities",
            "",
            "mov add",
            _PAPER,
            "Keep it in a `size_t` or `ptraddr_t`, and if it goes straight to memory, store it as"
            " an integer, which clears the tag",
        ),
        Operation(
            "tested_bit",
            "capabilities derived only to test a bit",
            "tbz",
            "and scvalue cbz",
            _PAPER,
            f"{_COMPARE_ADDRESSES}: `(ptraddr_t)p & BIT`, not `(uintptr_t)p & BIT`",
        ),
        Operation(
            "tested_address",
            "capabilities derived only to be compared",
            "and cmp",
            "and scvalue cmp",
            _PAPER,
            f"{_COMPARE_ADDRESSES}: `((ptraddr_t)p & MASK) == VALUE`",
        ),
        Operation(
            "set_address",
            "tagging, and other arithmetic on uintptr_t",
            "orr",
            "orr scvalue",
            "Lowther et al. 2023, section 5",
        ),
        Operation("stack_bounds", "bounds for stack objects", "add", "add scbnds", _SQLITE),
        Operation(
            "long_stack_bounds",
            "bounds for stack objects whose size is no immediate",
            "add",
            "add mov scbnds",
            _SQLITE,
        ),
        Operation(
            "variable_stack_bounds",
            "bounds for alloca and variable-length arrays",
            "sub mov",
            "rrlen sub rrmask and scvalue scbnds mov scbnds",
            "CHERI LLVM's sequence for RISC-V; no Morello executable at hand has one",
        ),
        Operation(
            "variadics", "bounds and permissions for variadic arguments", "", "scbnds", _SQLITE
        ),
        Operation("bounds", "bounds set by the program's own allocators", "", "scbnds", _ISA),
        Operation("permissions", "permissions and tags cleared", "", "clrperm", _ISA),
        Operation("inspection", "tags and bounds read, and lengths rounded", "", "gclen", _ISA),
        Operation(
            "malloc",
            "bounds and permissions set by malloc",
            "",
            "scbnds clrperm",
            "the simplest of CheriBSD's allocators",
        ),
        Operation("function_pointer", "function pointers", "adrp add", "adrp add seal", _SQLITE),
        Operation("jump_table", "jumps through a switch's table", "br", "cvtp br", _SQLITE),
        Operation(
            "global", "globals reached through the table", "adrp ldr", "adrp ldr ldr", _SQLITE
        ),
        Operation(
            "thread_local",
            "bounds for thread-local variables",
            "mrs add add",
            "mrs movz movk movz movk add scbnds",
            "Arm's ELF ABI for Morello, local exec",
        ),
        Operation(
            "address_arithmetic",
            "indexing that has no capability form",
            "madd",
            "mul add",
            _SQLITE,
        ),
        Operation(LOADS, "capabilities loaded", "ldr", "ldr", _SQLITE),
        Operation(STORES, "capabilities stored", "str", "str", _SQLITE),
    )
}


def priced(operations: Mapping[str, int]) -> dict[str, int]:
    """The instructions that these numbers of operations add, for each kind that has a price."""
    return {
        name: each.price * operations.get(name, 0)
        for name, each in OPERATIONS.items()
        if each.price
    }
