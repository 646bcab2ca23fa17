"""C that was written for CheriBSD compiles with --checked, and behaves as it does there."""

import re
import signal

import pytest

from support.c_programs import SIGPROT, build, execute, output_of, purecap_cc, source_file

pytestmark = pytest.mark.slow

STRICT = ("--checked", "-O1", "-Wall", "-Wextra", "-Werror")
HEADERS = "".join(
    f"#include <{name}.h>\n"
    for name in [
        "errno",
        "inttypes",
        "setjmp",
        "signal",
        "stdio",
        "stdlib",
        "string",
        "sys/mman",
        "unistd",
        "wchar",
    ]
)

# name: (what comes before main, the body of main, what it prints)
PROGRAMS = {
    "features": (
        "#if __has_feature(capabilities) && __has_builtin(__builtin_cheri_seal)\n"
        "enum { SEEN = 1 };\n#endif",
        'printf("%d %d %d %d", SEEN, __has_feature(c_alignas), __has_feature(cheri_nothing),'
        " __has_attribute(cheri_no_provenance));",
        "1 1 0 1",
    ),
    "intcap": (
        "",
        "int cell = 7; unsigned __intcap word = (__uintcap_t)&cell; signed __intcap less = -1;"
        "int *__capability back = (__cheri_tocap int *__capability)(int *)word;"
        'printf("%zu %d %d %zu", sizeof word, *back, less < 0, sizeof(intcap_t));',
        "16 7 1 16",
    ),
    "builtins": (
        "",
        "char row[24], *part = __builtin_cheri_bounds_set(row + 4, 10), *cursor = part;"
        "char *moved = __builtin_cheri_offset_set(cursor++, 3);"
        'printf("%zu %td %td ", __builtin_cheri_length_get(moved), moved - row, cursor - part);'
        'printf("%d", !!(__builtin_cheri_perms_get(part) & __CHERI_CAP_PERMISSION_PERMIT_LOAD__));',
        "10 7 1 1",
    ),
    "rebuilding": (
        "#include <cheriintrin.h>",
        'char row[8] = "abc", other[8]; uintptr_t bits = cheri_tag_clear((uintptr_t)row);'
        'printf("%s %d ", (char *)cheri_cap_build(row, bits),'
        " cheri_tag_get(cheri_cap_build(other, bits)));"
        "_Alignas(64) void *line[4] = {row, NULL, row, NULL};"
        'printf("%zu %d", cheri_tags_load(line), cheri_ddc_get() == NULL);',
        "abc 0 5 1",
    ),
    "sealing": (
        "#include <cheriintrin.h>\n#include <sys/sysctl.h>",
        "char *key; size_t size = sizeof key; int cell = 7;"
        'if (sysctlbyname("security.cheri.sealcap", &key, &size, NULL, 0)) return 1;'
        "int *sealed = cheri_seal(&cell, key + 1);"
        'printf("%ld %d %d ", cheri_type_get(sealed), *cheri_unseal(sealed, key + 1),'
        " cheri_tag_get(cheri_unseal(sealed, key)));"
        'printf("%d", cheri_tag_get(cheri_seal(&cell, &cell)));',
        "5 7 0 0",
    ),
    "low_bits": (
        "#include <cheri.h>\n#include <cheri/cheric.h>",
        "int cell = 7; uintptr_t word = cheri_low_bits_set((uintptr_t)&cell, 3, 2);"
        'printf("%zu %d %zu", cheri_low_bits_get(word, 3), *(int *)cheri_low_bits_clear(word, 3),'
        " cheri_getlen(word));",
        "2 7 4",
    ),
    "no_provenance": (
        "typedef uintptr_t __attribute__((cheri_no_provenance)) distance;\n"
        "struct pair { uintptr_t by __attribute__((cheri_no_provenance)); };",
        'uintptr_t from = (uintptr_t)"board"; distance by = 3; struct pair pair = {1};'
        'printf("%c%c%c", *(char *)(by + from), *(char *)(pair.by + from),'
        " *(char *)(by + pair.by + from));",
        "rod",
    ),
    "formats": (
        "",
        'uintptr_t word = 0; sscanf("beef", "%" SCNxPTR, &word);'
        'printf("%" PRIxPTR " %" PRIdPTR " %#p %d", word, (intptr_t)-2, (void *)NULL,'
        " PTRADDR_MAX == SIZE_MAX);",
        "beef -2 0x0 1",
    ),
    "reserve_then_commit": (
        "",
        "int both = PROT_READ | PROT_WRITE;"
        "char *heap = mmap(0, 8192, PROT_MAX(both), MAP_PRIVATE | MAP_ANON, -1, 0);"
        'printf("%d ", mprotect(heap, 8192, both)); heap[100] = 9; printf("%d ", heap[100]);'
        'printf("%d", mmap(heap, 4096, both, MAP_FIXED | MAP_ANON, -1, 0) == heap && !heap[100]);',
        "0 9 1",
    ),
    "changes_that_are_refused": (
        '#define FAILS(call, error) printf("%d", (long)(call) == -1 && errno == (error))',
        "char *none = mmap(0, 4096, PROT_NONE, MAP_ANON, -1, 0), *block = valloc(4096);"
        "FAILS(mprotect(none, 4096, PROT_READ), EACCES);"
        "FAILS(mprotect(block, 4096, PROT_READ), EPROT);"
        "FAILS(munmap(none, 8192), EPROT);"
        "FAILS(mmap(block, 4096, PROT_READ, MAP_FIXED | MAP_ANON, -1, 0), EPROT);"
        "FAILS(mmap(0, 4096, PROT_MAX(PROT_READ) | PROT_WRITE, MAP_ANON, -1, 0), ENOTSUP);",
        "11111",
    ),
    "mappings_that_hold_tags": (
        "static void try(int flags, int file) {"
        " char *volatile *slots = mmap(0, 4096, PROT_READ | PROT_WRITE, flags, file, 0);"
        ' slots[1] = "+"; fputs(slots[1], stdout); }',
        "int file = fileno(tmpfile()); if (ftruncate(file, 4096)) return 1;"
        "try(MAP_PRIVATE, file); try(MAP_SHARED | MAP_ANON, -1);",
        "++",
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_compiles_without_a_warning_and_runs(tmp_path, name):
    before, body, printed = PROGRAMS[name]
    source = f"{HEADERS}{before}\nint main(void) {{ {body} }}\n"
    assert output_of(tmp_path, source, *STRICT) == printed


def test_stddef_alone_has_ptraddr_t(tmp_path):
    source = "#include <stddef.h>\nint main(void) { return sizeof(ptraddr_t); }"
    assert execute(build(tmp_path, source, *STRICT)).returncode == 8


def test_a_capability_is_printed_whole(tmp_path):
    body = r"""char *block = malloc(24); wchar_t wide[80]; swprintf(wide, 80, L"%#p", block);
        printf("%d %#p|%#lp|%ls", 1, block, __builtin_cheri_tag_clear(block + 1), wide);"""
    printed = output_of(tmp_path, f"{HEADERS}int main(void) {{ {body} }}", *STRICT)
    base = int(printed.split()[1], 16)
    bounds = f"[rwRW,{base:#x}-{base + 24:#x}]"
    assert printed == f"1 {base:#x} {bounds}|{base + 1:#x} {bounds} (invalid)|{base:#x} {bounds}"


SHARED_FILE = (
    "int file = fileno(tmpfile()); if (ftruncate(file, 65536)) return 1;"
    "char **slots = mmap(0, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0); slots[0] = NULL;"
)
# name: (the signal, its cause, what faults)
SIGNALS = {
    "bounds": (SIGPROT, "PROT_CHERI_BOUNDS", "row[8] = 1;"),
    "in_the_library": (SIGPROT, "PROT_CHERI_BOUNDS", 'strcpy((char *)row, "too long for it");'),
    "tag": (SIGPROT, "PROT_CHERI_TAG", "*(volatile char *)(long)row = 1;"),
    "seal": (SIGPROT, "PROT_CHERI_SEALED", "(void)*(volatile char *)main;"),
    "alignment": (signal.SIGBUS, "BUS_ADRALN", "*(char *volatile *)((char *)malloc(32) + 8) = 0;"),
    "mapped_to_read": (
        SIGPROT,
        "PROT_CHERI_PERM",
        "*(volatile char *)mmap(0, 4096, PROT_READ, MAP_ANON, -1, 0) = 1;",
    ),
    "shared_file": (
        signal.SIGSEGV,
        "SEGV_STORETAG",
        SHARED_FILE.replace("SIZE", "4096") + 'slots[2] = "x";',
    ),
    "copy_to_a_shared_file": (
        signal.SIGSEGV,
        "SEGV_STORETAG",
        SHARED_FILE.replace("SIZE", "65536") + "memcpy(slots, &row, sizeof row);",
    ),
}


@pytest.mark.parametrize("name", SIGNALS)
def test_a_fault_ends_the_process_or_reaches_its_handler(tmp_path, name):
    number, cause, body = SIGNALS[name]
    source = f"""{HEADERS}
        static sigjmp_buf resume;
        static void caught(int number, siginfo_t *why, void *context) {{
            printf("%d %d ", number, why->si_code == {cause});
            siglongjmp(resume, 1);
        }}
        int main(int count, char **words) {{
            volatile char *row = malloc(8);
            struct sigaction action = {{.sa_sigaction = caught, .sa_flags = SA_SIGINFO}};
            if (count > 1) sigaction({int(number)}, &action, NULL);
            for (volatile int round = 0; round < 2; round++)
                if (!sigsetjmp(resume, 1)) {{ {body} }}
        }}"""
    program = build(tmp_path, source, "--checked", "-O1", "-w")
    assert execute(program).returncode == -number
    handled = execute(program, "with a handler")
    assert (handled.returncode, handled.stdout, handled.stderr) == (0, f"{int(number)} 1 " * 2, "")


# name: (the structure's fields, an expression, the length of its bounds)
SUBOBJECTS = {
    "array": ("char code[4]; int limit;", "one->code", 4),
    "element_keeps_its_array": ("char code[4]; int limit;", "&one->code[1]", 4),
    "scalar": ("char code[4]; short limit;", "&one->limit", 2),
    "row": ("char grid[3][5]; int limit;", "one->grid[1]", 5),
    "union": ("union { char small; long large; } u; int limit;", "&one->u.small", 8),
    "flexible": ("int limit; char rest[];", "one->rest", 96),
    "old_style_flexible": ("int limit; char rest[1];", "one->rest", 96),
    "remaining": (
        "int limit; char rest[8] __attribute__((cheri_subobject_bounds_use_remaining_size));",
        "one->rest",
        96,
    ),
    "opted_out": ("int a, b __attribute__((cheri_no_subobject_bounds));", "&one->b", 100),
    "opted_out_here": ("int a, b;", "&__builtin_no_change_bounds(one->b)", 100),
}


@pytest.mark.parametrize("name", SUBOBJECTS)
def test_subobject_bounds_are_there_when_asked_for(tmp_path, name):
    fields, pointer, length = SUBOBJECTS[name]
    source = f"""#include <stdlib.h>
        struct whole {{ {fields} }};
        int main(void) {{
            struct whole *one = malloc(100);
            return (int)__builtin_cheri_length_get({pointer});
        }}"""
    assert execute(build(tmp_path, source, *STRICT)).returncode == 100
    asked = ("-Xclang", "-cheri-bounds=subobject-safe")
    assert execute(build(tmp_path, source, *STRICT, *asked)).returncode == length


WARNINGS = {
    "shorten-cap-to-int": (
        "long f(uintptr_t a) { return a; }",
        "long f(uintptr_t a) { return (long)a; }",
    ),
    "cheri-prototypes": (
        "int g(); int f(void) { return g(1); }",
        "int g(); int f(void) { return g(); }",
    ),
    "cheri-capability-misuse": (
        "struct s { int a; void *b; } __attribute__((packed));",
        'struct s { void *b; } __attribute__((packed, annotate("underaligned_capability")));',
    ),
    "format": (
        'void f(uintptr_t a) { printf("%lx", a); }',
        'void f(uintptr_t a) { printf("%" PRIxPTR, a); }',
    ),
}


@pytest.mark.parametrize("name", WARNINGS)
def test_a_warning_obeys_flags_and_pragmas(tmp_path, name):
    def failing_lines(text):
        source = source_file(tmp_path, f"#include <inttypes.h>\n#include <stdio.h>\n{text}\n")
        flags = (f"-Werror={name}", "-Werror=unknown-warning-option", "-fsyntax-only")
        result = execute(purecap_cc(), "--checked", *flags, source)
        lines = [int(number) - 2 for number in re.findall(r":(\d+):\d+: error", result.stderr)]
        assert result.returncode == bool(lines)
        return lines

    suspect, clean = WARNINGS[name]
    assert (failing_lines(suspect), failing_lines(clean)) == ([1], [])
    again = suspect.replace(" f(", " f2(").replace(" s ", " s2 ")
    pragma = "#pragma clang diagnostic"
    silenced = f'{pragma} push\n{pragma} ignored "-W{name}"\n{suspect}\n{pragma} pop\n{again}'
    assert failing_lines(silenced) == [5]
