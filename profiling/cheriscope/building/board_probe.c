// Linked into every program for a board, so that board.sh can ask a live process about itself.
// With CHERISCOPE_INSPECTION set, the program writes NAME=VALUE lines to standard error, then an
// empty line to standard output, and exits when its input ends.

#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200809L
#endif

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// CheriBSD's own, where its release has them. The second is an older name for the first.
bool malloc_revoke_enabled(void) __attribute__((weak));
bool malloc_is_revoking(void) __attribute__((weak));
size_t dl_c18n_get_trampoline_target(const void *function) __attribute__((weak));

static void tell_revocation(void) {
    // malloc may decide only when it is first used.
    void *volatile block = malloc(1);
    free(block);
    if (malloc_revoke_enabled)
        fprintf(stderr, "revocation=%d\n", malloc_revoke_enabled());
    else if (malloc_is_revoking)
        fprintf(stderr, "revocation=%d\n", malloc_is_revoking());
}

static void tell_wrapping(void) {
    if (dl_c18n_get_trampoline_target)
        fprintf(stderr, "wrapped_pointers=%d\n",
                dl_c18n_get_trampoline_target(__extension__(void *) tell_wrapping) != 0);
}

// Without -icount, QEMU answers with its own clock when it is asked for the instructions retired.
static void tell_counter(void) {
#ifdef __riscv
    unsigned long least = -1UL;
    for (int trial = 0; trial < 5; trial++) {
        unsigned long before, after;
        __asm__ volatile("rdinstret %0\n.rept 99\nnop\n.endr\nrdinstret %1"
                         : "=&r"(before), "=r"(after));
        least = after - before < least ? after - before : least;
    }
    fprintf(stderr, "counted_for_100=%lu\n", least);
#endif
}

__attribute__((constructor)) static void wait_if_inspected(void) {
    // Any program that this one starts would write over its statistics, or add to them.
    if (getenv("STATCOUNTERS_OUTPUT")) {
        unsetenv("LD_PRELOAD");
        unsetenv("LD_64_PRELOAD");
        unsetenv("LD_64C_PRELOAD");
    }
    unsetenv("LD_COMPARTMENT_STATS");
    unsetenv("LD_64C_COMPARTMENT_STATS");
    unsetenv("LD_64CB_COMPARTMENT_STATS");
    if (!getenv("CHERISCOPE_INSPECTION"))
        return;
    tell_revocation();
    tell_wrapping();
    tell_counter();
    char byte = '\n';
    if (write(STDOUT_FILENO, &byte, 1) == 1)
        while (read(STDIN_FILENO, &byte, 1) > 0)
            continue;
    _exit(0);
}
