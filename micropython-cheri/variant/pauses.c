// With MICROPY_REPORT_PAUSES in the environment, every collection is timed, and the exit reports
// the kernel's collections on standard error:
//
//   cheriscope-pause NANOSECONDS COUNT
//   cheriscope-collector NAME VALUE
//
// Without it no clock is read, so simulated counts repeat exactly. Nothing is printed while the
// script runs, and nothing here touches the Python heap.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "py/runtime.h"

#include "clock.h"

#define REPORT_VARIABLE "MICROPY_REPORT_PAUSES"

// A histogram has room for any number of pauses. Each doubling of the duration is split into 64
// buckets, so a bucket's middle is within 0.8% of every pause in it.
#define PRECISION_BITS (6)
#define BUCKETS_PER_DOUBLING ((size_t)1 << PRECISION_BITS)
#define DURATION_BITS (64)
#define BUCKETS ((DURATION_BITS - PRECISION_BITS + 1) * BUCKETS_PER_DOUBLING)

// The interpreter marks the start of compilation, and both ends of execution.
#define MARKS_BEFORE_EXECUTION (2)
#define MARKS_OF_THE_INTERPRETER (3)

typedef struct {
    size_t nanoseconds;
    size_t collections;
    size_t forced_collections;
    size_t sweeps;
    size_t paused_nanoseconds;
    size_t longest_nanoseconds;
    size_t quarantined_bytes;
    size_t peak_quarantine_bytes;
    size_t capabilities_revoked;
    size_t pauses[BUCKETS];
} phase_t;

cheriscope_quarantine_t cheriscope_quarantine;

static bool reporting;
static size_t marks;
static size_t phase_began;
static size_t pause_began;
static size_t bytes_in_quarantine;
static phase_t current;
// Execution is split at the script's own marks. Only the exit shows whether they came in pairs.
static phase_t inside_pairs, outside_pairs;

static size_t bucket_of(size_t nanoseconds) {
    size_t shift = 0;
    while (nanoseconds >> shift >= 2 * BUCKETS_PER_DOUBLING) {
        shift++;
    }
    return shift * BUCKETS_PER_DOUBLING + (nanoseconds >> shift);
}

static size_t middle_of(size_t bucket) {
    size_t shift = MAX(bucket / BUCKETS_PER_DOUBLING, 1) - 1;
    return ((bucket - shift * BUCKETS_PER_DOUBLING) << shift) + ((size_t)1 << shift) / 2;
}

void cheriscope_pause_begin(void) {
    if (reporting) {
        pause_began = cheriscope_clock_ns();
    }
}

void cheriscope_pause_end(void) {
    if (reporting) {
        size_t pause = cheriscope_clock_ns() - pause_began;
        current.collections++;
        current.paused_nanoseconds += pause;
        current.longest_nanoseconds = MAX(current.longest_nanoseconds, pause);
        current.pauses[bucket_of(pause)]++;
    }
}

// The quarantine only grows between drains, so its peak can wait until the next drain or mark.
static void gather_quarantine(void) {
    size_t bytes = cheriscope_quarantine.blocks_quarantined * MICROPY_BYTES_PER_GC_BLOCK;
    bytes_in_quarantine += bytes;
    current.quarantined_bytes += bytes;
    current.peak_quarantine_bytes = MAX(current.peak_quarantine_bytes, bytes_in_quarantine);
    current.forced_collections += cheriscope_quarantine.forced_collections;
    current.capabilities_revoked += cheriscope_quarantine.capabilities_revoked;
    cheriscope_quarantine = (cheriscope_quarantine_t){0};
}

void cheriscope_quarantine_drained(size_t n_blocks) {
    gather_quarantine();
    bytes_in_quarantine -= n_blocks * MICROPY_BYTES_PER_GC_BLOCK;
    current.sweeps += n_blocks != 0;
}

static void move_phase(phase_t *total, phase_t *part) {
    total->nanoseconds += part->nanoseconds;
    total->collections += part->collections;
    total->forced_collections += part->forced_collections;
    total->sweeps += part->sweeps;
    total->paused_nanoseconds += part->paused_nanoseconds;
    total->longest_nanoseconds = MAX(total->longest_nanoseconds, part->longest_nanoseconds);
    total->quarantined_bytes += part->quarantined_bytes;
    total->peak_quarantine_bytes = MAX(total->peak_quarantine_bytes, part->peak_quarantine_bytes);
    total->capabilities_revoked += part->capabilities_revoked;
    // Empty buckets are left alone, so that their pages are never touched.
    for (size_t bucket = 0, left = part->collections; left != 0; bucket++) {
        if (part->pauses[bucket] != 0) {
            total->pauses[bucket] += part->pauses[bucket];
            left -= part->pauses[bucket];
            part->pauses[bucket] = 0;
        }
    }
    memset(part, 0, offsetof(phase_t, pauses));
}

void cheriscope_pauses_mark(void) {
    static phase_t before_execution;
    if (!reporting) {
        return;
    }
    CHERISCOPE_LOCK();
    size_t now = cheriscope_clock_ns();
    current.nanoseconds = now - phase_began;
    phase_began = now;
    gather_quarantine();
    phase_t *execution = marks % 2 ? &inside_pairs : &outside_pairs;
    move_phase(marks < MARKS_BEFORE_EXECUTION ? &before_execution : execution, &current);
    marks++;
    CHERISCOPE_UNLOCK();
}

#define REPORT(name) dprintf(STDERR_FILENO, "cheriscope-collector " #name " %zu\n", kernel->name)

// Takes no lock: the other threads have been cancelled, perhaps while holding it.
static void report_kernel(void) {
    phase_t *kernel = &inside_pairs;
    if (marks <= MARKS_OF_THE_INTERPRETER || marks % 2 == 0) {
        move_phase(kernel, &outside_pairs);
    }
    for (size_t bucket = 0, left = kernel->collections; left != 0; bucket++) {
        if (kernel->pauses[bucket] != 0) {
            dprintf(STDERR_FILENO, "cheriscope-pause %zu %zu\n", middle_of(bucket),
                    kernel->pauses[bucket]);
            left -= kernel->pauses[bucket];
        }
    }
    REPORT(collections);
    REPORT(forced_collections);
    REPORT(sweeps);
    REPORT(paused_nanoseconds);
    REPORT(longest_nanoseconds);
    REPORT(quarantined_bytes);
    REPORT(peak_quarantine_bytes);
    REPORT(capabilities_revoked);
    REPORT(nanoseconds);
}

void cheriscope_pauses_init(void) {
    if (getenv(REPORT_VARIABLE)) {
        reporting = true;
        phase_began = cheriscope_clock_ns();
        // Interpreters that the script starts share its standard error, and must not report there.
        unsetenv(REPORT_VARIABLE);
        atexit(report_kernel);
    }
}
