"""What a --c18n trampoline does, seen from a callback that the library makes."""

import re

import pytest

from support.c_programs import build, execute, output_of
from support.commands import CHECKOUT

pytestmark = pytest.mark.slow

STACKS = """
    #include <pthread.h>
    #include <purecap/stacks.h>
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>

    static _Thread_local char *top;
    static _Thread_local long distance;
    static _Thread_local int ranges, found;

    static void search(char *start, char *end) {
        ranges++;
        for (; start + 8 <= end; start += 8)
            found |= (*(volatile long *)start ^ 1) == 0x5ec2e75ec2e7;
    }
    static void look_around(int unused) {
        long here;
        distance = top - (char *)&here;
        ranges = found = 0;
        purecap_visit_stacks(&here, top, search);
    }
    static int compare(const void *left, const void *right) { look_around(0); return 0; }

    __attribute__((noinline)) static void call_library(void) {
        register long kept __asm__("r14") = 0x5ec2e75ec2e7 ^ 1;
        __asm__ volatile("" : "+r"(kept));
        qsort((int[]){1, 2}, 2, sizeof(int), compare);
        printf("%d %d %d, ", distance > 1000000, ranges, found);
        raise(SIGUSR1);
        __asm__ volatile("" : "+r"(kept));
        printf("%d %d %d %lx\\n", distance > 1000000, ranges, found, kept);
    }
    static void *run(void *unused) {
        top = __builtin_frame_address(0);
        call_library();
        return top = NULL;
    }
    int main(void) {
        pthread_t thread;
        signal(SIGUSR1, look_around);
        run(NULL);
        pthread_create(&thread, NULL, run, NULL);
        pthread_join(thread, NULL);
    }
"""


@pytest.mark.parametrize(("flags", "seen"), [(["--c18n"], "1 2 0"), ([], "0 1 1")])
def test_the_library_runs_on_another_stack_and_hides_the_callers_registers(tmp_path, flags, seen):
    assert output_of(tmp_path, STACKS, "-O1", *flags) == f"{seen}, {seen} 5ec2e75ec2e6\n" * 2


@pytest.mark.parametrize(
    ("flags", "seen"), [(["--c18n"], "0 1"), (["--checked"], "0 1"), ([], "0 0")]
)
def test_a_handler_can_tell_that_it_interrupted_a_library(tmp_path, flags, seen):
    source = """
        #include <purecap/stacks.h>
        #include <signal.h>
        #include <stdio.h>
        #include <sys/time.h>
        #include <unistd.h>

        static volatile int answer;
        static void handle(int unused) { answer = purecap_signal_interrupted_library(); }

        int main(void) {
            signal(SIGALRM, handle);
            setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
            answer = -1;
            while (answer < 0) {}
            const int while_spinning = answer;
            sleep(100);
            printf("%d %d", while_spinning, answer);
        }
    """
    assert output_of(tmp_path, source, "-O1", *flags) == seen


def test_the_callers_registers_are_cleared(tmp_path):
    # getpid is replaced by a function that returns what it finds in r14.
    spy = tmp_path / "spy.so"
    assembly = '__asm__(".globl getpid; getpid: mov %r14, %rax; ret");'
    build(tmp_path, assembly, "-shared", compiler="clang-19").rename(spy)
    source = """
        int getpid(void);
        int main(void) {
            register long secret __asm__("r14") = 77;
            __asm__ volatile("" : "+r"(secret));
            const int seen = getpid();
            __asm__ volatile("" : "+r"(secret));
            return seen;
        }
    """
    for flags, seen in ([], 77), (["--c18n"], 0):
        program = build(tmp_path, source, "-O2", *flags)
        assert execute(program, env={"LD_PRELOAD": str(spy)}).returncode == seen


def test_only_the_run_time_calls_the_library_directly(tmp_path):
    program = build(tmp_path, CHECKOUT / "tests/toolchain/programs/library.c", "--c18n", "-O2")
    listing = execute("llvm-objdump-19", "-d", "--section=.text", program).stdout
    functions = re.findall(r"^\w+ <(.+)>:\n((?:.+\n)+)", listing, re.MULTILINE)
    # An adapter's own memory is no work of the program's, and an unused adapter is a weak symbol.
    library_call = re.compile(r"<(?!__libc_calloc|__purecap_)\w+@plt>")
    callers = {name for name, code in functions if library_call.search(code)}
    assert "__c18n_trampoline.getaddrinfo" in callers
    assert {name for name in callers if not name.startswith("__c18n_")} <= {
        "__do_global_dtors_aux",
        "atexit",  # glibc links this one statically; the program reaches it through a trampoline.
    }
