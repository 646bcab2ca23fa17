// Random allocations, resizes, frees, links and collections, against a model that keeps each
// block's owner in an array. Usage: model SEED HEAP_BYTES OPERATIONS

#include <string.h>

#include "heap.h"

#define OBJECTS 600
#define LINKS 3
#define SIZE_BITS 15
#define FREE (-1)
#define QUARANTINED (-2)

typedef struct {
    void **slots; // NULL if this entry is not in use.
    size_t bytes;
    size_t link_slot[LINKS]; // 0 for none: an object's first slot may be taken for its type.
    int link[LINKS];
    bool shared; // Others link to it, so it may not be moved or freed.
    bool finaliser;
    bool reached;
} object_t;

static object_t objects[OBJECTS];
static void *roots[OBJECTS];
static int *owner;
static size_t heap_blocks;
static size_t collections;
static size_t refusals;

static size_t blocks_for(size_t bytes) {
#if MICROPY_CAPABILITIES
    bytes = cheri_representable_length(bytes);
#endif
    return (bytes + BLOCK - 1) / BLOCK;
}

static size_t block_of(const void *pointer) {
    return ((size_t)pointer - (size_t)MP_STATE_MEM(area).gc_pool_start) / BLOCK;
}

static void hand_over(size_t first, size_t count, int from, int to) {
    REQUIRE(first + count <= heap_blocks);
    for (size_t block = first; block < first + count; block++) {
        REQUIRE(owner[block] == from);
        owner[block] = to;
    }
}

static void release(size_t first, size_t count, int id) {
    hand_over(first, count, id, MICROPY_GC_QUARANTINE ? QUARANTINED : FREE);
}

static void require_no_room(size_t bytes) {
    size_t needed = blocks_for(bytes);
    size_t run = 0;
#if MICROPY_CAPABILITIES
    needed += ~cheri_representable_alignment_mask(bytes) / BLOCK;
#endif
    for (size_t block = 0; block < heap_blocks; block++) {
        REQUIRE(owner[block] != QUARANTINED);
        run = owner[block] == FREE ? run + 1 : 0;
        REQUIRE(run < needed);
    }
    refusals++;
}

// Odd, so that it is never taken for a pointer.
static size_t filling(int id, size_t slot) {
    return ((size_t)id << 20 | slot) << 1 | 1;
}

static size_t slot_count(const object_t *object) {
    return object->bytes / sizeof(void *);
}

static size_t *number_in(const object_t *object, size_t slot) {
    return (size_t *)&object->slots[slot];
}

static void fill_from(int id, size_t first) {
    for (size_t slot = first; slot < slot_count(&objects[id]); slot++)
        *number_in(&objects[id], slot) = filling(id, slot);
}

static void require_intact(int id) {
    const object_t *object = &objects[id];
    for (size_t slot = 0; slot < slot_count(object); slot++) {
        size_t expected = filling(id, slot);
        for (int i = 0; i < LINKS; i++)
            if (slot != 0 && object->link_slot[i] == slot)
                expected = (size_t)objects[object->link[i]].slots;
        REQUIRE(*number_in(object, slot) == expected);
    }
}

static void reach(int id) {
    if (objects[id].reached)
        return;
    objects[id].reached = true;
    for (int i = 0; i < LINKS; i++)
        if (objects[id].link_slot[i] != 0)
            reach(objects[id].link[i]);
}

// A collection that only drains the quarantine keeps everything else.
static bool keeps_garbage(void) {
#if MICROPY_GC_QUARANTINE
    return MP_STATE_MEM(area).gc_quarantine_drain_only;
#else
    return false;
#endif
}

static void require_same_use(void) {
    size_t used = 0;
    for (size_t block = 0; block < heap_blocks; block++)
        used += owner[block] >= 0;
    gc_info_t info;
    gc_info(&info);
    REQUIRE(info.used == used * BLOCK && info.free == (heap_blocks - used) * BLOCK);
}

void gc_collect(void) {
    size_t finalisers_due = finalisers_run;
    for (int id = 0; id < OBJECTS; id++)
        if (roots[id] || (objects[id].slots && keeps_garbage()))
            reach(id);
    for (int id = 0; id < OBJECTS; id++) {
        object_t *object = &objects[id];
        if (object->slots && !object->reached) {
            hand_over(block_of(object->slots), blocks_for(object->bytes), id, FREE);
            finalisers_due += object->finaliser;
            object->slots = NULL;
        }
        object->reached = false;
    }
    for (size_t block = 0; block < heap_blocks; block++)
        if (owner[block] == QUARANTINED)
            owner[block] = FREE;

    gc_collect_start();
    gc_collect_root(roots, OBJECTS);
    gc_collect_end();
    REQUIRE(finalisers_run == finalisers_due);
    require_same_use();
    collections++;
}

