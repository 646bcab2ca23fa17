// Exact counts of the allocator's work. Each phase mark, and the exit, reports what has happened
// since the last one on standard error:
//
//   cheriscope-requests SIZE REQUESTS BYTES BLOCKS SEARCH_STEPS
//   cheriscope-calls SLOT STATE_BYTES CALLS SPILLS SEARCH_STEPS
//   cheriscope-counter NAME VALUE
//   cheriscope-phase mark|exit

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "py/runtime.h"

#if MICROPY_CHERI_COUNTERS

// Larger requests are counted by the next power of two.
#define EXACT_SIZE_BITS (12)
#define EXACT_SIZES ((size_t)1 << EXACT_SIZE_BITS)
#define SIZE_BITS (64)

typedef struct {
    size_t requests;
    size_t bytes;
    size_t blocks;
    size_t search_steps;
} size_class_t;

typedef struct {
    size_t state_bytes;
    size_t calls;
    size_t spills;
    size_t search_steps;
} function_calls_t;

cheriscope_counters_t cheriscope_counters;

static size_class_t size_classes[EXACT_SIZES + SIZE_BITS - EXACT_SIZE_BITS];
static function_calls_t function_calls[CHERISCOPE_FUNCTION_SLOTS];
static size_t steps_charged;
// A request may search twice, and other threads may allocate in between.
static _Thread_local size_t steps_of_failed_search;
static _Thread_local size_t steps_of_last_request;

static size_t size_class_limit(size_t index) {
    return index <= EXACT_SIZES ? index : EXACT_SIZES << (index - EXACT_SIZES);
}

static size_class_t *size_class_of(size_t n_bytes) {
    size_t index = MIN(n_bytes, EXACT_SIZES);
    while (size_class_limit(index) < n_bytes && index + 1 < MP_ARRAY_SIZE(size_classes)) {
        index++;
    }
    return &size_classes[index];
}

static size_t charge_search(size_class_t *size_class) {
    size_t steps = cheriscope_counters.search_steps - steps_charged;
    steps_charged += steps;
    size_class->search_steps += steps;
    return steps;
}

void cheriscope_count_block_taken(void) {
    cheriscope_counters_t *counters = &cheriscope_counters;
    counters->blocks_taken++;
    counters->blocks_in_use++;
    counters->peak_blocks = MAX(counters->peak_blocks, counters->blocks_in_use);
}

void cheriscope_count_failed_search(size_t n_bytes) {
    cheriscope_counters.failed_searches++;
    steps_of_failed_search = charge_search(size_class_of(n_bytes));
}

void cheriscope_count_request(size_t n_bytes, size_t n_blocks) {
    size_class_t *size_class = size_class_of(n_bytes);
    size_class->requests++;
    size_class->bytes += n_bytes;
    size_class->blocks += n_blocks;
    steps_of_last_request = steps_of_failed_search + charge_search(size_class);
    steps_of_failed_search = 0;
}

void cheriscope_count_collection(void) {
    cheriscope_counters_t *counters = &cheriscope_counters;
    counters->collections++;
    counters->peak_live_blocks = MAX(counters->peak_live_blocks, counters->blocks_in_use);
    cheriscope_function_cache_clear();
}

void cheriscope_count_call(const struct _mp_obj_fun_bc_t *fun, size_t state_size, int on_heap) {
    function_calls_t *function = &function_calls[cheriscope_function_slot(fun)];
    CHERISCOPE_LOCK();
    function->state_bytes = MAX(function->state_bytes, state_size);
    function->calls++;
    if (on_heap) {
        function->spills++;
        function->search_steps += steps_of_last_request;
    }
    CHERISCOPE_UNLOCK();
}

static void report_requests(void) {
    for (size_t i = 0; i < MP_ARRAY_SIZE(size_classes); i++) {
        size_class_t *each = &size_classes[i];
        if (each->requests != 0 || each->search_steps != 0) {
            dprintf(STDERR_FILENO, "cheriscope-requests %zu %zu %zu %zu %zu\n", size_class_limit(i),
                    each->requests, each->bytes, each->blocks, each->search_steps);
            *each = (size_class_t){0};
        }
    }
}

static void report_calls(void) {
    for (size_t slot = 0; slot < CHERISCOPE_FUNCTION_SLOTS; slot++) {
        function_calls_t *each = &function_calls[slot];
        if (each->calls != 0) {
            dprintf(STDERR_FILENO, "cheriscope-calls %zu %zu %zu %zu %zu\n", slot,
                    each->state_bytes, each->calls, each->spills, each->search_steps);
            *each = (function_calls_t){0};
        }
    }
}

#define REPORT(name) \
    dprintf(STDERR_FILENO, "cheriscope-counter " #name " %zu\n", cheriscope_counters.name)

static void report_phase(const char *ending) {
    report_requests();
    report_calls();
    REPORT(search_steps);
    REPORT(failed_searches);
    REPORT(blocks_taken);
    REPORT(blocks_freed);
    REPORT(collections);
    REPORT(roots_scanned);
    REPORT(objects_marked);
    REPORT(blocks_marked);
    REPORT(mark_rescans);
    REPORT(blocks_swept);
    REPORT(peak_blocks);
    REPORT(peak_live_blocks);
    dprintf(STDERR_FILENO, "cheriscope-phase %s\n", ending);
    size_t in_use = cheriscope_counters.blocks_in_use;
    cheriscope_counters = (cheriscope_counters_t){.blocks_in_use = in_use, .peak_blocks = in_use};
    steps_charged = 0;
}

// Takes no lock: the other threads have been cancelled, perhaps while holding it.
static void report_exit(void) {
    report_phase("exit");
}

void cheriscope_phase_mark(void) {
    static bool marked_before;
    if (!marked_before) {
        marked_before = true;
        atexit(report_exit);
    }
    cheriscope_pauses_mark();
    CHERISCOPE_LOCK();
    report_phase("mark");
    CHERISCOPE_UNLOCK();
}

#endif
