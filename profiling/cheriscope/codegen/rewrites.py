"""For each idiom, the shorter sequences that do its work, best first. Dropped words become NOPs.

A proposal checks what is particular to it. `proof` then checks what all must meet.
"""

from collections.abc import Callable

from cheriscope.codegen.flow import ControlFlow
from cheriscope.codegen.idioms import Idiom, IdiomSite, is_apart, offset_of
from cheriscope.codegen.isa import encode
from cheriscope.codegen.isa.capability import extension_of
from cheriscope.codegen.isa.forms import D, M, N
from cheriscope.codegen.isa.instruction import ArmInstruction, Flow, Op
from cheriscope.codegen.isa.machine import CAPABILITY_BYTES, ORDER_FLAGS, WORD_BYTES, registers_in
from cheriscope.codegen.proof import DIFFERENT, Declined, Replacement, Rewrite

Proposal = Callable[[ControlFlow, IdiomSite], Rewrite | None]
"""Proposes a rewrite. It returns None if it does not apply, and raises Declined if it is unsafe."""

_DROPPED = Replacement(encode.NOP)
_KEEP_METADATA = (Op.CAP_ADD_IMMEDIATE, Op.CAP_ADD_REGISTER, Op.CAP_SET_VALUE, Op.CAP_MOVE)


def _word_or_decline(word: int | None, otherwise: str) -> int:
    if word is None:
        raise Declined(otherwise)
    return word


def _runs_straight(flow: ControlFlow, first: int, last: int) -> bool:
    between = flow.code.between(first, last)
    is_plain = all(instruction.flow is Flow.NEXT for _, instruction in between)
    is_fixed = any(map(flow.is_fixed, range(first, last, WORD_BYTES)))
    return is_plain and not is_fixed and not flow.first_way_into(first, last)


def _holds_integer(flow: ControlFlow, register: int, address: int) -> bool:
    """Whether the register's upper half and tag are certainly zero before `address`."""
    while written := flow.code.last_write(address, register):
        source, instruction = written
        if not _runs_straight(flow, source, address):
            return False
        if instruction.integer_writes >> register & 1:
            return True
        if instruction.op not in _KEEP_METADATA:
            return False
        register, address = instruction.n, source
    return False


def _as_integer(flow: ControlFlow, address: int) -> Replacement:
    """Replace a step from the null capability by an X register write, which gives the same bits."""
    step = flow.code[address]
    if step.op is Op.CAP_ADD_IMMEDIATE:
        word = encode.constant(step.d, step.immediate)
        return Replacement(_word_or_decline(word, "the constant does not fit one MOV"))
    bits, is_signed = extension_of(step) if step.op is Op.CAP_ADD_REGISTER else (64, False)
    is_copy = bits == 64 and not step.immediate
    # MOV X8, X8 is no NOP: it is what strips a capability down to its address.
    if is_copy and step.d == step.m and _holds_integer(flow, step.m, address):
        return Replacement(encode.NOP, takes=((step.m, address),), gives=((step.d, address),))
    return Replacement(encode.extend(step.d, step.m, bits, is_signed, step.immediate))


def _from_null(flow: ControlFlow, null: int, *steps: int) -> Rewrite:
    return {null: _DROPPED} | {step: _as_integer(flow, step) for step in steps}


def _without_null(flow: ControlFlow, site: IdiomSite) -> Rewrite:
    return _from_null(flow, *site.addresses)


def _compare_with_immediate(flow: ControlFlow, site: IdiomSite) -> Rewrite:
    *earlier, addition_address, address = site.addresses
    addition, comparison = flow.code[addition_address], flow.code[address]
    is_swapped = comparison.n == addition.d
    other = comparison.m if is_swapped else comparison.n
    word = encode.compare(other, addition.immediate, comparison.is_wide)
    gives = ((ORDER_FLAGS, DIFFERENT),) if is_swapped else ()
    new = Replacement(word, gives=gives)
    return _from_null(flow, *earlier) | {addition_address: _DROPPED, address: new}


def _compare_with_register(flow: ControlFlow, site: IdiomSite) -> Rewrite:
    return _from_null(flow, *site.addresses[:-1])


def _test_bit(flow: ControlFlow, site: IdiomSite) -> Rewrite | None:
    first, set_value, address = site.addresses
    masking, branch = flow.code[first], flow.code[address]
    bit = masking.immediate.bit_length() - 1
    is_seen = branch.is_wide or bit < 32
    if branch.op is not Op.BRANCH_ON_ZERO or masking.immediate != 1 << bit or not is_seen:
        return None
    assert branch.relative is not None
    word = encode.branch_on_bit(masking.n, bit, branch.mnemonic == "cbnz", branch.relative)
    word = _word_or_decline(word, "the branch's target is beyond the 32 KiB that TBZ reaches")
    new = Replacement(word, takes=((masking.n, first),))
    return {first: _DROPPED, set_value: _DROPPED, address: new}


