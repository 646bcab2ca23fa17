"""Compartments that isolate: `--checked --c18n`."""

import re

import pytest

from support.c_programs import SIGPROT, execute, purecap_cc, source_file, with_libraries

pytestmark = pytest.mark.slow

CHECKED, ISOLATED = ("--checked",), ("--checked", "--c18n")
PEEK = """#include <cheriintrin.h>
#include <stdio.h>
"""

# A program, a library that prints the program's secret, and what the fault's report says.
ATTACKS = {
    "reads its caller's stack": (
        """void spy(unsigned long);
        int main(void) { volatile char secret = 'S'; spy((unsigned long)&secret); }""",
        """void spy(unsigned long at) {
            putchar(*(char *)cheri_address_set(__builtin_cheri_stack_get(), at)); }""",
        "CHERI fault: (bounds|tag)",
    ),
    "reads through the program counter": (
        """void spy(unsigned long); static char secret = 'S';
        int main(void) { spy((unsigned long)&secret); }""",
        "void spy(unsigned long at) { putchar(*(char *)cheri_address_set(cheri_pcc_get(), at)); }",
        "CHERI fault: permission",
    ),
    "keeps a stale stack pointer": (
        """void keep(char *); void spy(void);
        __attribute__((noinline)) static void call(char first, int spies) {
            char text[1] = {first}; spies ? spy() : keep(text); __asm__("" :: "r"((long)text)); }
        int main(void) { call('-', 0); call('S', 1); }""",
        """static char *kept;
        void keep(char *text) { kept = text; }
        void spy(void) { putchar(*kept); }""",
        r"tag lost: .*libspy.c:4:\d+: it was kept here, and another compartment's frame",
    ),
    "copies a stale stack pointer to the heap": (
        """void keep(char **); void spy(void);
        __attribute__((noinline)) static void call(char first, int spies) {
            char text[1] = {first}, *both[2] = {text, text};
            spies ? spy() : keep(both); __asm__("" :: "r"((long)both)); }
        int main(void) { call('-', 0); call('S', 1); }""",
        """#include <stdlib.h>
        #include <string.h>
        static char **kept;
        void keep(char **both) { kept = memcpy(malloc(32), both, 32); }
        void spy(void) { putchar(*kept[1]); }""",
        "it was kept here, and another compartment's frame",
    ),
    "names its caller's variable": (
        "char secret[] = {'-', 'S'}; void spy(void); int main(void) { spy(); }",
        "extern char secret[2]; void spy(void) { putchar(secret[1]); }",
        "refused: +secret belongs to main; a policy can list it under `variables`",
    ),
    "has its caller's variable in a table": (
        "char secret = 'S'; void spy(void); int main(void) { spy(); }",
        "extern char secret; char *volatile table = &secret; void spy(void) { putchar(*table); }",
        "refused: +secret belongs to main",
    ),
    "takes an argument that was not passed": (
        """void spy(void);
        void use(char *text) {}
        void (*volatile used)(char *) = use;
        int main(void) { used("S"); spy(); }""",
        "void spy(char *leftover) { putchar(*leftover); }",
        "CHERI fault: tag",
    ),
    "finds a pointer that an earlier call left on the stack": (
        """void use(char *); void spy(void); int main(void) { use("S"); spy(); }""",
        """__attribute__((noinline)) static void slot(char *text) {
            char *volatile left; if (text) left = text; else putchar(*left); }
        void use(char *text) { slot(text); }
        void spy(void) { slot(0); }""",
        "CHERI fault: tag",
    ),
}


@pytest.mark.parametrize("attack", ATTACKS)
def test_only_compartments_stop_a_library_that(tmp_path, attack):
    main, library, report = ATTACKS[attack]
    level = "-O0" if "earlier call" in attack else "-O2"
    open_result, isolated = (
        execute(with_libraries(tmp_path, main, {"spy": PEEK + library}, *flags, level))
        for flags in (CHECKED, ISOLATED)
    )
    assert (open_result.returncode, open_result.stdout) == (0, "S")
    assert (isolated.returncode, isolated.stdout) == (-SIGPROT, "")
    assert re.search(report, isolated.stderr), isolated.stderr
    assert "running:    compartment libspy, entered from main by spy\n" in isolated.stderr


