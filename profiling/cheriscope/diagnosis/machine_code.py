"""A function's instructions and control flow, alike for x86-64, A64 and C64."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from cheriscope.errors import InputError
from cheriscope.symbols.elf import AARCH64, HYBRID, X86_64, ElfFile, Function
from cheriscope.symbols.handlers import Handler, opcode_handlers

_X86_ENDINGS = ("ret", "jmp", "ud2", "int3", "hlt")


class Instruction(NamedTuple):
    address: int
    successors: tuple[int, ...]
    """The addresses that can run next: for a call, the one after it; for an indirect jump, none."""
    jumps_indirectly: bool = False


class MachineCode(ABC):
    def __init__(self, elf: ElfFile) -> None:
        self.elf = elf

    @cached_property
    def handlers(self) -> list[Handler]:
        return opcode_handlers(self.elf)

    @abstractmethod
    def instructions(self, function: Function) -> list[Instruction]:
        """The function's instructions, in order of address."""

    @abstractmethod
    def text(self, function: Function) -> dict[int, str]:
        """Each instruction's disassembly."""

    @abstractmethod
    def reaching_handlers(self, interpreter: Function) -> dict[int, list[str]]:
        """The handlers that can reach each instruction before the next dispatch, where any can."""

    def sites(self) -> dict[int, str]:
        """The wasteful idiom that each instruction is part of, as `codegen` finds them."""
        return {}


def machine_code(elf: ElfFile, *, own_decoder: bool = False) -> MachineCode:
    """Choose the decoder for `elf`. `own_decoder` avoids installed tools, whose text varies."""
    if elf.machine == X86_64:
        return _X86(elf)
    if elf.machine == AARCH64:
        return _Arm(elf, own_decoder)
    raise InputError(f"{elf.path}: this is {elf.machine} code; x86-64, A64 and C64 can be listed")


def reachable(successors: Mapping[int, Sequence[int]], starts: Iterable[int]) -> set[int]:
    """The addresses reachable from `starts`, passing only through keys of `successors`."""
    seen, pending = set(), list(starts)
    while pending:
        address = pending.pop()
        if address in successors and address not in seen:
            seen.add(address)
            pending += successors[address]
    return seen


class _Decoded(NamedTuple):
    address: int
    size: int
    mnemonic: str
    operands: str

    @property
    def operation(self) -> str:
        """The mnemonic without a prefix such as `notrack`."""
        return self.mnemonic.rpartition(" ")[2]

    @property
    def target(self) -> int | None:
        is_branch = self.operation.startswith(("j", "call", "loop"))
        return int(self.operands, 0) if is_branch and self.operands[:1].isdigit() else None


class _X86(MachineCode):
    def __init__(self, elf: ElfFile) -> None:
        import capstone  # type: ignore[import-untyped]

        super().__init__(elf)
        self._decoder: Any = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
        self._decoder.skipdata = True
        self._may_return = cache(self._has_exit)

    def _decode(self, function: Function) -> list[_Decoded]:
        code = self.elf.read(function.start, function.end - function.start)
        return [_Decoded(*each) for each in self._decoder.disasm_lite(code, function.start)]

    def _has_exit(self, callee: int) -> bool:
        """Whether `callee` can return. The code after a call that cannot is unrelated to it."""
        function = self.elf.function_at(callee)
        return function is None or any(
            each.operation == "ret"
            or (
                each.operation[0] == "j"
                and not function.start <= (each.target or -1) < function.end
            )
            for each in self._decode(function)
        )

    def instructions(self, function: Function) -> list[Instruction]:
        listed = []
        for each in self._decode(function):
            target, is_call = each.target, each.operation == "call"
            raises = is_call and target is not None and not self._may_return(target)
            ends = raises or each.operation in _X86_ENDINGS
            following = () if ends else (each.address + each.size,)
            taken = () if is_call or target is None else (target,)
            indirect = each.operation == "jmp" and target is None
            listed.append(Instruction(each.address, following + taken, indirect))
        return listed

    def text(self, function: Function) -> dict[int, str]:
        texts = {}
        for each in self._decode(function):
            callee = None if each.target is None else self.elf.function_at(each.target)
            name = f" <{callee.name}>" if callee and callee != function else ""
            texts[each.address] = f"{each.mnemonic} {each.operands}{name}".rstrip()
        return texts

    def reaching_handlers(self, interpreter: Function) -> dict[int, list[str]]:
        successors = {each.address: each.successors for each in self.instructions(interpreter)}
        owners: dict[int, list[str]] = {}
        for handler in self.handlers:
            for address in reachable(successors, [handler.address]):
                owners.setdefault(address, []).append(handler.name)
        return owners


class _Arm(MachineCode):
    def __init__(self, elf: ElfFile, own_decoder: bool) -> None:
        from cheriscope.codegen.flow import ControlFlow
        from cheriscope.codegen.loading import program_of

        super().__init__(elf)
        self._program = program_of(elf)
        if own_decoder:
            self._program.wording = lambda address: None
        self._flow = ControlFlow(self._program, self._program.code)

    def _addresses(self, function: Function) -> list[int]:
        from cheriscope.codegen.isa.machine import WORD_BYTES

        words = range(function.start, function.end, WORD_BYTES)
        return [address for address in words if address in self._program.code]

    def instructions(self, function: Function) -> list[Instruction]:
        return [
            Instruction(
                address,
                tuple(self._flow.successors(address, through_pointers=False)),
                address in self._flow.jumps,
            )
            for address in self._addresses(function)
        ]

    def text(self, function: Function) -> dict[int, str]:
        return {address: self._program.text(address) for address in self._addresses(function)}

    def reaching_handlers(self, interpreter: Function) -> dict[int, list[str]]:
        from cheriscope.codegen.ownership import handlers_by_address

        return handlers_by_address(self._flow)

    def sites(self) -> dict[int, str]:
        from cheriscope.codegen.findings import analyse
        from cheriscope.codegen.report import site_marks

        return {} if self.elf.abi == HYBRID else site_marks(analyse(self._program).findings)
