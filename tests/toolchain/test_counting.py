"""`--count` finds each kind of capability instruction, and none in a twin that needs none."""

import json
import os
from collections import Counter

import pytest

from support.c_programs import build, execute, purecap_cc, source_file
from support.commands import cheriscope

pytestmark = pytest.mark.slow

CALLS = 7
PRELUDE = """
#include <cheriintrin.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#define APART __attribute__((noinline, weak))
struct wide { void *key, *value; };
APART void use(const void *pointer) {}
APART void use_two(long first, long second) {}
APART void use_many(long first, ...) {}
APART long zero(void) { return 0; }
static void helper(void) {}
long shared;
_Thread_local long own;
"""
# Each function is `long NAME(void **slot, void *p, long n)`. The prices are those of the paper's
# Listing 2 and of docs/capability-costs.md. A twin does the same job without the operation.
CASES = {
    "constant": (1, "use((void *)(uintptr_t)14); return 0;", "use(NULL); return 0;"),
    "compared_constant": (2, "return p == (void *)(uintptr_t)6;", "return (ptraddr_t)p == 6;"),
    "cast": (2, "*slot = (void *)(uintptr_t)(2 * n + 1); return 0;", "return 2 * n + 1;"),
    "tested_bit": (2, "return ((uintptr_t)p & 2) != 0;", "return ((ptraddr_t)p & 2) != 0;"),
    "tested_address": (1, "return ((uintptr_t)p & 7) == 0;", "return ((ptraddr_t)p & 7) == 0;"),
    "set_address": (
        1,
        "use((void *)((uintptr_t)p | 1)); return 0;",
        "use((void *)((uintptr_t)p + n)); return 0;",
    ),
    "stack_bounds": (
        2 * 1,
        "long a = n, b = n; use(&a); use(&b); return a + b;",
        "volatile long a = n, b = n; return a + b;",
    ),
    "long_stack_bounds": (
        2,
        "char text[100]; use(text); return 0;",
        "volatile char text[100]; text[99] = 1; return text[99];",
    ),
    "variable_stack_bounds": (6, "char text[n]; use(text); return 0;", "use(p); return 0;"),
    "variadics": (1, "use_many(n, n, 5); return 0;", "use_two(n, 5); return 0;"),
    "bounds": (1, "use(cheri_bounds_set(p, n)); return 0;", "cheri_bounds_set(p, n); return 0;"),
    "permissions": (1, "use(cheri_perms_and(p, n)); return 0;", "use(p); return n;"),
    "inspection": (
        2 * 1,
        "return cheri_tag_get(p) + cheri_length_get(p);",
        "return cheri_address_get(p);",
    ),
    "malloc": (2, "use(malloc(n)); return 0;", "use(p); return 0;"),
    "function_pointer": (1, "use(helper); return 0;", "helper(); return 0;"),
    "jump_table": (
        1,
        "switch (n) { case 1: use(p); break; case 2: return zero(); case 3: use_two(n, n); break;"
        " case 4: use(slot); break; case 5: use_two(1, 2); } return 0;",
        "if (n == 1) use(p); return 0;",
    ),
    "global": (1, "return ++shared;", "return ++*(long *)p;"),
    "thread_local": (4, "return ++own;", "return ++*(long *)p;"),
    "address_arithmetic": (1, "use((struct wide *)p + n); return 0;", "use(slot + n); return 0;"),
}


def counted(folder, source, *flags, **environment):
    """Build and run a program. Returns the file of counts."""
    program, counts = build(folder, source, "--count", "-w", *flags), folder / "counts"
    result = execute(program, env={**os.environ, "PURECAP_COUNTS": str(counts), **environment})
    assert (result.returncode, result.stderr) == (0, "")
    return counts


def folded(counts):
    lines = cheriscope("fold", counts).stdout.splitlines()
    pairs = (line.rpartition(" ") for line in lines if not line.startswith("#"))
    return {stack: int(count) for stack, _, count in pairs}


def sites_in(counts):
    """Operations by kind and line, straight from the file."""
    found = Counter()
    for line in counts.read_text().splitlines():
        *numbers, text = line.split("\t")
        for kind, times, _, number in json.loads(text).get("sites", []) if numbers else []:
            found[kind, number] += times * int(numbers[2])
    return found


@pytest.fixture(scope="module")
def costs(tmp_path_factory):
    bodies = {
        f"{prefix}_{kind}": body
        for kind, (_, *pair) in CASES.items()
        for prefix, body in zip(("with", "without"), pair, strict=True)
    }
    source = PRELUDE + "".join(
        f"APART long {name}(void **slot, void *p, long n) {{ {body} }}\n"
        for name, body in bodies.items()
    )
    calls = "".join(f"{name}(slots, slots + 4, 3);" for name in bodies)
    source += (
        f"int main(void) {{ void *slots[8]; for (int i = 0; i < {CALLS}; i++) {{ {calls} }} }}"
    )
    return folded(counted(tmp_path_factory.mktemp("kinds"), source, "-O2"))


@pytest.mark.parametrize("kind", CASES)
def test_a_kind_and_its_twin(costs, kind):
    def under(function):
        return {stack: cost for stack, cost in costs.items() if f";{function};" in stack}

    assert under(f"with_{kind}") == {f"main;with_{kind};[{kind}]": CALLS * CASES[kind][0]}
    assert under(f"without_{kind}") == {}