def test_a_cancelled_threads_stacks_are_taken_back(tmp_path):
    main = """#include <pthread.h>
    void keep_and_wait(char *), spy(void);
    static void *lend(void *unused) { char text[] = "S"; keep_and_wait(text); }
    int main(void) {
        pthread_t thread; pthread_create(&thread, 0, lend, 0);
        pthread_cancel(thread); pthread_join(thread, 0); spy(); }"""
    library = """int pause(void); static char *kept;
    void keep_and_wait(char *text) { kept = text; pause(); }
    void spy(void) { putchar(*kept); }"""
    result = execute(with_libraries(tmp_path, main, {"spy": PEEK + library}, *ISOLATED))
    assert result.returncode == -SIGPROT
    assert "it was kept here" in result.stderr


def test_a_library_returns_through_a_sealed_capability(tmp_path):
    library = """void look(void) {
        void (*back)(void) = __builtin_return_address(0);
        printf("%d %d %lu", cheri_tag_get(back), cheri_is_sealed(back), cheri_length_get(back));
        back(); }"""
    main = "void look(void); int main(void) { look(); }"
    result = execute(with_libraries(tmp_path, main, {"look": PEEK + library}, *ISOLATED))
    assert (result.returncode, result.stdout) == (-SIGPROT, "1 1 0")
    assert result.stderr.startswith("CHERI fault: seal\n")


ORDINARY_MAIN = r"""#include <cheriintrin.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
struct triple { char *text; double half; long whole; };
struct triple many(char *, int, double, char *, struct triple, char *, long);
int sum(int, ...), apply(int (*)(int), int), compare(const void *, const void *);
void *start(void *), handle(int), keep(int *), leave(void);
int kept(void);
unsigned long stack_of_library(void);
static jmp_buf escape;
static unsigned long own_stack(void) { return cheri_base_get(__builtin_cheri_stack_get()); }
static unsigned long first_stack;
static int down(int left) { return left ? apply(down, left - 1) + 1 : own_stack() == first_stack; }
static int jump(int value) { longjmp(escape, value); }
static void *stacks(void *apart) { return own_stack() != stack_of_library() ? apart : NULL; }
int main(void) {
    first_stack = own_stack();
    struct triple all = many("a", 2, 3.5, "bcd", (struct triple){"e", .25, 6}, "fg", 7);
    printf("%s %g %ld %d\n", all.text, all.half, all.whole, sum(3, 10, 20, 30));
    printf("%d\n", down(1000));
    for (int round = 0; round < 3000; round++)
        if (!setjmp(escape))
            apply(jump, 1);
    printf("%d\n", own_stack() == first_stack);
    int numbers[] = {3, 1, 2};
    qsort(numbers, 3, sizeof(int), compare);
    keep(numbers); /* Its frame is still alive. */
    printf("%d%d%d %d\n", numbers[0], numbers[1], numbers[2], kept());
    signal(SIGUSR1, handle);
    raise(SIGUSR1);
    pthread_t thread;
    void *result;
    for (int round = 0; round < 20; round++) {
        pthread_create(&thread, NULL, round % 2 ? start : stacks, "done");
        pthread_join(thread, &result);
        if (!result) puts("one stack");
    }
    puts(result);
    leave();
}
"""
ORDINARY_LIBRARY = r"""#include <cheriintrin.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
struct triple { char *text; double half; long whole; };
struct triple many(char *a, int b, double c, char *d, struct triple e, char *f, long g) {
    return (struct triple){d + b, c + e.half, e.whole + g + (f[1] - *a)};
}
int sum(int count, ...) {
    va_list numbers; va_start(numbers, count);
    int total = 0;
    while (count--) total += va_arg(numbers, int);
    return total;
}
int apply(int (*function)(int), int value) { volatile char room[64]; return function(value); }
int compare(const void *left, const void *right) { return *(int *)left - *(int *)right; }
void *start(void *given) { pthread_exit(given); }
void handle(int number) { printf("signal %d\n", number); }
static int *numbers;
void keep(int *given) { numbers = given; }
int kept(void) { return numbers[2]; }
unsigned long stack_of_library(void) { return cheri_base_get(__builtin_cheri_stack_get()); }
static void last(void) { puts("last"); }
__attribute__((constructor)) static void first(void) { puts("first"); atexit(last); }
void leave(void) { exit(0); }
"""


