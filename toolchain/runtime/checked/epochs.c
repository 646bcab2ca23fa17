// The three ways to run an epoch, after which no capability is left to what was freed before it.
//
//   stop        sweeps the roots and every page with the world stopped, as CHERIvoke does.
//   concurrent  sweeps the pages beside the program. Then it stops the world, for the roots and for
//               the pages to which a capability was stored after their sweep. This is Cornucopia.
//   barrier     stops the world for the roots, then sweeps beside the program. Loading a capability
//               from a page that is still due sweeps that page first. This is Cornucopia Reloaded.
//
// One thread at a time runs checked code, so the world is stopped whenever this file runs at a
// safepoint. The sweep beside the program takes its turns by count and not by the clock, which
// makes every figure but the times repeatable.

#include "../../include/purecap/revoker.h"
#include "revoker.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

// The sweep goes through memory as fast as the program loads capabilities from it,
#define LOADS_FOR_EACH_PAGE (PAGE_BYTES / GRANULE_BYTES)
// and goes on while the program is in a library call that may wait, or it would starve in a server.
#define PAGES_FOR_EACH_WAIT 16
#define ALL_PAGES UINT64_MAX

const enum checked_algorithm __checked_algorithm_never = REVOKE_NEVER;
const enum checked_algorithm __checked_algorithm_stop = REVOKE_STOP;
const enum checked_algorithm __checked_algorithm_concurrent = REVOKE_CONCURRENT;
const enum checked_algorithm __checked_algorithm_barrier = REVOKE_BARRIER;

uint64_t __checked_epoch;
uint32_t __checked_watches_loads;
struct checked_heap_totals __checked_heap_totals;

// The present epoch's work. The program waits for all of it but `beside`.
enum phase { STOPPED, BESIDE, AT_BARRIER, STALLED, PHASES };
static struct work {
    uint64_t pages;
    uint64_t nanoseconds;
} work[PHASES];
static uint64_t pages_waited_for;
static uint64_t loads;
static pid_t reporter; // The process that reports, which a child of fork is not.

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void charge(enum phase phase, uint64_t start, uint64_t pages) {
    work[phase].pages += pages;
    work[phase].nanoseconds += now() - start;
    pages_waited_for += phase == BESIDE ? 0 : pages;
}

#define SWEEP(phase, pages) \
    do { \
        const int error = errno; \
        const uint64_t start = now(); \
        charge(phase, start, pages); \
        errno = error; \
    } while (0)

static void end_epoch(void) {
    if (__checked_algorithm == REVOKE_CONCURRENT)
        SWEEP(STOPPED, __checked_sweep_roots() + __checked_sweep_rewritten_pages());
    __checked_watches_loads = 0;
    __checked_epoch++;
    if (reporter && reporter == getpid())
        dprintf(STDERR_FILENO, "cheriscope-epoch %d %lu %lu %lu %lu %lu %lu %lu %lu\n", reporter,
                work[STOPPED].pages, work[STOPPED].nanoseconds, work[BESIDE].pages,
                work[BESIDE].nanoseconds, work[AT_BARRIER].pages, work[AT_BARRIER].nanoseconds,
                work[STALLED].pages, work[STALLED].nanoseconds);
}

void __checked_begin_epoch(void) {
    __checked_epoch++;
    for (enum phase phase = STOPPED; phase < PHASES; phase++)
        work[phase] = (struct work){0, 0};
    __checked_begin_pass(__checked_algorithm == REVOKE_CONCURRENT);
    __checked_watches_loads = 1;
    if (__checked_algorithm == REVOKE_STOP)
        SWEEP(STOPPED, __checked_sweep_roots() + __checked_sweep_pass(ALL_PAGES));
    else if (__checked_algorithm == REVOKE_BARRIER)
        SWEEP(STOPPED, __checked_sweep_roots());
    __checked_tend_epoch();
}

void __checked_tend_epoch(void) {
    if (__checked_epoch % 2 && __checked_pass_is_done())
        end_epoch();
}

void __checked_finish_epoch(void) {
    if (__checked_epoch % 2) {
        SWEEP(STALLED, __checked_sweep_pass(ALL_PAGES));
        end_epoch();
    }
}

static void sweep_beside(uint64_t pages) {
    SWEEP(BESIDE, __checked_sweep_pass(pages));
    if (__checked_pass_is_done())
        __checked_attention = 1;
}

void __checked_before_waiting(void) {
    if (__checked_epoch % 2)
        sweep_beside(PAGES_FOR_EACH_WAIT);
}

void __checked_before_loading(uint64_t address, uint64_t size) {
    for (uint64_t slot = address; slot < address + size; slot += GRANULE_BYTES) {
        if (++loads % LOADS_FOR_EACH_PAGE == 0)
            sweep_beside(1);
        const bool meets_barrier = __checked_algorithm == REVOKE_BARRIER &&
                                   *tag_of(slot) == TAG_VALID && __checked_is_due(slot);
        if (meets_barrier)
            SWEEP(AT_BARRIER, __checked_sweep_page(slot));
    }
}

unsigned long purecap_revoker_epoch(void) {
    return __checked_epoch;
}

unsigned long purecap_revoker_pages_waited_for(void) {
    return pages_waited_for;
}

static void report_totals(void) {
    const struct checked_heap_totals totals = __checked_heap_totals;
    if (reporter == getpid())
        dprintf(STDERR_FILENO, "cheriscope-revoker %d %lu %lu %lu %lu %lu %lu\n", reporter,
                __checked_epoch / 2, totals.peak_live_bytes, totals.peak_quarantine_bytes,
                totals.peak_heap_bytes, totals.quarantined_bytes, totals.capabilities_revoked);
}

void __checked_start_epochs(void) {
    if (__checked_setting("PURECAP_REPORT_REVOKER")) {
        reporter = getpid();
        atexit(report_totals);
    }
}
