"""Each rewrite, and each side condition. Every case is a function, run before and after."""

import re

import pytest

from support.codegen import patch, scan
from support.morello_assembler import function

RET = "ret c30"
FORK = f"1f; mov x0, #1; {RET}; 1: mov x0, #2; {RET}"
FAR = f"1f; mov x0, #1; {RET}; .fill 8200, 4, 0xd4200000; 1: mov x0, #2; {RET}"
SIX = "mov x10, xzr; add c10, c10, #6"
NULL_IN_10 = "mov x10, xzr; add c0, c10, #14"
NULL_IN_8 = "mov x8, xzr; add c0, c8, #14"
ENTER, LEAVE = "stp c29, c30, [csp, #-32]!", f"ldp c29, c30, [csp], #32; {RET}"

# The code, the idiom, and what replaces it. A RET follows each.
REWRITTEN = {
    "constant": ("mov x0, xzr; add c0, c0, #14", "constant", "mov x0, #14"),
    "zeroed_as_w": ("mov w3, wzr; add c3, c3, #4095", "constant", "mov x3, #4095"),
    "zeroed_by_movz": ("mov x3, #0; add c3, c3, #3, lsl #12", "constant", "mov x3, #12288"),
    "negative": ("mov x0, xzr; sub c0, c0, #1", "constant", "mov x0, #-1"),
    "negative_shifted": ("mov x0, xzr; sub c0, c0, #16, lsl #12", "constant", "mov x0, #-65536"),
    "other_register": (NULL_IN_10, "constant", "mov x0, #14"),
    "spread_out": (
        "mov x0, xzr; ldr c1, [c19]; add x2, x3, #1; fadd d0, d1, d2; add c0, c0, #14",
        "constant",
        "mov x0, #14",
    ),
    "null_used_twice": (f"{NULL_IN_10}; add c1, c10, #6", "constant", "mov x0, #14; mov x1, #6"),
    "cast": ("mov x0, xzr; add c0, c0, x8, uxtx", "cast", "mov x0, x8"),
    "cast_of_a_pointer": ("mov x10, xzr; add c1, c10, x1, uxtx", "cast", "mov x1, x1"),
    "cast_of_an_integer": ("lsl x1, x2, #1; mov x10, xzr; add c1, c10, x1, uxtx", "cast", ""),
    "cast_after_a_join": (
        "cbz x3, 1f; lsl x1, x2, #1; 1: mov x10, xzr; add c1, c10, x1, uxtx",
        "cast",
        "mov x1, x1",
    ),
    "cast_by_scvalue": ("mov x0, xzr; scvalue c0, c0, x8", "cast", "mov x0, x8"),
    "cast_signed": ("mov x0, xzr; add c0, c0, w8, sxtw", "cast", "sxtw x0, w8"),
    "cast_unsigned": ("mov x0, xzr; add c0, c0, w8, uxtw", "cast", "ubfx x0, x8, #0, #32"),
    "cast_shifted": ("mov x0, xzr; add c0, c0, x8, sxtx #3", "cast", "lsl x0, x8, #3"),
    "cast_byte": ("mov x0, xzr; add c0, c0, w8, sxtb #2", "cast", "sbfiz x0, x8, #2, #8"),
    "compare": (f"{SIX}; cmp x2, x10; cset w0, lo", "compare", "cmp x2, #6"),
    "compare_as_w": (f"{SIX}; cmp w2, w10; cset w0, ge", "compare", "cmp w2, #6"),
    "compare_negative": (
        "mov x10, xzr; sub c10, c10, #6; cmp x2, x10; cset w0, hs; cset w1, vs; cset w3, lt",
        "compare",
        "cmn x2, #6",
    ),
    "compare_swapped": (f"{SIX}; cmp x10, x2; cset w0, eq", "compare", "cmp x2, #6"),
    "bit": (f"and x8, x0, #2; scvalue c0, c0, x8; cbz x0, {FORK}", "bit-test", "tbz w0, #1"),
    "bit_set": (f"and x8, x2, #1; scvalue c9, c2, x8; cbnz w9, {FORK}", "bit-test", "tbnz w2, #0"),
    "high_bit": (
        f"and x8, x2, #1 << 32; add x3, x3, #1; scvalue c9, c2, x8; cbz x9, {FORK}",
        "bit-test",
        "tbz x2, #32",
    ),
    "bits": (
        f"and x8, x0, #3; scvalue c0, c0, x8; cbz x0, {FORK}",
        "bit-test",
        "and x8, x0, #0x3; cbz x8",
    ),
    "bits_compared": (
        "and x8, x0, #7; scvalue c9, c0, x8; cmp x9, #6; cset w0, eq",
        "bit-test",
        "and x8, x0, #0x7; cmp x8, #6",
    ),
    "loads": ("ldur c0, [c19, #-16]; ldr c1, [c19]", "load-pair", "ldp c0, c1, [c19, #-16]"),
    "loads_reversed": ("ldr c0, [c19, #1024]; ldr c1, [c19, #1008]", "load-pair", "ldp c1, c0,"),
    "load_of_the_base": ("ldr c0, [c19]; ldr c19, [c19, #16]", "load-pair", "ldp c0, c19,"),
    "first_load_used": ("ldr c0, [c19]; add x2, x0, #1; ldr c1, [c19, #16]", "load-pair", "ldp"),
    "second_still_used": ("ldr c0, [c19]; add x2, x1, #1; ldr c1, [c19, #16]", "load-pair", "ldp"),
    "store_elsewhere": (
        "ldr c0, [c19]; str x2, [c19, #32]; ldr c1, [c19, #16]",
        "load-pair",
        "ldp",
    ),
    "stores": ("str c0, [csp, #32]; str czr, [csp, #48]", "store-pair", "stp c0, czr, [csp, #32]"),
    "second_not_ready": ("str c0, [c19]; mov x1, #7; str c1, [c19, #16]", "store-pair", "stp"),
    "first_reused": ("str c0, [c19]; mov x0, #7; str c1, [c19, #16]", "store-pair", "stp"),
    "tag_integer": (
        "lsl x0, x2, #1; orr x8, x0, #1; scvalue c0, c0, x8",
        "tag",
        "orr x0, x0, #0x1",
    ),
    "tag_pointer": ("ldr c1, [c0]; orr x8, x0, #2; scvalue c0, c0, x8", "tag", "add c0, c0, #2"),
    "tag_with_gcvalue": (
        "str c1, [c19]; gcvalue x8, c19; orr x8, x8, #2; scvalue c0, c19, x8",
        "tag",
        "add c0, c19, #2",
    ),
    "dead_in_the_callee": (f"{ENTER}; {NULL_IN_8}; bl sets_8; blr c5; {LEAVE}", "constant", "mov"),
    "no_argument": (f"{ENTER}; {NULL_IN_10}; blr c5; {LEAVE}", "constant", "mov"),
    "dead_around_a_loop": (f"1: {NULL_IN_10}; lsl x2, x2, #9; cbnz x2, 1b", "constant", "mov"),
}

