"""A small interpreter loop that holds the paper's Listing 2, with its counts, among near misses.

Each handler is named after a MicroPython opcode and ends in Listing 1's dispatch sequence.
"""

from support.morello_assembler import function

_C64_DISPATCH = (
    "str c21, [c27, #0]; ldrb w8, [c21]; add c1, c21, #1; mov c20, c21; mov c21, c1;"
    "ldr c0, [c28, x8, lsl #4]; br c0"
)
_A64_DISPATCH = (
    "str x23, [x25]; ldrb w8, [x23]; add x9, x23, #1; mov x28, x23; mov x23, x9;"
    "ldr x8, [x26, x8, lsl #3]; br x8"
)
_PUSH, _A64_PUSH = "str c0, [c19, #16]!", "str x8, [x19, #8]!"


def _constant(value, register=0, between=""):
    step = f"{'add' if value > 0 else 'sub'} c{register}, c{register}, #{abs(value)}"
    c64 = f"mov x{register}, xzr; {between}{step}; str c{register}, [c19, #16]!"
    return "constant", c64, f"mov x8, #{value}; {_A64_PUSH}"


def _cast(source, between=""):
    return "cast", f"mov x0, xzr; {between}add c0, c0, x{source}, uxtx; {_PUSH}", _A64_PUSH


def _compare(value, register=0):
    c64 = f"mov x{register}, xzr; add c{register}, c{register}, #{value}; cmp x24, x{register}"
    return "compare", f"{c64}; b.eq .Lslow", f"cmp x22, #{value}; b.eq .Lslow"


def _bit_test(bit):
    c64 = f"ldr c0, [c19]; and x8, x0, #{1 << bit}; scvalue c0, c0, x8; cbz x0, .Lslow"
    return "bit-test", c64, f"ldr x8, [x19]; tbz w8, #{bit}, .Lslow"


def _loads(between=""):
    c64 = f"ldur c0, [c19, #-16]; {between}ldr c1, [c19, #0]; bl helper"
    return "load-pair", c64, "ldp x0, x1, [x19, #-8]; bl helper"


def _stores(offset):
    c64 = f"str c22, [c19, #{offset}]; str c23, [c19, #{offset + 16}]"
    return "store-pair", c64, f"stp x22, x24, [x19, #{offset}]"


def _near_miss(c64):
    return None, c64, "nop"


