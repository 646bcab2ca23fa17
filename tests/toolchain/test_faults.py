"""Each rule of the checked lowering, as a program that breaks it and a twin that does not.

`PICK(good, bad)` is all that differs between the two. The line marked `//!` must fault.
"""

import re
import signal

import pytest

from support.c_programs import SIGPROT, build, execute

pytestmark = pytest.mark.slow

PRELUDE = """\
#include <alloca.h>
#include <cheriintrin.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
char global[10], large[20001];
const int constant[2] = {1, 2};
_Thread_local char own[6];
struct holder { long before; char *pointer; } held = {0, global + 2};
int seven(void) { return 7; }
int nth(int index, ...) {
    va_list rest;
    va_start(rest, index);
    return ((int *)rest)[4 * index]; //!nth
}
char *passed(int n, ...) { va_list rest; va_start(rest, n); return va_arg(rest, char *); }
void *poke(void *byte) { *(char *)byte = 1; return byte; } //!poke
int main(void) {
    char *heap = calloc(40, 1), *slots[3] = {heap, heap, heap};
"""

# name: (the kind of fault, the body of main)
RULES = {
    # Bounds
    "heap_end": ("bounds", "heap[PICK(39, 40)] = 1; //!"),
    "heap_start": ("bounds", "(void)heap[PICK(0, -1)]; //!"),
    "straddling_the_end": ("bounds", "*(int *)(heap + PICK(36, 37)) = 1; //!"),
    "after_realloc": ("bounds", "heap = realloc(heap, 8);\nheap[PICK(7, 8)] = 1; //!"),
    "large_heap_is_padded": (
        "bounds",
        "heap = malloc(1048577);\nheap[PICK(1048576 + 511, 1048576 + 512)] = 1; //!",
    ),
    "stack": ("bounds", "char local[5];\nlocal[PICK(4, 5)] = 1; //!"),
    "large_stack": ("bounds", "char local[16385];\nlocal[PICK(16391, 16392)] = 1; //!"),
    "variable_array": ("bounds", "char local[seven()];\nlocal[PICK(6, 7)] = 1; //!"),
    "alloca": ("bounds", "char *local = alloca(seven());\nlocal[PICK(6, 7)] = 1; //!"),
    "global": ("bounds", "global[PICK(9, 10)] = 1; //!"),
    "large_global": ("bounds", "large[PICK(20007, 20008)] = 1; //!"),
    "initialised_pointer": ("bounds", "held.pointer[PICK(7, 8)] = 1; //!"),
    "string_literal": ("bounds", '(void)"abc"[PICK(3, 4)]; //!'),
    "thread_local": ("bounds", "own[PICK(5, 6)] = 1; //!"),
    "variadic": ("bounds", "nth(PICK(1, 2), 10, 20);", "nth"),
    "through_variadic": ("bounds", "passed(0, heap)[PICK(39, 40)] = 1; //!"),
    "in_another_thread": (
        "bounds",
        "pthread_t t; pthread_create(&t, 0, poke, heap + PICK(39, 40)); pthread_join(t, 0);",
        "poke",
    ),
    "after_longjmp": (
        "bounds",
        "jmp_buf landing; if (!setjmp(landing)) longjmp(landing, 1);\nheap[PICK(39, 40)] = 1; //!",
    ),
    "narrowed": ("bounds", "cheri_bounds_set(heap + 8, 4)[PICK(3, 4)] = 1; //!"),
    "flags_are_ignored": (
        "bounds",
        "((char *)((uintptr_t)heap | 1UL << 60))[PICK(39, 40)] = 1; //!",
    ),
    # Tags
    "byte_store_clears": ("tag", "((char *)slots)[PICK(16, 15)] += 0;\n*slots[0] = 1; //!"),
    "straddling_store_clears": (
        "tag",
        "*(short *)((char *)slots + PICK(14, 15)) += 0;\n*slots[1] = 1; //!",
    ),
    "memset_clears": ("tag", "memset((char *)slots + 15, 0, PICK(1, 2));\n*slots[1] = 1; //!"),
    "bytewise_copy": (
        "tag",
        "for (int i = 0; i < PICK(0, 16); i++) ((char *)slots)[i] = ((char *)&heap)[i];\n"
        "*slots[0] = 1; //!",
    ),
    "memcpy_through_misaligned": (
        "tag",
        "memcpy(heap + PICK(16, 8), slots, 16); memcpy(slots, heap + PICK(16, 8), 16);\n"
        "*slots[0] = 1; //!",
    ),
    "partial_memmove": ("tag", "memmove(slots + 1, slots, PICK(32, 31));\n*slots[2] = 1; //!"),
    "realloc_keeps_whole_slots": (
        "tag",
        "char **list = malloc(32); list[1] = heap;\n"
        "list = realloc(realloc(list, PICK(32, 31)), 64);\n*list[1] = 1; //!",
    ),
    "library_write_clears": (
        "tag",
        "int ends[2]; pipe(ends); write(ends[1], slots, PICK(16, 17)); read(ends[0], slots, 48);\n"
        "*slots[1] = 1; //!",
    ),
    "through_a_long": ("tag", "*(char *)(PICK((uintptr_t)heap, (uintptr_t)(long)heap)) = 1; //!"),
    "left_operand_gives_provenance": (
        "tag",
        "volatile uintptr_t zero = 0, word = (uintptr_t)heap;\n"
        "*(char *)(PICK(word + zero, zero + word)) = 1; //!",
    ),
    "unrepresentable_and_back": (
        "tag",
        "char *volatile far = heap + PICK(8000, 70000);\nfar[-PICK(8000, 70000)] = 1; //!",
    ),
    "widening": ("tag", "*cheri_bounds_set(heap, PICK(40, 41)) = 1; //!"),
    "inexact_bounds": ("tag", "*cheri_bounds_set_exact(large + 1, PICK(16383, 16384)) = 1; //!"),
    "null": ("tag", "*(char *)(PICK(heap, NULL)) = 1; //!"),
    # Alignment
    "misaligned_load": ("alignment", "(void)*(char *volatile *)(heap + PICK(16, 8)); //!"),
    "misaligned_store": ("alignment", "*(uintptr_t *)(heap + PICK(16, 8)) = 0; //!"),
    # Permissions
    "constant": ("permission", "*(int *)(PICK(heap, (char *)constant)) = 1; //!"),
    "literal_is_read_only": ("permission", '*(char *)(PICK(heap, "abc")) = 1; //!'),
    "without_load": (
        "permission",
        "(void)*(volatile char *)cheri_perms_clear(heap, PICK(0, CHERI_PERM_LOAD)); //!",
    ),
    "without_store_capability": (
        "permission",
        "*cheri_perms_clear(&slots[0], CHERI_PERM_STORE_CAP) = PICK(NULL, heap); //!",
    ),
    "without_load_capability": (
        "tag",
        "**cheri_perms_clear(&slots[0], PICK(0, CHERI_PERM_LOAD_CAP)) = 1; //!",
    ),
    "without_mutable_load": (
        "permission",
        "**cheri_perms_clear(&slots[0], PICK(0, ARM_CAP_PERMISSION_MUTABLE_LOAD)) = 1; //!",
    ),
    # Function pointers
    "calling_data": ("permission", "((int (*)(void))(PICK((void *)seven, heap)))(); //!"),
    "reading_code": ("seal", "(void)*(volatile char *)(PICK(heap, (void *)seven)); //!"),
    "masking_a_function": (
        "tag",
        "((int (*)(void))((uintptr_t)seven & PICK(~0UL, ~1UL)))(); //!",
    ),
    # Library calls
    "memcpy": ("bounds", "memcpy(heap, large, PICK(40, 41)); //!"),
    "strcpy": ("bounds", 'strcpy(global, PICK("123456789", "1234567890")); //!'),
    "strlen": ("bounds", "memset(heap, 1, PICK(39, 40));\nheap[0] = strlen(heap); //!"),
    "read": ("bounds", "read(-1, heap, PICK(40, 41)); //!"),
    "sprintf": ("bounds", 'sprintf(global, "%d", PICK(123456789, 1234567890)); //!'),
    "printf_string": ("bounds", 'memset(heap, 1, 40);\nprintf("%.*s", PICK(40, 41), heap); //!'),
    "printf_arguments": ("bounds", 'printf(PICK("%d", "%d %d"), 1); //!'),
    "sscanf": ("bounds", 'sscanf("1", PICK("%d", "%ld"), heap + 36); //!'),
    "free_inside": ("bounds", "free(heap + PICK(0, 16)); //!"),
}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("name", RULES)
def test_the_faulty_twin_traps_and_the_clean_one_does_not(tmp_path, name, level):
    kind, body, *elsewhere = RULES[name]
    source = f"{PRELUDE}{body}\n}}\n"
    marker = "//!" + "".join(elsewhere)
    (line,) = (n for n, text in enumerate(source.splitlines(), 1) if text.endswith(marker))

    clean = execute(build(tmp_path, source, "--checked", level, "-w", "-DPICK(a,b)=a"))
    assert (clean.returncode, clean.stderr) == (0, "")

    faulty = execute(build(tmp_path, source, "--checked", level, "-w", "-DPICK(a,b)=b"))
    assert faulty.returncode == -(signal.SIGBUS if kind == "alignment" else SIGPROT)
    assert faulty.stderr.startswith(f"CHERI fault: {kind}\n")
    assert re.search(rf"source: +\S*program\.c:{line}:", faulty.stderr)


def test_the_report_of_a_fault(tmp_path):
    source = """#include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        static void fill(char *buffer) { strcpy(buffer, "too long"); }
        int main(void) {
            puts("so far");
            fill(malloc(4));
        }
    """
    result = execute(build(tmp_path, source, "--checked", "-O2"))
    base = int(re.search(r"capability: (0x\w+)", result.stderr)[1], 16)
    assert result.stdout == "so far\n"
    assert re.sub(r"\S*/program", "program", result.stderr) == (
        "CHERI fault: bounds\n"
        f"  capability: {base:#x} [rwRW,{base:#x}-{base + 4:#x}], length 4\n"
        f"  access:     store of 9 bytes at {base:#x}, offset 0\n"
        "  source:     program.c:4:42, in a call to strcpy\n"
        "  backtrace:\n"
        "    #0 fill program.c:4:42\n"
        "    #1 main program.c:7:13\n"
    )