def test_loads_and_stores_of_capabilities_by_line(tmp_path):
    source = """__attribute__((noinline, weak)) void swap(void **a, void **b, long *n) {
        void *first = *a;
        *a = *b;
        *b = first;
        ++*n;
    }
    int main(void) { void *a = 0, *b = 0; long n = 0; while (n < 5) swap(&a, &b, &n); }"""
    found = {key: n for key, n in sites_in(counted(tmp_path, source, "-O2")).items() if key[1] < 6}
    assert found == {
        ("capability_load", 2): 5,
        ("capability_load", 3): 5,
        ("capability_store", 3): 5,
        ("capability_store", 4): 5,
    }


def test_only_the_path_that_is_taken_is_counted(tmp_path):
    source = (
        PRELUDE
        + """
    #include <setjmp.h>
    APART void leave_if(jmp_buf to, long n) { if (n % 2) longjmp(to, 1); }
    APART void work(jmp_buf to, long n) {
        use(n % 5 ? to : (use_two(n, n), (void *)(uintptr_t)6));
        leave_if(to, n);
        use((void *)(uintptr_t)n);
    }
    APART void after(long n) { use((void *)(uintptr_t)n); }
    int main(void) {
        jmp_buf back;
        for (volatile long n = 0; n < 10; n++)
            if (setjmp(back)) after(n); else work(back, n);
    }"""
    )
    found = folded(counted(tmp_path, source, "-O2"))
    assert found["main;work;[constant]"] == 2  # For 0 and 5.
    assert found["main;work;[cast]"] == found["main;after;[cast]"] == 2 * 5


def test_the_lines_that_a_board_compiles_run_and_are_counted(tmp_path):
    source = """
    #include <stdint.h>
    #include <string.h>
    #ifdef __CHERI_PURE_CAPABILITY__
    #include <cheriintrin.h>
    #define BOUND(p, n) cheri_bounds_set_exact(p, n)
    #else
    #define BOUND(p, n) (p)
    #endif
    __attribute__((noinline, weak)) void *take(char *pool, long n) { return BOUND(pool, n); }
    __attribute__((noinline, weak)) void copy(uintptr_t *to, uintptr_t *from) { *to = *from; }
    int main(void) {
        _Alignas(16) char pool[32] = "sixteen letters";
        copy(take(pool + 16, 16), take(pool, 16));
        return strcmp(pool + 16, "sixteen letters") || cheri_length_get(take(pool, 24)) != 24;
    }"""
    assert folded(counted(tmp_path, source, "-O2"))["main;take;[bounds]"] == 3


def test_threads_and_callbacks_lose_nothing(tmp_path):
    source = (
        PRELUDE
        + """
    #include <pthread.h>
    APART void *work(void *unused) {
        for (long n = 0; n < 200000; n++) use((void *)(uintptr_t)n);
        return NULL;
    }
    int main(void) {
        pthread_t threads[3];
        for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, work, NULL);
        for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
    }"""
    )
    found = folded(counted(tmp_path, source, "-O1", "-pthread"))
    assert found["work;[cast]"] == 2 * 3 * 200_000


def test_each_computed_goto_has_a_frame(tmp_path):
    source = (
        PRELUDE
        + """
    APART void run(const char *code, long n) {
        static const void *const labels[] = {&&box, &&skip, &&stop};
        goto *labels[(int)*code++];
    box: use((void *)(uintptr_t)n++); goto *labels[(int)*code++];
    skip: use_two(n, n); goto *labels[(int)*code++];
    stop: return;
    }
    int main(void) { run("\\0\\1\\0\\0\\2", 1); }"""
    )
    casts = {s: n for s, n in folded(counted(tmp_path, source, "-O2")).items() if "[cast]" in s}
    assert casts == {"main;run;[box];[cast]": 2 * 3}


def test_endless_stacks_are_cut_but_still_counted(tmp_path):
    source = (
        PRELUDE
        + """
    APART void right(long n);
    APART void left(long n) { use((void *)(uintptr_t)n); if (n) { left(n - 1); right(n - 1); } }
    APART void right(long n) { use((void *)(uintptr_t)n); if (n) { left(n - 1); right(n - 1); } }
    int main(void) { left(17); }"""
    )
    counts = counted(tmp_path, source, "-O1", "-fno-optimize-sibling-calls")
    assert sum(n for (kind, _), n in sites_in(counts).items() if kind == "cast") == 2**18 - 1
    assert "[truncated]" in counts.read_text()


def test_earlier_counts_are_not_overwritten(tmp_path):
    counts = counted(tmp_path, "int main(void) {}")
    before = counts.read_bytes()
    again = execute(tmp_path / "program", env={"PURECAP_COUNTS": str(counts)})
    assert again.returncode == 1
    assert again.stderr == f"purecap-cc: cannot write counts to a new file at {counts}\n"
    assert counts.read_bytes() == before


def test_counted_objects_do_not_mix_with_others(tmp_path):
    source = source_file(tmp_path, "int main(void) {}")
    assert execute(purecap_cc(), "--count", "-c", source, "-o", tmp_path / "a.o").returncode == 0
    result = execute(purecap_cc(), tmp_path / "a.o", "-o", tmp_path / "a")
    assert "was compiled with --count" in result.stderr


def test_an_address_that_is_used_again_has_its_new_length(tmp_path):
    source = """
    #include <cheriintrin.h>
    #include <stdlib.h>
    static _Alignas(16) char pool[256];
    static void *volatile object;
    int main(void) {
        object = cheri_bounds_set_exact(pool, 48);
        if (cheri_length_get(object) != 48) abort();
        object = cheri_bounds_set(pool, 64);
        if (cheri_length_get(object) != 64) abort();
    }"""
    assert counted(tmp_path, source).read_text().endswith("end\n")