@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-O2", "--revoke"]], ids=" ".join)
def test_ordinary_c_crosses_unharmed(tmp_path, flags):
    program = with_libraries(tmp_path, ORDINARY_MAIN, {"x": ORDINARY_LIBRARY}, *ISOLATED, *flags)
    result = execute(program)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == "first\nd 3.75 19 60\n1001\n1\n123 3\nsignal 10\ndone\nlast\n"


POLICED_MAIN = "int code(int); int main(int count, char **words) { return code(count); }"
POLICED = {
    "codec": """#include <stdio.h>
        #include <stdlib.h>
        extern int table[];
        int code(int count) { puts("coded"); return count > 1 ? !getenv("PATH") : table[0]; }""",
    "tables": "int table[] = {7};",
}


def policed(folder, policy, **options):
    flag = f"--policy={source_file(folder, policy, 'policy.yaml')}"
    return with_libraries(folder, POLICED_MAIN, POLICED, *ISOLATED, link=[flag], **options)


def test_a_call_that_the_policy_forbids_traps(tmp_path):
    assert execute(with_libraries(tmp_path, POLICED_MAIN, POLICED, *CHECKED), "x").returncode == 0
    program = policed(tmp_path, "- {name: codec, libraries: [libcodec.a], imports: ['put*']}")
    result = execute(program, "x")
    assert (result.returncode, result.stdout) == (-SIGPROT, "coded\n")
    assert result.stderr.startswith(
        "CHERI fault: policy\n  refused:    getenv is not among this compartment's `imports`\n"
        "  running:    compartment codec, entered from main by code\n  source:  "
    )


@pytest.mark.parametrize(
    ("policy", "status"),
    [
        ("", -SIGPROT),
        ("- {name: both, libraries: [libcodec.a, libtables.a]}", 7),
        ("- {name: main, libraries: ['*/lib*.a']}", 7),
        ("\ufeff# Saved on Windows\r\n- name: codec\r\n\r\n  libraries: [libcodec.a]\r\n"
         "  variables: [table]\r\n", 7),
        ("- {name: codec, libraries: [libcodec.a], variables: [table], imports: []}", -SIGPROT),
    ],
)  # fmt: skip
def test_a_policy_groups_libraries_and_shares_variables(tmp_path, policy, status):
    assert execute(policed(tmp_path, policy)).returncode == status


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("- {name: a, libraries: [libz.a]}", "no file of the link matches 'libz.a'"),
        ("- {name: a, libraries: [libcodec.a], import: []}", "unknown key 'import'"),
        ("- {name: a}", "every compartment but main needs `libraries`"),
        ("[{name: a, libraries: ['*']}, {name: b, libraries: [libcodec.a]}]", "in both a and b"),
        ("[{name: main}, {name: main}]", "the compartment main is listed twice"),
        ("- {name: main, imports: ['[']}", "'['"),
        ("name: main", "not a sequence"),
        ("- {name: [", "policy.yaml:1:"),
    ],
)
def test_a_bad_policy_is_refused_with_its_cause(tmp_path, policy, message):
    with pytest.raises(AssertionError, match=re.escape(message)):
        policed(tmp_path, policy)


def test_a_thin_archive_and_its_objects_are_left_as_they_were(tmp_path):
    program = with_libraries(tmp_path, POLICED_MAIN, POLICED, *ISOLATED, archiving="rcsT")
    assert execute(program).returncode == -SIGPROT
    assert b"__checked_home" in (tmp_path / "libcodec.o").read_bytes()


def test_another_compartments_thread_local_is_refused(tmp_path):
    main = "extern _Thread_local int state; int main(void) { return state; }"
    with pytest.raises(AssertionError, match="uses the thread-local variable 'state' of libx"):
        with_libraries(tmp_path, main, {"x": "_Thread_local int state;"}, *ISOLATED)


def test_objects_must_be_compiled_for_compartments(tmp_path):
    source, made = source_file(tmp_path, "int main(void) {}"), tmp_path / "main.o"
    execute(purecap_cc(), *CHECKED, "-c", source, "-o", made)
    result = execute(purecap_cc(), *ISOLATED, made, "-o", tmp_path / "program")
    assert result.returncode == 1
    assert "main.o was compiled with --checked but not --c18n" in result.stderr
