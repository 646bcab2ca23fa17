"""What a program may take from libraries with 8-byte pointers."""

import pytest

from support.c_programs import SIGPROT, build, execute, purecap_cc, source_file
from support.commands import cheriscope

pytestmark = pytest.mark.slow

LOWERINGS = {"layout": [], "c18n": ["--c18n"], "checked": ["--checked"]}
C17_HEADERS = [
    "complex",
    "ctype",
    "fenv",
    "inttypes",
    "locale",
    "math",
    "setjmp",
    "signal",
    "stdio",
    "stdlib",
    "string",
    "threads",
    "time",
    "uchar",
    "wchar",
    "wctype",
]


@pytest.mark.parametrize("flags", LOWERINGS.values(), ids=LOWERINGS)
def test_every_function_of_c17_links(tmp_path, flags):
    includes = "".join(f"#include <{name}.h>\n" for name in C17_HEADERS)
    declared = execute(
        "clang-19",
        "-std=c17",
        "-fsyntax-only",
        "-Xclang",
        "-ast-list",
        source_file(tmp_path, includes),
    ).stdout.split()
    library = execute("sh", "-c", "nm -Dj /lib/x86_64-linux-gnu/lib[cm].so.6 | cut -d@ -f1").stdout
    names = sorted({name for name in declared if name[0] != "_"} & set(library.split()))
    assert len(names) > 490
    table = ", ".join(f"(void *)&{name}" for name in names)
    source = (
        f"{includes}void *all[] = {{{table}}};\nint main(int n, char **v) {{ return !all[n]; }}"
    )
    assert execute(build(tmp_path, source, "-std=c17", "-w", "-rdynamic", *flags)).returncode == 0


@pytest.mark.parametrize(
    "call", ["uname((void *)small)", "confstr(0, small, 9)", "wcslen((void *)small)"]
)
def test_a_derived_gate_checks_its_buffer(tmp_path, call):
    source = f"""#include <sys/utsname.h>\n#include <unistd.h>\n#include <wchar.h>
        int main(void) {{ _Alignas(4) char small[8] = "12345678"; return (int){call}; }}"""
    assert execute(build(tmp_path, source, "--checked", "-w")).returncode == -SIGPROT


def test_dlopen_says_why_it_fails(tmp_path):
    source = """#include <dlfcn.h>\n#include <stdio.h>
        int main(void) { if (!dlopen("libm.so.6", 1)) puts(dlerror()); return !!dlerror(); }"""
    result = execute(build(tmp_path, source, "--checked"))
    assert (result.returncode, "cannot load libraries" in result.stdout) == (0, True)


HEADER = "#include <stddef.h>\nextern int calls;\nlong total(const char *bytes, size_t size);\n"
LIBRARY = (
    '#include "sum.h"\nint calls;\nlong total(const char *bytes, size_t size) {'
    " long sum = 0; calls++; while (size--) sum += *bytes++; return sum; }"
)
USER = (
    '#include "sum.h"\nint main(int n, char **v) {'
    " char two[] = {3, 4}; int *seen = &calls;"
    " long sum = total(two, 1 + n); return sum + seen[n - 1]; }"
)


@pytest.mark.parametrize("flags", LOWERINGS.values(), ids=LOWERINGS)
@pytest.mark.parametrize("imports", ["sum.h", "sum.txt"])
def test_a_user_adds_imports(tmp_path, imports, flags):
    source_file(tmp_path, HEADER, "sum.h")
    source_file(tmp_path, "long (in(b), long) : total\r\n\r\nat(4) () data : calls\r\n", "sum.txt")
    library = tmp_path / "libsum.so"
    execute("clang-19", "-shared", "-fPIC", source_file(tmp_path, LIBRARY, "sum.c"), "-o", library)
    linking = (f"-L{tmp_path}", "-lsum", f"-Wl,-rpath,{tmp_path}", *flags)
    refused = execute(purecap_cc(), source_file(tmp_path, USER), *linking, "-o", tmp_path / "no")
    assert "--imports=FILE" in refused.stderr
    program = build(tmp_path, USER, f"--imports={tmp_path / imports}", *linking)
    assert execute(program).returncode == 8
    if "--checked" in flags:
        assert "in a call to total" in execute(program, "one byte more").stderr


def test_a_faulty_table_of_imports_is_named(tmp_path):
    table = source_file(tmp_path, "long (bytes) : total\n", "sum.txt")
    result = execute(
        purecap_cc(), f"--imports={table}", source_file(tmp_path, "int main(){}"), cwd=tmp_path
    )
    assert (result.returncode, "'bytes' is no kind of argument" in result.stderr) == (1, True)


def test_the_checked_compiler_can_be_one_word(tmp_path):
    compiler = cheriscope("cc", "--checked", "--path").stdout.strip()
    source = "int main(int n, char **v) { volatile char row[1]; return row[n]; }"
    assert execute(build(tmp_path, source, compiler=compiler)).returncode == -SIGPROT


@pytest.mark.parametrize("flags", LOWERINGS.values())
def test_the_scanf_of_a_newer_c_library_is_served(tmp_path, flags):
    # From glibc 2.38, <stdio.h> sends sscanf to this name under _GNU_SOURCE.
    (tmp_path / "main.c").write_text(
        "int __isoc23_sscanf(const char *, const char *, ...);\n"
        'int main(void) { int a, b; return __isoc23_sscanf("40 2", "%d %d", &a, &b) + a - b; }\n'
    )
    cheriscope("cc", *flags, tmp_path / "main.c", "-o", tmp_path / "main")
    assert execute(tmp_path / "main").returncode == 2 + 40 - 2
