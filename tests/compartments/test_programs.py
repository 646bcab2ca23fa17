"""`cheriscope crossings`, on C programs whose calls are known."""

import json
import struct

import pytest

from support.c_programs import build
from support.commands import cheriscope

KNOWN_CALLS = """\
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define APART __attribute__((noinline))

static jmp_buf place;
static char buffer[2 << 16], *volatile from = buffer, *volatile to = buffer + (1 << 16);
static volatile size_t sink, few = 8, many = 1 << 16;
static volatile double angle = 1;

APART size_t tail_call(void) { return strlen(from); }
APART int conditional_tail_call(int wanted) { return wanted ? getpid() : 0; }
APART void leap(void) { longjmp(place, 1); }
APART int callback(const void *left, const void *right) { sink = getppid(); return 0; }
APART void *thread(void *unused) {
    for (volatile int i = 0; i < 250; i++) angle = cos(angle);
    return NULL;
}
int main(void) {
    for (volatile int i = 0; i < 100; i++) sink = tail_call();
    for (volatile int i = 0; i < 10; i++) sink = conditional_tail_call(i % 2);
    for (volatile int i = 0; i < 1000; i++) memcpy(to, from, few);
    for (volatile int i = 0; i < 3; i++) memcpy(to, from, many);
    for (volatile int i = 0; i < 7; i++) if (!_setjmp(place)) leap();
    qsort((int[]){1, 2}, 2, sizeof(int), callback);
    pid_t (*volatile pointer)(void) = getpid;
    sink = pointer();
    pthread_t threads[2];
    for (volatile int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, thread, NULL);
    for (volatile int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    write(1, "its own output\\n", 15);
    exit(0);
}
"""


def line_of(text):
    return f"program.c:{KNOWN_CALLS[: KNOWN_CALLS.index(text)].count(chr(10)) + 1}"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("known"), KNOWN_CALLS, "--c18n", "-Os", "-gdwarf-4")


@pytest.fixture(scope="module")
def counted(program):
    return json.loads(cheriscope("crossings", "--json", "--", program).stdout)


@pytest.mark.slow
def test_the_counts_are_the_calls_that_the_program_makes(counted):
    sites = [(s["function"], s["caller"], s["line"], s["crossings"]) for s in counted["sites"]]
    expected = [
        ("memcpy", "main", "few);", 1000),
        ("memcpy", "main", "many);", 3),
        ("cos", "thread", "cos(", 500),
        ("strlen", "tail_call", "strlen(", 100),
        ("_setjmp", "main", "_setjmp(", 7),
        ("longjmp", "leap", "longjmp(", 7),
        ("getpid", "conditional_tail_call", "getpid(", 5),
        ("getpid", "main", "pointer()", 1),
        ("getppid", "callback", "getppid(", 1),
        ("qsort", "main", "qsort(", 1),
        ("pthread_create", "main", "pthread_create(", 2),
        ("pthread_join", "main", "pthread_join(", 2),
        ("write", "main", "write(", 1),
        ("exit", "main", "exit(", 1),
    ]
    assert sorted(sites) == sorted((f, c, line_of(text), n) for f, c, text, n in expected)
    functions = {row["function"]: row["crossings"] for row in counted["functions"]}
    assert (functions["memcpy"], functions["getpid"]) == (1003, 6)
    libraries = {row["library"]: row["crossings"] for row in counted["libraries"]}
    assert libraries == {"libc.so.6": 1131, "libm.so.6": 500}
    assert (counted["crossings"], counted["trusted_on_a_board"]) == (1631, 1003 + 100 + 7)
    assert counted["label"] == "host model"


@pytest.mark.slow
def test_a_crossing_costs_what_its_trampoline_holds(counted):
    # From trampoline.inc: 10 to enter, 2 to test and 2 to switch the stack, 7 to clear, the call
    # and its PLT jump, 8 to restore, 7 to clear, 2 to leave; and 1 for each idle argument register.
    usual = 10 + 2 + 2 + 7 + 2 + 8 + 7 + 2
    each = {row["function"]: row["trampoline_instructions_each"] for row in counted["functions"]}
    assert (each["memcpy"], each["strlen"], each["cos"]) == (usual + 3, usual + 5, usual + 6)


