// Mixes of sizes that are meant to make a search long. For each, prints its allocations and search
// steps. Usage: mixes HEAP_BYTES ALLOCATIONS

#include "heap.h"

static void **kept;
static size_t capacity;
static size_t heap_blocks;
static size_t allocations;

void gc_collect(void) {
    gc_collect_start();
    gc_collect_root(kept, capacity);
    gc_collect_end();
}

static void *take(size_t blocks) {
    allocations++;
    void *pointer = m_malloc_maybe(blocks * BLOCK);
    REQUIRE(pointer != NULL);
    return pointer;
}

// Fills half of the heap with holes, each followed by one block that stays.
static size_t make_holes(size_t blocks) {
    size_t count = heap_blocks / 2 / (blocks + 1);
    for (size_t i = 0; i < count; i++) {
        take(blocks);
        kept[i] = take(1);
    }
    gc_collect();
    return count;
}

static void pairs_among_single_holes(size_t rounds) {
    make_holes(1);
    while (rounds--)
        take(2);
}

static void every_size_above_the_holes(size_t rounds) {
    make_holes(3);
    while (rounds--)
        take(4 + rounds % 29);
}

static void holes_that_nearly_fit(size_t rounds) {
    make_holes(65);
    while (rounds--)
        take(66 + rounds % 6);
}

static void frees_far_behind(size_t rounds) {
    size_t count = heap_blocks / 2;
    for (size_t i = 0; i < count; i++)
        kept[i] = take(1);
    for (; rounds > 1; rounds -= 2) {
        size_t victim = random_below(count);
        gc_free(kept[victim]);
        kept[victim] = take(1);
        take(1);
    }
}

static void random_sizes_replaced(size_t rounds) {
    size_t count = heap_blocks / 40; // They average 24 blocks.
    while (rounds--) {
        size_t victim = random_below(count);
        gc_free(kept[victim]);
        kept[victim] = NULL;
        kept[victim] = take(random_size(6 + random_below(2)));
    }
}

static void random_sizes_dropped(size_t rounds) {
    size_t count = heap_blocks / 40;
    while (rounds--)
        kept[random_below(count)] = take(random_size(6 + random_below(2)));
}

#define MIX(name) {#name, name}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(size_t rounds);
    } mixes[] = {
        MIX(pairs_among_single_holes), MIX(every_size_above_the_holes), MIX(holes_that_nearly_fit),
        MIX(frees_far_behind),         MIX(random_sizes_replaced),      MIX(random_sizes_dropped),
    };
    size_t bytes = strtoul(argv[1], NULL, 10);
    heap_blocks = bytes / BLOCK;
    capacity = heap_blocks / 2;
    for (size_t i = 0; i < MP_ARRAY_SIZE(mixes); i++) {
        start_heap(bytes, 1);
        kept = (void **)calloc(capacity, sizeof *kept);
        allocations = search_steps = 0;
        mixes[i].run(strtoul(argv[2], NULL, 10));
        printf("%s %zu %zu\n", mixes[i].name, allocations, search_steps);
        free((void *)kept);
    }
}