# The best rewrite is declined, for this reason, and a lesser one is made.
LESSER = {
    "constant_is_live": (
        f"{SIX}; cmp x2, x10; mov c0, c10",
        "c10 may still be needed",
        "mov x10, #6",
    ),
    "order_flags_live": (f"{SIX}; cmp x10, x2; cset w0, lo", "a flag may still", "mov x10, #6"),
    "mask_is_live": (
        f"and x1, x0, #2; scvalue c0, c0, x1; cbz x0, {FORK}",
        "c1 may still be needed",
        "cbz x1",
    ),
    "and_sets_live_flags": (
        f"ands x8, x0, #2; scvalue c9, c0, x8; cbz x9, 1f; cset w0, eq; 1: {RET}",
        "a flag may still be needed",
        "cbz x8",
    ),
    "pointer_changes": (
        f"and x8, x2, #2; scvalue c9, c2, x8; add x2, x2, #2; cbz x9, {FORK}",
        "c2 would hold another value",
        "cbz x8",
    ),
    "beyond_tbz": (f"and x8, x0, #2; scvalue c0, c0, x8; cbz x0, {FAR}", "32 KiB", "cbz x8"),
}

SWITCH = (
    "and x2, x2, #1; adrp c3, .Ltable_NAME; add c3, c3, :lo12:.Ltable_NAME; adr c4, 1f;"
    "ldrb w5, [c3, x2]; add c4, c4, x5, uxtx #2; cvtp x5, c4; mov x4, xzr; br x5"
)
TABLE = ".section .rodata; .Ltable_NAME: .byte 0, (2b - 1b) / 4; .text"
POINTER = '.section .data.rel.ro, "aw"; .balign 16; .Lslot_NAME: .capability 2b; .text'
GOTO = "adrp c3, .Lslot_NAME; add c3, c3, :lo12:.Lslot_NAME; ldr c3, [c3]; br c3"
INTO = f"mov x0, xzr; 2: add c0, c0, #14; {RET}"