@pytest.mark.slow
def test_only_the_copies_that_are_small_are_called_small(counted):
    findings = {finding["kind"]: finding for finding in counted["findings"]}
    assert findings.keys() == {"small_calls", "libm"}
    assert findings["small_calls"]["functions"] == {"memcpy": 1000, "strlen": 100}
    assert findings["libm"]["functions"] == {"cos": 500}
    bounds = {s["line"]: s["most_mean_bytes"] for s in counted["sites"]}
    assert 8 <= bounds[line_of("few);")] <= 64
    assert bounds[line_of("many);")] >= 1 << 16


@pytest.mark.slow
def test_the_text_is_apart_from_the_programs_own_output(program):
    result = cheriscope("crossings", "--top", "2", program)
    assert result.stderr == "its own output\n"
    assert "1,631 calls crossed" in result.stdout
    assert "Worth avoiding: calls into libm" in result.stdout
    assert "12 more are in the JSON" in result.stdout


@pytest.mark.slow
def test_a_failure_and_uncounted_children_are_reported_with_the_counts(tmp_path):
    source = """
        #include <sys/wait.h>
        #include <unistd.h>
        int main(int count, char **words) {
            if (fork() == 0) _exit(getppid() == 0);
            wait(NULL);
            return count;
        }
    """
    program = build(tmp_path, source, "--c18n")
    result = cheriscope("crossings", "--json", "--", program, "--json", "b", status=1)
    counted = json.loads(result.stdout)
    assert [row["function"] for row in counted["functions"]] == ["fork", "wait"]
    assert counted["by_adapters"] == 0
    assert "child processes (1) are not counted" in result.stderr
    assert "exited with status 3" in result.stderr


@pytest.mark.slow
def test_a_program_without_trampolines_is_refused(tmp_path):
    plain = build(tmp_path, "int main(void) {}")
    assert "link it with `cheriscope cc --c18n`" in cheriscope("crossings", plain, status=2).stderr
    assert "no such program" in cheriscope("crossings", tmp_path / "absent", status=2).stderr
    assert "either a program or" in cheriscope("crossings", status=2).stderr


def test_a_boards_statistics_are_read(tmp_path):
    (tmp_path / "stats").write_bytes(struct.pack("<7Q", 1, 4, 3, 90, 2, 4096, 5000))
    read = json.loads(cheriscope("crossings", "--json", "--statistics", tmp_path / "stats").stdout)
    assert read["crossings"] == 2500
    assert list(read["linker"].values()) == [4, 3, 90, 2, 4096, 5000]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (struct.pack("<7Q", 1, 4, 3, 90, 2, 4096, 0), "set LD_COMPARTMENT_SWITCH_COUNT"),
        (struct.pack("<7Q", 2, 4, 3, 90, 2, 4096, 8), "version 2"),
        (struct.pack("<6Q", 1, 4, 3, 90, 2, 4096), "56 bytes long"),
    ],
    ids=["uncounted", "newer", "short"],
)
def test_statistics_that_cannot_be_trusted_are_refused(tmp_path, content, cause):
    (tmp_path / "stats").write_bytes(content)
    assert cause in cheriscope("crossings", "--statistics", tmp_path / "stats", status=2).stderr


@pytest.mark.slow
def test_the_calls_that_an_adapter_makes_are_told_apart(tmp_path):
    source = '#include <stdio.h>\nint main(void) { return fprintf(stderr, "%d", 7) != 1; }\n'
    counted = json.loads(
        cheriscope("crossings", "--json", build(tmp_path, source, "--c18n")).stdout
    )
    assert "vfprintf" in [row["function"] for row in counted["functions"]]
    assert counted["by_adapters"] >= 1