def _test_masked_integer(flow: ControlFlow, site: IdiomSite) -> Rewrite:
    """Drop the SCVALUE, and test the masked integer, which has the same value."""
    _, set_value, address = site.addresses
    step, test = flow.code[set_value], flow.code[address]
    fields = {Op.COMPARE_IMMEDIATE: (N,), Op.COMPARE_REGISTERS: (N, M)}.get(test.op, (D,))
    word, takes = test.word, []
    for field in fields:
        register = test.word >> field & 31
        if register == step.d:
            word = encode.with_register(word, field, step.m)
            takes.append((step.m, set_value))
        else:
            takes.append((register, address))
    return {set_value: _DROPPED, address: Replacement(word, tuple(takes))}


def _is_aligned_and_in_bounds(flow: ControlFlow, register: int, address: int) -> bool:
    """Whether a capability was just loaded or stored through `register`, which proves both."""
    if any(address in a64 for a64 in flow.program.a64_ranges):
        return False  # There, an access is checked against DDC instead.
    for earlier, instruction in flow.code.before(address):
        if instruction.writes >> register & 1:
            return False
        access = instruction.access
        if access and access.is_capability and (instruction.n, access.offset) == (register, 0):
            return _runs_straight(flow, earlier, address)
    return False


def _tag_in_one(flow: ControlFlow, site: IdiomSite) -> Rewrite:
    first, address = site.addresses
    logical, step = flow.code[first], flow.code[address]
    is_small = logical.is_wide and logical.immediate < CAPABILITY_BYTES
    if not _copies_straight(flow, first, address):
        raise Declined("the ORR's input may come from another capability")
    if _holds_integer(flow, step.n, address):
        word = encode.with_register(encode.with_register(logical.word, D, step.d), N, step.n)
    elif is_small and _is_aligned_and_in_bounds(flow, step.n, address):
        # Out of bounds, ADD's quicker representability test may clear a tag that SCVALUE keeps.
        word = encode.capability_add(step.d, step.n, logical.immediate)
    else:
        raise Declined("the pointer's low bits are not known to be zero")
    return {first: _DROPPED, address: Replacement(word)}


def _copies_straight(flow: ControlFlow, logical: int, set_value: int) -> bool:
    """Whether control runs straight to the ORR from any GCVALUE that feeds it."""
    source = flow.code[logical].n
    if source == flow.code[set_value].n:
        return True
    copy = flow.code.last_write(logical, source)
    return copy is not None and _runs_straight(flow, copy[0], logical)


def _pair_word(flow: ControlFlow, site: IdiomSite) -> int:
    first, last = site.addresses
    low, high = sorted((flow.code[first], flow.code[last]), key=offset_of)
    is_load = site.idiom is Idiom.LOAD_PAIR
    if is_load and low.d == high.d:
        raise Declined(f"both loads write c{low.d}")
    word = encode.capability_pair(is_load, low.d, high.d, low.n, offset_of(low))
    word = _word_or_decline(word, "the offset is not a multiple of 16 from -1024 to 1008")
    for address, other in flow.code.between(first, last):
        # Even two loads of one address must keep their order, for the sake of other threads.
        if other.access and not (is_apart(other, low) and is_apart(other, high)):
            raise Declined(f"the access at {address:#x} may touch the same memory")
    if any(map(flow.changes_unwinding, range(first + WORD_BYTES, last + 1, WORD_BYTES))):
        raise Declined("the unwind table tells the two apart")
    return word


def _paired(flow: ControlFlow, site: IdiomSite) -> Replacement:
    def each(mask_of: Callable[[ArmInstruction], int]) -> tuple[tuple[int, int], ...]:
        return tuple((r, a) for a in site.addresses for r in registers_in(mask_of(flow.code[a])))

    return Replacement(_pair_word(flow, site), each(lambda i: i.reads), each(lambda i: i.writes))


def _pair_at_first(flow: ControlFlow, site: IdiomSite) -> Rewrite:
    return dict(zip(site.addresses, (_paired(flow, site), _DROPPED), strict=True))


def _pair_at_second(flow: ControlFlow, site: IdiomSite) -> Rewrite:
    return dict(zip(site.addresses, (_DROPPED, _paired(flow, site)), strict=True))


PROPOSALS: dict[Idiom, tuple[Proposal, ...]] = {
    Idiom.CONSTANT: (_without_null,),
    Idiom.CAST: (_without_null,),
    Idiom.COMPARE: (_compare_with_immediate, _compare_with_register),
    Idiom.BIT_TEST: (_test_bit, _test_masked_integer),
    Idiom.LOAD_PAIR: (_pair_at_first, _pair_at_second),
    Idiom.STORE_PAIR: (_pair_at_first, _pair_at_second),
    Idiom.TAG: (_tag_in_one,),
}