static size_t random_bytes(void) {
    return sizeof(void *) - 1 + random_size(random_below(2) ? 8 : SIZE_BITS);
}

static void allocate(int id) {
    object_t made = {.bytes = random_bytes(), .finaliser = random_below(16) == 0};
    made.slots = (void **)(made.finaliser ? gc_alloc(made.bytes, GC_ALLOC_FLAG_HAS_FINALISER)
                                          : m_malloc_maybe(made.bytes));
    if (!made.slots) {
        require_no_room(made.bytes);
        return;
    }
    hand_over(block_of(made.slots), blocks_for(made.bytes), FREE, id);
    for (size_t i = 0; i < made.bytes; i++)
        REQUIRE(((char *)made.slots)[i] == 0);
    objects[id] = made;
    roots[id] = (void *)made.slots;
    fill_from(id, 0);
}

static void unlink_from(int id, size_t first_slot) {
    object_t *object = &objects[id];
    for (int i = 0; i < LINKS; i++) {
        size_t slot = object->link_slot[i];
        if (slot != 0 && slot >= first_slot) {
            *number_in(object, slot) = filling(id, slot);
            object->link_slot[i] = 0;
        }
    }
}

static void resize(int id) {
    object_t *object = &objects[id];
    size_t bytes = random_below(2) ? random_bytes() : object->bytes + random_size(8);
    bool may_move = random_below(4) != 0;
    unlink_from(id, bytes / sizeof(void *));
    void **resized = (void **)gc_realloc((void *)object->slots, bytes, may_move);
    if (!resized) {
        if (may_move)
            require_no_room(bytes);
        return;
    }
    size_t first = block_of(object->slots);
    size_t before = blocks_for(object->bytes);
    size_t after = blocks_for(bytes);
    if (resized != object->slots) {
        REQUIRE(may_move && after > before);
        hand_over(block_of(resized), after, FREE, id);
        release(first, before, id);
    } else if (after > before) {
        hand_over(first + before, after - before, FREE, id);
    } else {
        release(first + after, before - after, id);
    }
    size_t kept = slot_count(object);
    object->slots = resized;
    object->bytes = bytes;
    roots[id] = (void *)resized;
    fill_from(id, kept);
}

static void free_object(int id) {
    release(block_of(objects[id].slots), blocks_for(objects[id].bytes), id);
    gc_free(roots[id]);
    objects[id].slots = NULL;
    roots[id] = NULL;
}

static void link_to_another(int id) {
    object_t *object = &objects[id];
    int other = (int)random_below(OBJECTS);
    size_t slot = random_below(slot_count(object));
    if (!roots[other] || slot == 0)
        return;
    for (int i = 0; i < LINKS; i++)
        if (object->link_slot[i] == slot)
            return;
    for (int i = 0; i < LINKS; i++) {
        if (object->link_slot[i] == 0) {
            object->link_slot[i] = slot;
            object->link[i] = other;
            object->slots[slot] = roots[other];
            objects[other].shared = true;
            return;
        }
    }
}

static void operate(int id) {
    if (!objects[id].slots) {
        allocate(id);
        return;
    }
    require_intact(id);
    if (!roots[id])
        return;
    size_t choice = random_below(10);
    if (choice < 4)
        link_to_another(id);
    else if (choice < 6 || objects[id].shared)
        roots[id] = NULL;
    else if (choice < 8)
        resize(id);
    else
        free_object(id);
}

int main(int argc, char **argv) {
    start_heap(strtoul(argv[2], NULL, 10), strtoul(argv[1], NULL, 10));
    heap_blocks = block_of(MP_STATE_MEM(area).gc_pool_end);
    owner = malloc(heap_blocks * sizeof *owner);
    for (size_t block = 0; block < heap_blocks; block++)
        owner[block] = FREE;
    for (size_t left = strtoul(argv[3], NULL, 10); left > 0; left--) {
        operate((int)random_below(OBJECTS));
        if (random_below(1500) == 0)
            gc_collect();
        if (random_below(1000) == 0)
            MP_STATE_MEM(gc_auto_collect_enabled) = random_below(3) != 0;
    }
    require_same_use();
    printf("%zu %zu %zu\n", collections, refusals, finalisers_run);
}
