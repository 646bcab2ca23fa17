"""purecap-cc is a drop-in for clang, and says so when it cannot be."""

import pytest

from support.c_programs import build, execute, purecap_cc, source_file
from support.commands import cheriscope

pytestmark = pytest.mark.slow

MAIN = '#include "shared.h"\nint main(void) { return pick(names, 1)[0]; }\n'
HELPER = '#include "shared.h"\nchar *names[] = {"a", "b"};\n'
HELPER += "char *pick(char **from, int index) { return from[index]; }\n"
HEADER = "extern char *names[];\nchar *pick(char **from, int index);\n"


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "a project"
    folder.mkdir()
    for name, text in {"main.c": MAIN, "helper.c": HELPER, "shared.h": HEADER}.items():
        source_file(folder, text, name)
    return folder


@pytest.mark.parametrize("flags", [[], ["--checked"]])
def test_separate_steps_and_an_archive(project, flags):
    cheriscope("cc", *flags, "-c", "-g", "-Os", "-MMD", "helper.c", cwd=project)
    assert (project / "helper.d").read_text() == "helper.o: helper.c shared.h\n"
    cheriscope("cc", *flags, "-E", "main.c", "-o", "main.i", cwd=project)
    cheriscope("cc", *flags, "-S", "main.i", cwd=project)
    assert execute("ar", "rc", "libhelper.a", "helper.o", cwd=project).returncode == 0
    cheriscope("cc", *flags, "main.s", "-L.", "-lhelper", "-lm", "-pthread", cwd=project)
    assert execute(project / "a.out").returncode == ord("b")


def test_several_files_at_once(project):
    cheriscope("cc", "-O3", "main.c", "helper.c", "-o", "both", cwd=project)
    assert execute(project / "both").returncode == ord("b")


def test_preprocessing_adds_nothing_of_its_own():
    result = cheriscope("cc", "-E", "-P", "-", stdin="__SIZEOF_POINTER__ __SIZEOF_LONG__\n")
    assert result.stdout.strip() == "16 8"


def test_a_program_may_define_a_library_function_itself(tmp_path):
    source = """
        #include <stdio.h>
        int vfprintf(FILE *stream, const char *format, __builtin_va_list rest) { return 9; }
        int main(void) { printf("%d", 1); return vfprintf(stdout, "", 0); }
    """
    result = execute(build(tmp_path, source, "-fno-builtin", "-w"))
    assert (result.stdout, result.returncode) == ("1", 9)


REFUSED = {
    'void f(char *p) { __asm__("" : : "r"(p)); }': "inline assembly on a pointer",
    'void f(int n) { __asm__("" : : "m"(n)); }': "inline assembly on a pointer or on memory",
    "__int128 product;": "128-bit integers are not available",
    "__uint128_t product;": "128-bit integers are not available",
    "typedef int wide __attribute__((mode(TI)));": "128-bit integers are not available",
    "_BitInt(128) product;": "128-bit integers are not available",
    "struct s { uintptr_t bits : 3; };": "a bit-field of type intptr_t",
    "char a[((uintptr_t)-1 >> 63 & 7) + 1];": "depends on intptr_t wrapping at 64 bits",
    "enum { E = (uintptr_t)-1 == UINT64_MAX };": "depends on intptr_t wrapping at 64 bits",
    "struct s { long a, b; }; _Atomic struct s x; void f(struct s y) { x = y; }": "an atomic",
    "int f(intptr_t a) { return __builtin_add_overflow(a, 1, &a); }": "on an intptr_t",
    "struct __attribute__((packed)) s { long a : 62, b : 62, c : 4; };"
    "long f(struct s *p) { return p->b; }": "adjacent bit-fields",
    "int getifaddrs(void *); int main(void) { return getifaddrs(0); }": (
        "'getifaddrs' is neither defined by the program nor in purecap-cc's table"
    ),
}


@pytest.mark.parametrize(("code", "reason"), REFUSED.items())
def test_what_cannot_be_lowered_is_an_error(tmp_path, code, reason):
    source = source_file(tmp_path, f"#include <stdint.h>\n{code}\n")
    result = execute(purecap_cc(), source, "-o", tmp_path / "program")
    assert result.returncode == 1
    assert reason in result.stderr
    assert not (tmp_path / "program").exists()


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["-shared", "helper.c"], "-shared is not supported"),
        (["-flto", "helper.c"], "is not supported"),
        (["-c", "-m32", "helper.c"], "the target must be x86-64 Linux"),
        (["-c", "-x", "c++", "-fno-exceptions", "helper.c"], "only C can be compiled"),
        (["--checked", "--count", "main.c"], "cannot be combined"),
        (["absent.c"], "no such file or directory: 'absent.c'"),
    ],
)
def test_unsupported_requests_are_named(project, arguments, reason):
    assert reason in cheriscope("cc", *arguments, cwd=project, status=1).stderr


@pytest.mark.parametrize(
    ("compiler", "reason"),
    [
        (lambda: ["clang-19"], "was not compiled by purecap-cc"),
        (lambda: [purecap_cc(), "--checked"], "was compiled with --checked"),
    ],
)
def test_an_object_of_another_abi_is_refused(project, compiler, reason):
    assert execute(*compiler(), "-c", "helper.c", cwd=project).returncode == 0
    assert (
        f"helper.o {reason}" in cheriscope("cc", "main.c", "helper.o", cwd=project, status=1).stderr
    )


WARNINGS = {
    "cheri-provenance": ("a + b", "a + (ptraddr_t)b + 1 + (a - b > 0)"),
    "cheri-capability-misuse": (
        "(uintptr_t)(char *)(long)a",
        "(uintptr_t)(char *)a + (long)(char *)4",
    ),
}


@pytest.mark.parametrize("name", WARNINGS)
def test_the_warnings_of_a_cheri_compiler(tmp_path, name):
    def compile_with(expression, *flags):
        text = (
            f"#include <stdint.h>\nuintptr_t f(uintptr_t a, uintptr_t b) {{ return {expression}; }}"
        )
        result = execute(
            purecap_cc(), "--checked", "-fsyntax-only", *flags, source_file(tmp_path, text)
        )
        return result.returncode, f"[-W{name}]" in result.stderr

    suspect, clean = WARNINGS[name]
    assert compile_with(suspect) == (0, True)
    assert compile_with(suspect, "-Werror") == (1, True)
    assert compile_with(suspect, f"-Werror={name}") == (1, True)
    assert compile_with(suspect, "-Werror", f"-Wno-error={name}") == (0, True)
    assert compile_with(suspect, "-Werror", f"-Wno-{name}") == (0, False)
    assert compile_with(clean, "-Werror") == (0, False)
