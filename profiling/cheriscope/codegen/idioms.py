"""Finds the wasteful idioms. Whether one may be rewritten is for `rewrites` and `proof` to say."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from cheriscope.codegen.code import Code, CodeRun, Placed, Words
from cheriscope.codegen.isa.capability import extension_of
from cheriscope.codegen.isa.instruction import ArmInstruction, Flow, Op
from cheriscope.codegen.isa.machine import CAPABILITY_BYTES

_LOW_BITS = 0xFF
_FROM_NULL = (Op.CAP_ADD_IMMEDIATE, Op.CAP_ADD_REGISTER, Op.CAP_SET_VALUE)
_TESTS = (Op.BRANCH_ON_ZERO, Op.BRANCH_ON_BIT, Op.COMPARE_IMMEDIATE, Op.COMPARE_REGISTERS)


class Idiom(Enum):
    CONSTANT = "constant"
    CAST = "cast"
    COMPARE = "compare"
    BIT_TEST = "bit-test"
    LOAD_PAIR = "load-pair"
    STORE_PAIR = "store-pair"
    TAG = "tag"


@dataclass(frozen=True)
class IdiomSite:
    idiom: Idiom
    addresses: tuple[int, ...]
    """The addresses of the idiom's instructions, in order. Others may stand between them."""
    waste: int
    """How many fewer instructions A64 code takes."""


def candidates(code: Code) -> list[int]:
    """Addresses at which `site_at` may find something: a quick sieve that misses nothing."""
    return sorted(address for run in code.runs for address in run.addresses(_sieve(run)))


def site_at(code: Code, address: int) -> IdiomSite | None:
    instruction = code[address]
    if instruction.op is Op.CONSTANT and not instruction.immediate:
        return _built_from_null(code, address)
    if instruction.op is Op.CAP_SET_VALUE:
        return _through_set_value(code, address)
    return _unpaired(code, address) if _is_single_transfer(instruction) else None


def _sieve(run: CodeRun) -> NDArray[np.bool_]:
    words = run.words

    def are(*forms: tuple[int, int]) -> NDArray[np.bool_]:
        return np.asarray(np.any([words & mask == bits for mask, bits in forms], axis=0))

    def field(values: Words, lowest: int, width: int) -> NDArray[np.int64]:
        return (values >> lowest).astype(np.int64) & ((1 << width) - 1)

    # Keys join a register to the number of its straight line of code.
    line = np.cumsum(are((0x7C000000, 0x14000000), (0x7C000000, 0x34000000)), dtype=np.int64) << 5
    sets_value = are((0xFFE0FC00, 0xC2C04000))
    found = sets_value.copy()

    zeroes = are((0x7FFFFFE0, 0x2A1F03E0), (0x7F9FFFE0, 0x52800000))
    adds = sets_value | are((0xFF000000, 0x02000000), (0xFFE00000, 0xC2A00000))
    sources = line[adds] | field(words[adds], 5, 5)
    found[zeroes] = np.isin(line[zeroes] | field(words[zeroes], 0, 5), sources, kind="sort")

    scaled = are((0xFF800000, 0xC2000000))
    transfers = scaled | are((0xFFA00C00, 0xA2000000))
    own = words[transfers]
    unscaled_offsets = (field(own, 12, 9) ^ 256) - 256
    offsets = np.where(scaled[transfers], field(own, 10, 12) * CAPABILITY_BYTES, unscaled_offsets)
    keys = (((line[transfers] | field(own, 5, 5)) << 1 | field(own, 22, 1)) << 18) + offsets
    neighbours = np.concatenate([keys - CAPABILITY_BYTES, keys + CAPABILITY_BYTES])
    found[transfers] = np.isin(keys, neighbours, kind="sort")
    return found


def _uses(code: Code, address: int) -> Iterator[Placed]:
    """The known instructions in a straight line that read what `address` wrote to field d."""
    register = code[address].d
    for later, instruction in code.after(address):
        if instruction.flow is not Flow.UNKNOWN and instruction.reads >> register & 1:
            yield later, instruction
        if instruction.writes >> register & 1:
            return