# The code, and the reason for which it must be left alone.
DECLINED = {
    "null_is_a_result": ("mov x1, xzr; add c0, c1, #14", "c1 may still be needed"),
    "null_is_stored": (
        "mov x0, xzr; str c0, [c19]; add c0, c0, #14",
        "c0 would hold another value",
    ),
    "null_on_one_path": (f"{NULL_IN_10}; cbz x2, 1f; mov c1, c10; 1: {RET}", "c10 may still be"),
    "null_partly_overwritten": (f"{NULL_IN_10}; movk x10, #1; mov x1, x10", "c10 may still be"),
    "null_around_a_loop": (
        f"1: mov c1, c10; {NULL_IN_10}; lsl x2, x2, #9; cbnz x2, 1b",
        "c10 may still be needed",
    ),
    "null_is_callee_saved": ("mov x22, xzr; add c0, c22, #14", "c22 may still be needed"),
    "result_address": (f"{ENTER}; {NULL_IN_8}; blr c5; {LEAVE}", "c8 may still be needed"),
    "variadic_arguments": ("mov x9, xzr; add c0, c9, #14; br c5", "c9 may still be needed"),
    "read_by_the_callee": (f"{ENTER}; {NULL_IN_10}; bl reads_10; {LEAVE}", "c10 may still be"),
    "kept_across_a_call": (
        f"{ENTER}; {NULL_IN_10}; bl sets_8; mov c1, c10; {LEAVE}",
        "c10 may still be needed",
    ),
    "outlined": (NULL_IN_10, "c10 may still be needed"),
    "outlined_twice": (NULL_IN_10, "c10 may still be needed"),
    "unknown_follows": (f"{NULL_IN_10}; hint #20", "c10 may still be needed"),
    "unknown_between": ("mov x0, xzr; hint #20; add c0, c0, #14", "is unknown"),
    "read_in_a_case": (
        f"{NULL_IN_10}; {SWITCH}; 1: {RET}; 2: mov c1, c10; {RET}; {TABLE}",
        "c10 may still be needed",
    ),
    "read_at_a_label": (f"{NULL_IN_10}; {GOTO}; 2: mov c1, c10; {RET}; {POINTER}", "c10 may still"),
    "constant_too_wide": ("mov x0, xzr; add c0, c0, #0x123, lsl #12", "does not fit one MOV"),
    "branch_into": (f"cbz x2, 2f; {INTO}", "the branch at"),
    "branch_between": ("cbz x2, 2f; mov x0, xzr; 2: mov x1, #1; add c0, c0, #14", "the branch at"),
    "case_into": (f"{SWITCH}; 1: {INTO}; {TABLE}", "the switch at"),
    "case_of_an_unguarded_switch": (
        f"{SWITCH.replace('and x2, x2, #1', 'ubfx x2, x2, #0, #1')}; 1: {INTO}; {TABLE}",
        "the switch at",
    ),
    "table_kept_across_a_loop": (
        SWITCH.replace("adr c4", "3: mov c6, c3; mov c3, c6; cbz x7, 3b; adr c4")
        + f"; 1: {INTO}; {TABLE}",
        "the switch at",
    ),
    "table_stepped_in_a_loop": (
        SWITCH.replace("adr c4", "3: add c3, c3, #1; cbz x7, 3b; adr c4") + f"; 1: {INTO}; {TABLE}",
        "has unknown targets",
    ),
    "table_not_found": (
        f"{SWITCH.replace('adr c4', 'str c3, [csp]; ldr c3, [csp]; adr c4')}; 1: {INTO}; {TABLE}",
        "has unknown targets",
    ),
    "computed_target": (
        f"and x2, x2, #4; adr c4, 1f; add x4, x4, x2; eor x4, x4, xzr; br x4; 1: {INTO}",
        "has unknown targets",
    ),
    "saved_case": (
        SWITCH.replace("cvtp x5, c4; mov x4, xzr; br x5", "str c4, [csp]; ldr c4, [csp]; br c4")
        + f"; 1: {INTO}; {TABLE}",
        "has unknown targets",
    ),
    "goto_into": (f"{GOTO}; {INTO}; {POINTER}", "a pointer leads to"),
    "address_taken": (f"adr c3, 2f; br c3; {INTO}", "a pointer leads to"),
    "page_and_offset_taken": (
        "adrp c3, .Linto; add c3, c3, :lo12:.Linto; br c3; mov x0, xzr; .Linto: add c0, c0, #14",
        "a pointer leads to",
    ),
    "page_copied": (
        "adrp c3, .Lin; mov c4, c3; cbz x2, 1f; 1: add c4, c4, :lo12:.Lin; str c4, [csp];"
        "ldr c4, [csp]; br c4; mov x0, xzr; .Lin: add c0, c0, #14",
        "a pointer leads to",
    ),
    "page_taken_as_a64": (
        "adrp x3, .La64; add x3, x3, :lo12:.La64; ret c30; mov x0, xzr; .La64: add c0, c0, #14",
        "a pointer leads to",
    ),
    "symbol_into": ("mov x0, xzr; second_entry: add c0, c0, #14", "a symbol or function starts"),
    "loaded_as_data": (f"ldr x8, 1f; {RET}; 1: mov x0, xzr; add c0, c0, #14", "may be data"),
    "table_in_the_code": (f"adr c1, 1f; {RET}; 1: mov x0, xzr; add c0, c0, #14", "may be data"),
    "table_behind_a_pointer": (f"{RET}; 2: mov x0, xzr; add c0, c0, #14; {POINTER}", "may be data"),
    "return_as_a_jump": (f"adr c3, 1f; {NULL_IN_10}; ret c3; 1: mov c1, c10", "c10 may still be"),
    "exception_handlers": (".cfi_lsda 0x1b, sets_8; mov x0, xzr; add c0, c0, #14", "exception"),
    "tested_value_is_live": ("and x8, x0, #2; scvalue c0, c0, x8; cbz x0, 1f; 1:", "c0 may still"),
    "mask_overwritten": (
        f"and x8, x0, #3; scvalue c9, c0, x8; mov x8, #1; cbz x9, {FORK}",
        "c8 would hold another value",
    ),
    "offset_too_large": ("ldr c0, [c19, #1024]; ldr c1, [c19, #1040]", "offset is not"),
    "offset_unaligned": ("add c2, c19, #8; ldur c0, [c2, #8]; ldur c1, [c2, #24]", "offset is not"),
    "one_destination": ("ldr c0, [c19]; mov c1, c0; ldr c0, [c19, #16]", "both loads write c0"),
    "both_loads_pinned": ("ldr c0, [c19]; add x2, x0, x1; ldr c1, [c19, #16]", "another value"),
    "both_stores_pinned": ("str c0, [c19]; mov x0, #1; str c0, [c19, #16]", "another value"),
    "load_between": ("ldr c0, [c19]; ldr x2, [c20]; ldr c1, [c19, #16]", "the same memory"),
    "saves_unwound_apart": (
        "str c22, [csp]; .cfi_offset 22, -32; str c23, [csp, #16]",
        "the unwind table",
    ),
    "low_bits_unknown": ("orr x8, x0, #2; scvalue c0, c0, x8", "low bits are not known"),
    "aligned_but_maybe_far_out": (
        "and x9, x0, #~15; scvalue c0, c0, x9; orr x8, x0, #2; scvalue c0, c0, x8",
        "low bits are not known",
    ),
    "aligned_on_one_path": (
        "cbz x2, 1f; ldr c1, [c0]; 1: orr x8, x0, #2; scvalue c0, c0, x8",
        "low bits are not known",
    ),
    "tag_beyond_alignment": ("ldr c1, [c0]; orr x8, x0, #16; scvalue c0, c0, x8", "low bits"),
    "copied_on_one_path": (
        "cbz x2, 1f; gcvalue x8, c19; 1: ldr c1, [c19]; orr x8, x8, #2; scvalue c0, c19, x8",
        "may come from another capability",
    ),
    "tagged_value_is_live": ("ldr c2, [c0]; orr x1, x0, #2; scvalue c0, c0, x1", "c1 may still be"),
}