_INTEGER = "add x25, x25, #1; "
# By name: the opcodes, then the idiom that the handler holds, its C64 code and its A64 code.
HANDLERS = {
    "INVALID": ([], _near_miss("mov x0, xzr; add x0, x0, #14")),
    "LOAD_CONST_FALSE": ([0x50], _constant(14)),
    "LOAD_CONST_NONE": ([0x51], _constant(6)),
    "LOAD_CONST_TRUE": ([0x52], _constant(30)),
    "LOAD_NULL": ([0x53], _constant(4, 3)),
    "LOAD_BUILD_CLASS": ([0x54], _constant(4095, 12)),
    "LOAD_SUBSCR": ([0x55], _constant(22, 1, _INTEGER)),
    "STORE_SUBSCR": ([0x56], _constant(6, 2, _INTEGER * 5)),
    "DUP_TOP": ([0x57], _constant(1, 17)),
    "DUP_TOP_TWO": ([0x58], _constant(14, 5, "ldr c6, [c27, #64]; ")),
    "POP_TOP": ([0x59], _constant(-1)),
    "LOAD_CONST_SMALL_INT_MULTI": (range(0x70, 0xB0), _cast(8)),
    "LOAD_CONST_SMALL_INT": ([0x22], _cast(9)),
    "LOAD_CONST_STRING": ([0x10], _cast(8, "lsl x8, x9, #3; ")),
    "LOAD_NAME": ([0x11], _cast(26, _INTEGER)),
    "POP_JUMP_IF_TRUE": ([0x43], _compare(6)),
    "POP_JUMP_IF_FALSE": ([0x44], _compare(14, 1)),
    "END_FINALLY": ([0x5D], _compare(30, 10)),
    "UNWIND_JUMP": ([0x40], _bit_test(1)),
    "POP_EXCEPT_JUMP": ([0x4A], _bit_test(0)),
    "BINARY_OP_MULTI": (range(0xD7, 0xFA), _loads()),
    "STORE_ATTR": ([0x18], _loads(_INTEGER)),
    "STORE_MAP": ([0x62], _loads("add x26, x0, #1; ")),
    "IMPORT_NAME": ([0x1B], _loads()),
    "ROT_TWO": ([0x5A], _stores(0)),
    "ROT_THREE": ([0x5B], _stores(32)),
    "LOAD_FAST_MULTI": (range(0xB0, 0xC0), _near_miss("mov x0, #1; add c0, c0, #14")),
    "STORE_FAST_MULTI": (range(0xC0, 0xD0), _near_miss("mov x0, xzr; add c0, c1, #14")),
    "UNARY_OP_MULTI": (
        range(0xD0, 0xD4),
        _near_miss("mov x0, xzr; ldr c0, [c19]; add c0, c0, #14"),
    ),
    "LOAD_GLOBAL": ([0x12], _near_miss("mov x0, xzr; bl helper; add c0, c0, #14")),
    "LOAD_ATTR": ([0x13], _near_miss("mov x0, xzr; add c1, c22, x0, uxtx")),
    "LOAD_METHOD": ([0x14], _near_miss("mov w0, #6; cmp x24, x0; b.eq .Lslow")),
    "STORE_NAME": ([0x16], _near_miss(f"and x8, x0, #~3; scvalue c0, c0, x8; {_PUSH}")),
    "STORE_GLOBAL": ([0x17], _near_miss(f"and x8, x0, #2; scvalue c0, c0, x8; {_PUSH}")),
    "DELETE_NAME": ([0x19], _near_miss("and x8, x0, #2; scvalue c0, c0, x9; cbz x0, .Lslow")),
    "DELETE_GLOBAL": ([0x1A], _near_miss("orr x8, x1, #2; scvalue c0, c0, x8")),
    "BUILD_TUPLE": ([0x2A], _near_miss("ldr c0, [c19, #0]; ldr c1, [c19, #32]")),
    "BUILD_LIST": ([0x2B], _near_miss("ldr c0, [c19, #0]; ldr c1, [c22, #16]")),
    "BUILD_MAP": ([0x2C], _near_miss("ldr c0, [c0, #0]; ldr c1, [c0, #16]")),
    "BUILD_SET": ([0x2D], _near_miss("ldr c0, [c19, #0]; str c0, [c19, #16]")),
    "BUILD_SLICE": ([0x2E], _near_miss("ldr c0, [c19]; add c19, c19, #16; ldr c1, [c19, #16]")),
    "STORE_COMP": ([0x2F], _near_miss("ldr c0, [c19]; str c0, [c22]; ldr c1, [c19, #16]")),
    "GET_ITER": ([0x5E], _near_miss("ldr c0, [c19]; dmb ish; ldr c1, [c19, #16]")),
    "GET_ITER_STACK": ([0x5F], _near_miss("ldp c0, c1, [c19]; ldr c2, [c19, #32]")),
    "RETURN_VALUE": ([0x63], _near_miss("ldp c29, c30, [csp], #32; ret c30")),
}


def interpreter_source(abi="purecap", label=".L{}"):
    """`label` names each handler's start; by default it leaves no symbol, as a compiler's would."""
    is_c64 = abi != "hybrid"
    dispatch, side = (_C64_DISPATCH, 1) if is_c64 else (_A64_DISPATCH, 2)
    table = "mp_execute_bytecode.entry_table"
    lines = [
        f"stp c29, c30, [csp, #-32]!; adrp c28, {table}; add c28, c28, :lo12:{table}"
        if is_c64
        else f"stp x29, x30, [sp, #-16]!; adrp x26, {table}; add x26, x26, :lo12:{table}",
        dispatch,
    ]
    lines += [f"{label.format(n)}: {code[side]}; {dispatch}" for n, (_, code) in HANDLERS.items()]
    lines.append(f".Lslow: add x25, x25, #2; {dispatch}")
    names = {opcode: name for name, (opcodes, _) in HANDLERS.items() for opcode in opcodes}
    directive = ".capability" if is_c64 else ".quad"
    entries = (f"{directive} {label.format(names.get(opcode, 'INVALID'))}" for opcode in range(256))
    return (
        function("mp_execute_bytecode", "\n".join(lines))
        + function("helper", f"eor x0, x0, x1; ret {'c30' if is_c64 else ''}")
        + f'.section .data.rel.ro, "aw"; .balign 16; {table}:; {"; ".join(entries)}\n'
        + f".size {table}, . - {table}\n"
    )
