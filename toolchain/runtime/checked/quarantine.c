// Holds each freed block until an epoch that began after its free has ended.

#include "../../include/purecap/revoker.h"
#include "compartments.h"
#include "list.h"
#include "revoker.h"

#include <malloc.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

// The defaults of CheriBSD's malloc.
#define LEAST_QUARANTINE_BYTES ((uint64_t)8 << 20)
#define LARGEST_TERM 256
static uint64_t numerator = 1;
static uint64_t denominator = 4;
static bool revokes_at_every_free;

// One bit for each granule, set while its block is in quarantine.
static uint64_t *shadow_bitmap;
// One word for each granule. A live block's first has the site of its allocation, and TAG_VALID.
// Each of a quarantined block's has the tag that a capability to it gets when it is revoked.
static uint32_t *origins;

// A revoked tag holds an index into this list.
struct history {
    uint32_t allocated_at;
    uint32_t freed_at;
    uint32_t index;
};
static LIST_OF(struct history) histories;
static void *known_histories;

static struct batch {
    address_list blocks;
    uint64_t bytes;
} waiting, being_revoked;
static uint64_t live_bytes;

static uint64_t term(const char *name, uint64_t usual) {
    const char *text = __checked_setting(name);
    char *end = NULL;
    const uint64_t value = text ? strtoul(text, &end, 10) : usual;
    if (value < 1 || value > LARGEST_TERM || (end && *end)) {
        dprintf(STDERR_FILENO, "purecap-cc: %s must be a number from 1 to %d\n", name,
                LARGEST_TERM);
        _exit(2);
    }
    return value;
}

void __checked_start_quarantine(void) {
    const uint64_t granules = ADDRESS_SPACE_BYTES / GRANULE_BYTES;
    // Straight after the tags, since no other gap in the address space is certain to be this large.
    origins = __checked_reserve(tag_of(ADDRESS_SPACE_BYTES), granules * sizeof *origins);
    shadow_bitmap = __checked_reserve(NULL, granules / 8);
    numerator = term("_RUNTIME_QUARANTINE_NUMERATOR", numerator);
    denominator = term("_RUNTIME_QUARANTINE_DENOMINATOR", denominator);
    revokes_at_every_free = __checked_setting("_RUNTIME_REVOCATION_EVERY_FREE_ENABLE") != NULL;
}

static int compare_histories(const void *one, const void *other) {
    return memcmp(one, other, offsetof(struct history, index));
}

static uint32_t revoked_tag(uint32_t allocated_at, uint32_t freed_at) {
    const struct history wanted = {allocated_at, freed_at, (uint32_t)histories.count};
    struct history *const *known = tfind(&wanted, &known_histories, compare_histories);
    if (!known) {
        struct history *added = or_give_up(malloc(sizeof *added));
        *added = wanted;
        or_give_up(tsearch(added, &known_histories, compare_histories));
        APPEND(histories, wanted);
    }
    return (known ? (*known)->index : wanted.index) * (TAG_CAUSE_MASK + 1) | TAG_REVOKED;
}

void __checked_print_block_history(uint32_t tag) {
    const struct history history = histories.items[tag / (TAG_CAUSE_MASK + 1)];
    __checked_print_site("allocated:", history.allocated_at, "");
    __checked_print_site("freed:", history.freed_at, "");
}

uint32_t __checked_tag_after_sweep(uint64_t base) {
    const uint64_t granule = base / GRANULE_BYTES;
    const bool is_stale =
        base < ADDRESS_SPACE_BYTES && shadow_bitmap[granule / 64] >> granule % 64 & 1;
    return is_stale ? origins[granule] : TAG_VALID;
}

// The library knows a block's extent. The capability that is freed may have been narrowed.
static uint64_t size_of(uint64_t block) {
    return __builtin_align_up(malloc_usable_size((void *)block), GRANULE_BYTES);
}