# What follows a constant's gap, and why it cannot move up.
GAP = "mov x0, xzr; add c0, c0, #14"
STAYS = {
    "conditional_end": (f"{GAP}; cbz x2, 1f; 1:", "ends in CBZ"),
    "call": (f"{ENTER}; {GAP}; blr c5; {LEAVE}", "ends in BLR"),
    "page_address": (f"{GAP}; adrp c1, sets_8", "ADRP at"),
    "literal": (f"{GAP}; ldr x8, .Lnumber; {RET}; .Lnumber: .quad 1, 2", "LDR at"),
    "joined": (f"cbz x2, 1f; {GAP}; 1: mov x1, #1", "the branch at"),
    "next_handler": (f"cbz x2, 1f; {GOTO}; 1: {GAP}; 2: {RET}; {POINTER}", "a pointer leads"),
    "next_case": (f"{SWITCH}; 1: {GAP}; 2: {RET}; {TABLE}", "the switch at"),
    "unknown_word": (f"{GAP}; hint #20", "is unknown"),
    "probe": (f"{GAP}; nop", "tracing probe"),
    "epilogue": (f"sub csp, csp, #16; {GAP}; add csp, csp, #16; .cfi_def_cfa_offset 0", "unwind"),
}
MOVES = {
    "before_a_jump": (f"{GAP}; str c0, [c19]; b 1f; brk #7; 1: mov x1, #1", 1),
    "before_a_jump_back": (f"b 2f; 1: {RET}; 2: {GAP}; mov x1, #1; b 1b", 1),
    "before_a_dispatch": (f"adr c3, 1f; {GAP}; br c3; 1: mov x3, #0", 1),
    "at_a_branch_target": (f"b 1f; 1: {GAP}", 1),
    "several": (f"{GAP}; {SIX}; cmp x2, x10; ldr c1, [c19]; ldr c2, [c19, #16]; cset w3, eq", 4),
}

