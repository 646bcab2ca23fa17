// The tree of counters of a program built with --count, and the file that it is written to.
//
// Each line of the file is a counter's number, its parent's, its count and its description, with
// tabs between. A line "part" ends each part of the run, and a line "end" the file.

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BUCKET_BITS 18
// Recursion can make stacks without end. Past this many counters, a new call loses its callers.
#define MOST_WITH_CALLERS (1 << 18)
#define MOST_COUNTERS (1 << 22)
#define FUNCTION_PREFIX "{\"function\":\""
#define GOLDEN_RATIO 0x9e3779b97f4a7c15UL

typedef struct counter {
    const struct counter *parent;
    const char *description;
    struct counter *next_in_bucket;
    _Atomic uint64_t count;
    bool ends_part;
} counter;

_Thread_local counter *__purecap_current_counter;

// No lock guards these, since a signal's handler may count at any moment.
static counter counters[MOST_COUNTERS];
static _Atomic size_t counters_used;
static counter *_Atomic buckets[1 << BUCKET_BITS];

static FILE *output;
static pid_t first_process;
static const char *splitting_function;

static void fail(const char *problem, const char *subject) {
    (void)fprintf(stderr, "purecap-cc: %s %s\n", problem, subject);
    _exit(EXIT_FAILURE);
}

static size_t number_of(const counter *node) {
    return node ? (size_t)(node - counters) + 1 : 0;
}

static void write_part(const char *ending) {
    if (getpid() != first_process)
        return;
    flockfile(output);
    for (counter *node = counters; node < counters + counters_used; node++) {
        const uint64_t count = atomic_exchange(&node->count, 0);
        if (count)
            (void)fprintf(output, "%zu\t%zu\t%lu\t%s\n", number_of(node), number_of(node->parent),
                          count, node->description);
    }
    if (fputs(ending, output) < 0 || fflush(output) != 0)
        fail("cannot write", "the counts");
    funlockfile(output);
}

// The function's name and what follows it, or null for a label or for sites.
static const char *function_in(const char *description) {
    const size_t length = strlen(FUNCTION_PREFIX);
    return strncmp(description, FUNCTION_PREFIX, length) == 0 ? description + length : NULL;
}

static bool splits_run(const char *description) {
    const char *name = function_in(description);
    const size_t length = splitting_function ? strlen(splitting_function) : 0;
    return name && length && strncmp(name, splitting_function, length) == 0 && name[length] == '"';
}

static counter *_Atomic *bucket_of(const counter *parent, const char *description) {
    const uint64_t key = ((uint64_t)parent * GOLDEN_RATIO + (uint64_t)description) * GOLDEN_RATIO;
    return &buckets[key >> (64 - BUCKET_BITS)];
}

static counter *find(const counter *parent, const char *description) {
    counter *node = *bucket_of(parent, description);
    while (node && (node->parent != parent || node->description != description))
        node = node->next_in_bucket;
    return node;
}

// Two threads may each add the same counter. The file's reader adds them up.
static counter *add(const counter *parent, const char *description) {
    const size_t index = counters_used++;
    if (index >= MOST_COUNTERS)
        fail("too many places", "to count");
    counter *node = &counters[index];
    node->parent = parent;
    node->description = description;
    node->ends_part = splits_run(description);
    counter *_Atomic *bucket = bucket_of(parent, description);
    while (!atomic_compare_exchange_weak(bucket, &node->next_in_bucket, node))
        continue;
    return node;
}

static counter *find_or_add(const counter *parent, const char *description) {
    counter *node = find(parent, description);
    return node ? node : add(parent, description);
}

counter *__purecap_count(const counter *parent, const char *description) {
    counter *node = find(parent, description);
    if (!node) {
        if (counters_used > MOST_WITH_CALLERS && function_in(description)) {
            counter *truncated = find_or_add(NULL, FUNCTION_PREFIX "[truncated]\"}");
            truncated->count++;
            parent = truncated;
        }
        node = find_or_add(parent, description);
    }
    if (node->ends_part)
        write_part("part\n");
    atomic_fetch_add_explicit(&node->count, 1, memory_order_relaxed);
    return node;
}

__attribute__((constructor(101))) static void open_output(void) {
    char numbered[sizeof "purecap-counts.-2147483648"];
    first_process = getpid();
    (void)snprintf(numbered, sizeof numbered, "purecap-counts.%d", first_process);
    const char *path = getenv("PURECAP_COUNTS");
    output = fopen(path ? path : numbered, "wxe");
    if (!output)
        fail("cannot write counts to a new file at", path ? path : numbered);
    // A program that this one starts must not take the same file.
    unsetenv("PURECAP_COUNTS");
    splitting_function = getenv("PURECAP_COUNTS_SPLIT");
    (void)fputs("purecap-cc counts 1\n", output);
    (void)fflush(output);
}

__attribute__((destructor(101))) static void finish_output(void) {
    write_part("part\nend\n");
}