// Flips the block's bits in the shadow bitmap.
static void paint(uint64_t block, uint64_t size, uint32_t origin) {
    const uint64_t first = block / GRANULE_BYTES;
    for (uint64_t granule = first; granule < first + size / GRANULE_BYTES; granule++)
        shadow_bitmap[granule / 64] ^= UINT64_C(1) << granule % 64;
    wmemset((wchar_t *)&origins[first], (wchar_t)origin, size / GRANULE_BYTES);
}

// The library may unmap the block, and a tag would then send a sweep to read it.
static void give_back(uint64_t block) {
    __checked_clear_tags(block, malloc_usable_size((void *)block), TAG_NEVER_SET);
    free((void *)block);
}

static void release_revoked_blocks(void) {
    if (__checked_epoch % 2)
        return;
    for (size_t index = 0; index < being_revoked.blocks.count; index++) {
        const uint64_t block = being_revoked.blocks.items[index];
        paint(block, size_of(block), 0);
        give_back(block);
    }
    being_revoked.blocks.count = being_revoked.bytes = 0;
}

void purecap_revoker_begin(void) {
    if (!__checked_algorithm)
        return;
    __checked_finish_epoch();
    release_revoked_blocks();
    const struct batch emptied = being_revoked;
    being_revoked = waiting;
    waiting = emptied;
    __checked_begin_epoch();
    release_revoked_blocks();
}

bool __checked_revoke_all(void) {
    purecap_revoker_begin();
    __checked_finish_epoch();
    release_revoked_blocks();
    return __checked_algorithm != REVOKE_NEVER;
}

bool __checked_revokes(void) {
    return __checked_algorithm != REVOKE_NEVER;
}

void __checked_before_allocating(void) {
    __checked_tend_epoch();
    release_revoked_blocks();
    const uint64_t share = (live_bytes + waiting.bytes) * numerator / denominator;
    const uint64_t limit = share > LEAST_QUARANTINE_BYTES ? share : LEAST_QUARANTINE_BYTES;
    // The program waits for an epoch only when it has filled the quarantine twice over meanwhile.
    if (waiting.bytes >= limit << __checked_epoch % 2)
        purecap_revoker_begin();
}

static void raise_peak(uint64_t *peak, uint64_t bytes) {
    if (bytes > *peak)
        *peak = bytes;
}

void __checked_allocated(uint64_t block, uint64_t size) {
    __checked_clear_tags(block, size, TAG_UNWRITTEN);
    if (__checked_auditing)
        __checked_note_block(block, size);
    if (!__checked_algorithm)
        return;
    origins[block / GRANULE_BYTES] = __checked_lost_here(TAG_VALID);
    live_bytes += size_of(block);
    raise_peak(&__checked_heap_totals.peak_live_bytes, live_bytes);
    raise_peak(&__checked_heap_totals.peak_heap_bytes,
               live_bytes + waiting.bytes + being_revoked.bytes);
}

void __checked_free(CAPABILITY(memory)) {
    const uint64_t block = __checked_require_allocation(PARTS(memory));
    if (!__checked_algorithm) {
        if (__checked_has_compartments)
            give_back(block);
        else
            free((void *)block);
        return;
    }
    const uint32_t origin = block % GRANULE_BYTES ? 0 : origins[block / GRANULE_BYTES];
    if ((origin & TAG_CAUSE_MASK) != TAG_VALID)
        __checked_fault(origin ? FAULT_FREED_TWICE : FAULT_NOT_ALLOCATED, PARTS(memory), block, 0,
                        ACCESS_FREE);
    const uint64_t size = size_of(block);
    paint(block, size, revoked_tag(origin & ~TAG_CAUSE_MASK, __checked_lost_here(TAG_NEVER_SET)));
    APPEND(waiting.blocks, block);
    waiting.bytes += size;
    live_bytes -= size;
    __checked_heap_totals.quarantined_bytes += size;
    raise_peak(&__checked_heap_totals.peak_quarantine_bytes, waiting.bytes + being_revoked.bytes);
    if (revokes_at_every_free)
        __checked_revoke_all();
}