HELPERS = {
    "sets_8": "mov x8, #1",
    "reads_10": "cbz x2, 1f; mov c1, c10; 1:",
    "outlined_again": "mov x3, #1; b outlined_twice",
    "calls_outlined_again": f"{ENTER}; bl outlined_again; mov c1, c10; {LEAVE}",
    "calls_outlined": f"{ENTER}; bl outlined; mov c1, c10; {LEAVE}",
}


@pytest.fixture(scope="module")
def patched(tmp_path_factory):
    cases = REWRITTEN | LESSER | DECLINED | STAYS | MOVES
    bodies = HELPERS | {name: case[0].replace("NAME", name) for name, case in cases.items()}
    source = "".join(function(name, f"{body}; {RET}") for name, body in bodies.items())
    return patch(tmp_path_factory.mktemp("rewrites"), source)


def only_site(patched, name):
    (site,) = patched.sites(name)
    return site


def texts_of(patched, name, image):
    start = patched.labels[name]
    ends = (a for n, a in patched.labels.items() if a > start and re.fullmatch(r"\w+", n))
    return [image.texts.get(a) for a in range(start, min(ends, default=start + 64), 4)]


@pytest.mark.parametrize("name", REWRITTEN)
def test_rewrite_keeps_behaviour(patched, name):
    _, idiom, replacement = REWRITTEN[name]
    site = only_site(patched, name)
    assert (site["idiom"], site["rewritten"]) == (idiom, True), site["reason"]
    assert "; ".join(site["replacement"]).startswith(replacement)
    assert len(site["replacement"]) == len(site["instructions"]) - site["removed"] - site["nops"]
    assert texts_of(patched, name, patched.before) != texts_of(patched, name, patched.after)
    assert "returned" in patched.assert_same_behaviour(name)[0]


@pytest.mark.parametrize("name", LESSER)
def test_falls_back_on_a_lesser_rewrite(patched, name):
    _, reason, replacement = LESSER[name]
    site = only_site(patched, name)
    assert reason in site["reason"]
    assert replacement in "; ".join(site["replacement"])
    assert (site["waste"], site["removed"] + site["nops"]) == (2, 1)
    assert "returned" in patched.assert_same_behaviour(name)[0]


@pytest.mark.parametrize("name", DECLINED)
def test_declines_when_a_condition_is_not_proven(patched, name):
    site = only_site(patched, name)
    assert not site["rewritten"]
    assert DECLINED[name][1] in site["reason"]
    assert texts_of(patched, name, patched.before) == texts_of(patched, name, patched.after)


@pytest.mark.parametrize("name", STAYS)
def test_leaves_a_nop_where_the_block_cannot_move(patched, name):
    site = only_site(patched, name)
    assert (site["removed"], site["nops"], site["needs_compiler"]) == (0, 1, 1)
    assert STAYS[name][1] in site["reason"]
    assert patched.after.texts[site["addresses"][0]] == "nop"
    endings, saved = patched.assert_same_behaviour(name)
    assert "returned" in endings
    assert set(saved) == {0}


@pytest.mark.parametrize("name", MOVES)
def test_moves_the_block_up_so_that_fewer_instructions_run(patched, name):
    removed = MOVES[name][1]
    assert sum(site["removed"] for site in patched.sites(name)) == removed
    assert "nop" not in texts_of(patched, name, patched.after)
    endings, saved = patched.assert_same_behaviour(name)
    assert (set(endings), set(saved)) == ({"returned"}, {removed})


def test_a_second_pass_changes_nothing(patched, tmp_path):
    report = scan(patched.output, "--patch", "-o", tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == patched.output.read_bytes()
    assert (report["totals"]["sites"], report["totals"]["rewritten"]) == (len(DECLINED), 0)
