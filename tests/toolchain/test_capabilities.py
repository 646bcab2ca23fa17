"""Morello's bounds encoding, against published values and a model that shares no code with it."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.c_programs import build, output_of

pytestmark = pytest.mark.slow

# Answers "address metadata-or-length" lines, through <cheriintrin.h> alone.
ORACLE = r"""
    #include <cheriintrin.h>
    #include <stdio.h>
    #include <string.h>
    int main(void) {
        char request;
        unsigned long first, second;
        while (scanf(" %c %lx %lx", &request, &first, &second) == 3) {
            void *capability;
            memcpy(&capability, (unsigned long[]){first, request == 'd' ? second : 0}, 16);
            if (request == 'b')
                capability = cheri_bounds_set(capability, second);
            printf("%lx %lx %lx %lx %lx\n", cheri_base_get(capability),
                   cheri_length_get(capability), cheri_type_get(capability),
                   -cheri_representable_alignment_mask(second), cheri_representable_length(second));
            fflush(stdout);
        }
    }
"""


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    program = build(tmp_path_factory.mktemp("oracle"), ORACLE, "--checked", "-O2")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([program], text=True, bufsize=1, **pipes) as process:

        def answer(request, first, second):
            process.stdin.write(f"{request} {first:x} {second:x}\n")
            values = (int(word, 16) for word in process.stdout.readline().split())
            return dict(zip(("base", "length", "type", "alignment", "padded"), values, strict=True))

        yield answer


@pytest.mark.parametrize(
    ("metadata", "address", "base", "top", "kind"),
    [
        (0x905C4000465D0651, 0x100651, 0x100651, 0x10065D, 0),
        (0xDC5C40003FFDBFFF, 0xFFFFFFF7FE40, 0xFFFFBFF80000, 0xFFFFFFF80000, 0),
        (0xB05DC000B1C77C49, 0x402DECE1, 0x401F1200, 0x403C7000, 1),
    ],
)
def test_capabilities_from_a_morello_board(ask, metadata, address, base, top, kind):
    decoded = ask("d", address, metadata)
    assert (decoded["base"], decoded["length"], decoded["type"]) == (base, top - base, kind)


def test_published_alignments(ask):
    lengths = [16383, 16384, 32760, 32761, 65535, 2**20, 2**21, 2**24, 2**30]
    alignments = [ask("b", 0, length)["alignment"] for length in lengths]
    assert alignments == [1, 8, 8, 16, 32, 512, 1024, 8192, 524288]


def smallest_representable(base, length):
    """Exact under 16 KiB. Beyond, the finest grid on which the range is under 4096 steps."""
    step = 1 if length < 16384 else 8
    while True:
        low, high = base // step * step, -(-(base + length) // step) * step
        if step == 1 or high - low < 4096 * step:
            return low, high - low, step
        step *= 2


LENGTHS = st.builds(
    lambda bits, below, free: max(0, 2**bits - below) if below else free % 2**bits,
    st.integers(1, 44),
    st.integers(0, 70),
    st.integers(0, 2**44),
)


@settings(max_examples=1500)
@given(st.integers(0, 2**47), LENGTHS)
def test_bounds_are_rounded_outwards_as_little_as_possible(ask, base, length):
    answer = ask("b", base, length)
    assert (answer["base"], answer["length"]) == smallest_representable(base, length)[:2]
    assert (answer["padded"], answer["alignment"]) == smallest_representable(0, length)[1:]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_tag_survives_exactly_while_the_bounds_do(tmp_path, level):
    """The window is 2^16 units wide, and starts one to two eighths of that below the base."""
    source = r"""
        #include <cheriintrin.h>
        #include <stdio.h>
        #include <stdlib.h>
        int main(void) {
            char *arena = aligned_alloc(1 << 22, 1 << 22);
            srand(1);
            for (int trial = 0; trial < 20000; trial++) {
                const long unit = 1L << rand() % 4, base = rand() % 100000 * 8 * unit % (1 << 21);
                const long length = unit == 1 ? rand() % 16384 : 16384 * unit;
                const long window = (base / unit / 8192 - 1) * 8192 * unit;
                const long edge = rand() % 2 ? window : window + 65536 * unit;
                const long to = rand() % 2 ? edge - rand() % 2 : base + rand() % 600000 - 300000;
                char *moved = cheri_bounds_set_exact(arena + base, length) + (to - base);
                if (cheri_tag_get(moved) != (to >= window && to < window + 65536 * unit))
                    printf("%ld+%ld to %ld\n", base, length, to);
            }
            printf("done");
        }
    """
    assert output_of(tmp_path, source, "--checked", level) == "done"


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_what_the_intrinsics_report(tmp_path, level):
    source = r"""
        #include <cheriintrin.h>
        #include <stdio.h>
        int main(void) {
            int numbers[8];
            int *part = cheri_bounds_set(numbers + 2, 8);
            uintptr_t word = cheri_offset_set((uintptr_t)part, 4);
            printf("%zu %zu ", cheri_length_get(numbers), cheri_length_get(word));
            printf("%zu ", cheri_offset_get(word));
            printf("%d %d ", part == numbers + 2, cheri_is_equal_exact(part, numbers + 2));
            printf("%d %d ", cheri_is_subset(numbers, part), cheri_is_subset(part, numbers));
            printf("%d ", word == (uintptr_t)(ptraddr_t)word);
            printf("%d ", cheri_tag_get(cheri_tag_clear(word)));
            printf("%d %d", cheri_is_sentry(main), (int)(cheri_address_get(main) & 1));
        }
    """
    assert output_of(tmp_path, source, "--checked", level) == "32 8 4 1 0 1 0 1 0 1 1"


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_signal_handler_finds_every_live_capability_on_the_stack(tmp_path, level):
    source = r"""
        #include <cheriintrin.h>
        #include <signal.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <sys/time.h>
        static volatile int revoked;
        static void revoke_by_length(int unused) {
            void **slot = __builtin_cheri_stack_get();
            for (; cheri_offset_get(slot) < cheri_length_get(slot); slot++)
                if (cheri_tag_get(*slot) && cheri_length_get(*slot) == 1234)
                    *slot = cheri_tag_clear(*slot);
            revoked = 1;
        }
        int main(void) {
            char *doomed = malloc(1234), *spared = malloc(1235);
            signal(SIGALRM, revoke_by_length);
            setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 2000}, NULL);
            while (!revoked)
                continue;
            printf("%d %d", cheri_tag_get(doomed), cheri_tag_get(spared));
        }
    """
    assert output_of(tmp_path, source, "--checked", level) == "0 1"