def _built_from_null(code: Code, address: int) -> IdiomSite | None:
    null = code[address].d
    steps = [
        (later, step)
        for later, step in _uses(code, address)
        if step.op in _FROM_NULL
        and step.n == null
        and 31 not in (null, step.d)
        and (step.op is Op.CAP_ADD_IMMEDIATE or step.m != null)
    ]
    if not steps:
        return None
    addresses = (address, *(later for later, _ in steps))
    last_address, last = steps[-1]
    if last.op is not Op.CAP_ADD_IMMEDIATE:
        is_copy = last.op is Op.CAP_SET_VALUE or (extension_of(last)[0], last.immediate) == (64, 0)
        return IdiomSite(Idiom.CAST, addresses, 2 if is_copy and last.m != 31 else 1)
    for later, use in islice(_uses(code, last_address), 1):
        if use.op is Op.COMPARE_REGISTERS and use.n != use.m and 31 not in (use.n, use.m):
            return IdiomSite(Idiom.COMPARE, (*addresses, later), 2)
    return IdiomSite(Idiom.CONSTANT, addresses, 1)


def _through_set_value(code: Code, address: int) -> IdiomSite | None:
    step = code[address]
    if 31 in (step.d, step.n, step.m) or not (written := code.last_write(address, step.m)):
        return None
    first, logical = written
    mask = logical.immediate
    if logical.op is Op.ORR_IMMEDIATE and mask <= _LOW_BITS:
        is_tagging = _is_own_value(code, first, address)
        return IdiomSite(Idiom.TAG, (first, address), 1) if is_tagging else None
    is_one_bit = mask.bit_count() == 1
    if logical.op is Op.AND_IMMEDIATE and logical.n != 31 and (is_one_bit or mask <= _LOW_BITS):
        for later, test in islice(_uses(code, address), 1):
            if test.op in _TESTS:
                waste = 2 if is_one_bit and test.op is Op.BRANCH_ON_ZERO else 1
                return IdiomSite(Idiom.BIT_TEST, (first, address, later), waste)
    return None


def _is_own_value(code: Code, logical: int, set_value: int) -> bool:
    """Whether the ORR works on the value of the very capability that SCVALUE then changes."""
    source, capability, since = code[logical].n, code[set_value].n, logical
    if source != capability:
        copy = code.last_write(logical, source)
        if not copy or copy[1].op is not Op.CAP_GET_VALUE or copy[1].n != capability:
            return False
        since = copy[0]
    steps = (code[since], *(instruction for _, instruction in code.between(since, set_value)))
    return not any(instruction.writes >> capability & 1 for instruction in steps)


def _is_single_transfer(instruction: ArmInstruction) -> bool:
    access = instruction.access
    if not access or not access.is_capability or access.is_pair:
        return False
    is_discarded = access.is_load and instruction.d == 31
    return access.offset is not None and access.write_back is None and not is_discarded


def _unpaired(code: Code, address: int) -> IdiomSite | None:
    """Find a later transfer that could pair with this one, with no dependency or clash between."""
    first = code[address]
    assert first.access is not None
    is_load, base = first.access.is_load, first.n
    if first.writes >> base & 1:
        return None
    passed: list[ArmInstruction] = []
    for later, second in code.after(address):
        if _is_single_transfer(second) and _are_neighbours(first, second):
            if all(is_apart(other, first) and is_apart(other, second) for other in passed):
                idiom = Idiom.LOAD_PAIR if is_load else Idiom.STORE_PAIR
                return IdiomSite(idiom, (address, later), 1)
            return None
        if second.writes >> base & 1 or second.op is Op.ORDERED:
            return None
        if second.access and not (is_load and second.access.is_load):
            passed.append(second)
    return None


def offset_of(transfer: ArmInstruction) -> int:
    assert transfer.access is not None
    assert transfer.access.offset is not None
    return transfer.access.offset


def _are_neighbours(first: ArmInstruction, second: ArmInstruction) -> bool:
    assert first.access is not None
    assert second.access is not None
    is_alike = first.n == second.n and first.access.is_load == second.access.is_load
    return is_alike and abs(offset_of(first) - offset_of(second)) == CAPABILITY_BYTES


def is_apart(other: ArmInstruction, transfer: ArmInstruction) -> bool:
    """Whether two accesses certainly touch different bytes, their base being unchanged."""
    if not other.access or other.access.offset is None or other.n != transfer.n:
        return False
    return not -other.access.size < other.access.offset - offset_of(transfer) < CAPABILITY_BYTES
