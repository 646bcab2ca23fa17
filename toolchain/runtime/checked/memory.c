// Tags, and the exact rules for an access. Compiled code comes here when its inline test fails.

#include "compartments.h"
#include "revoker.h"

#include <string.h>
#include <sys/mman.h>
#include <wchar.h>

#define RARE_PATH __attribute__((preserve_most))
#define LARGE_BLOCK_BYTES (1 << 20)

const uint64_t __checked_permissions_for[] = {
    [ACCESS_LOAD] = MORELLO_LOAD,
    [ACCESS_STORE] = MORELLO_STORE,
    [ACCESS_LOAD_CAPABILITY] = MORELLO_LOAD,
    [ACCESS_STORE_UNTAGGED] = MORELLO_STORE,
    [ACCESS_STORE_CAPABILITY] = MORELLO_STORE | MORELLO_STORE_CAP,
    [ACCESS_STORE_LOCAL_CAPABILITY] = MORELLO_WRITING,
    [ACCESS_BRANCH] = MORELLO_EXECUTE,
    [ACCESS_FREE] = 0,
};

uint32_t __checked_watched_tag = UINT32_MAX;

// The order is Morello's.
__attribute__((always_inline)) static inline enum checked_fault
fault_in(CAPABILITY(base), uint64_t address, uint64_t size, enum checked_access access) {
    const uint64_t type = base_metadata & MORELLO_TYPE_MASK;
    if (base_tag != TAG_VALID)
        return FAULT_TAG;
    if (type && !(access == ACCESS_BRANCH && type == MORELLO_SENTRY))
        return FAULT_SEAL;
    if (__checked_permissions_for[access] & ~base_metadata)
        return FAULT_PERMISSION;
    if (!morello_contains(morello_decode(base_address, base_metadata), address, size))
        return FAULT_BOUNDS;
    if (access >= ACCESS_LOAD_CAPABILITY && access < ACCESS_BRANCH && address % GRANULE_BYTES)
        return FAULT_ALIGNMENT;
    if (__checked_permissions_for[access] & MORELLO_STORE_CAP && __checked_mapping_count &&
        !__checked_holds_tags(morello_without_flags(address)))
        return FAULT_TAG_STORE;
    return FAULT_NONE;
}

// What a capability becomes when it is loaded with these permissions, at `site`.
static void weaken(uint64_t slot, uint64_t permissions, uint32_t site) {
    uint64_t *metadata = (uint64_t *)slot + 1;
    if (*tag_of(slot) != TAG_VALID)
        return;
    if (!(permissions & MORELLO_LOAD_CAP))
        *tag_of(slot) = site | TAG_LOADED_WITHOUT_PERMISSION;
    else if (!(permissions & MORELLO_MUTABLE_LOAD) && !(*metadata & MORELLO_TYPE_MASK))
        *metadata &= ~(MORELLO_WRITING | MORELLO_MUTABLE_LOAD);
}

// Returns the address to use, which for a weakened capability is that of a copy.
RARE_PATH uint64_t __checked_access(CAPABILITY(base), uint64_t address, uint64_t size,
                                    uint32_t site_and_access) {
    static _Alignas(GRANULE_BYTES) uint64_t copy[2];
    const enum checked_access access = site_and_access & TAG_CAUSE_MASK;
    const enum checked_fault fault = fault_in(PARTS(base), address, size, access);
    if (fault)
        __checked_fault(fault, PARTS(base), address, size, access);
    address = morello_without_flags(address);
    if (access == ACCESS_LOAD_CAPABILITY && __checked_watches_loads)
        __checked_before_loading(address, size);
    if (__checked_auditing)
        __checked_note_use(PARTS(base), address, size, access);
    if (access != ACCESS_LOAD_CAPABILITY || !(MORELLO_READING & ~base_metadata))
        return address;
    memcpy(copy, (void *)address, sizeof copy);
    *tag_of((uint64_t)copy) = *tag_of(address);
    weaken((uint64_t)copy, base_metadata, site_and_access & ~TAG_CAUSE_MASK);
    return (uint64_t)copy;
}

// A valid capability is being stored at `slot`, in a program with revocation or compartments.
RARE_PATH uint32_t __checked_stored(uint64_t slot, uint64_t address, uint64_t metadata,
                                    uint32_t site) {
    if (__checked_algorithm)
        __checked_note_store(slot);
    if (__checked_has_compartments)
        __checked_note_kept(slot, address, metadata, site);
    if (__checked_auditing)
        __checked_note_loan_kept(slot, address, metadata);
    return 0;
}

// The tag of a valid capability after its address has changed.
RARE_PATH uint32_t __checked_move(uint64_t from, uint64_t metadata, uint64_t to, uint32_t lost) {
    return from == to || morello_can_move(from, to, metadata) ? TAG_VALID : lost;
}

uint64_t __checked_encode(uint64_t base, uint64_t length) {
    return morello_encode(base, length);
}

__attribute__((always_inline)) static inline uint64_t require(CAPABILITY(base), uint64_t size,
                                                              enum checked_access access) {
    const enum checked_fault fault =
        size ? fault_in(PARTS(base), base_address, size, access) : FAULT_NONE;
    if (fault)
        __checked_fault(fault, PARTS(base), base_address, size, access);
    if (__checked_auditing)
        __checked_note_use(PARTS(base), morello_without_flags(base_address), size, access);
    return morello_without_flags(base_address);
}

uint64_t __checked_require(CAPABILITY(base), uint64_t size, enum checked_access access) {
    return require(PARTS(base), size, access);
}

uint64_t __checked_require_string(CAPABILITY(string), uint64_t limit) {
    const uint64_t start = __checked_require(PARTS(string), limit > 0, ACCESS_LOAD);
    const morello_bounds bounds = morello_decode(string_address, string_metadata);
    const uint64_t room = bounds.base + bounds.length - start;
    if (limit > room && !memchr((const void *)start, 0, room))
        __checked_require(PARTS(string), room + 1, ACCESS_LOAD);
    if (__checked_auditing && limit)
        __checked_require(PARTS(string), strnlen((const char *)start, limit - 1) + 1, ACCESS_LOAD);
    return start;
}

uint64_t __checked_require_wcs(CAPABILITY(string), uint64_t limit) {
    const uint64_t start = __checked_require(PARTS(string), limit > 0, ACCESS_LOAD);
    const morello_bounds bounds = morello_decode(string_address, string_metadata);
    const uint64_t room = (bounds.base + bounds.length - start) / sizeof(wchar_t);
    if (limit > room && !wmemchr((const wchar_t *)start, 0, room))
        __checked_require(PARTS(string), (room + 1) * sizeof(wchar_t), ACCESS_LOAD);
    if (__checked_auditing && limit)
        __checked_require(PARTS(string),
                          (wcsnlen((const wchar_t *)start, limit - 1) + 1) * sizeof(wchar_t),
                          ACCESS_LOAD);
    return start;
}

uint64_t __checked_require_allocation(CAPABILITY(allocation)) {
    enum checked_fault fault = fault_in(PARTS(allocation), allocation_address, 0, ACCESS_FREE);
    if (!fault &&
        morello_decode(allocation_address, allocation_metadata).base != allocation_address)
        fault = FAULT_BOUNDS;
    if (fault)
        __checked_fault(fault, PARTS(allocation), allocation_address, 0, ACCESS_FREE);
    return allocation_address;
}

void __checked_clear_tags(uint64_t address, uint64_t size, enum checked_tag cause) {
    if (!size)
        return;
    const wchar_t lost = (wchar_t)__checked_lost_here(cause);
    uint32_t *first = tag_of(address);
    uint32_t *end = tag_of(address + size - 1) + 1;
    if (size > LARGE_BLOCK_BYTES) {
        // Dropping whole pages keeps a large, sparsely used block from costing memory in tags.
        uint32_t *pages = __builtin_align_up(first, PAGE_BYTES);
        uint32_t *rest = __builtin_align_down(end, PAGE_BYTES);
        wmemset((wchar_t *)first, lost, pages - first);
        madvise(pages, (rest - pages) * sizeof *pages, MADV_DONTNEED);
        first = rest;
    }
    wmemset((wchar_t *)first, lost, end - first);
}

void __checked_move_tags(uint64_t to, uint64_t from, uint64_t size) {
    memmove(tag_of(to), tag_of(from), size / GRANULE_BYTES * sizeof(uint32_t));
    if (__checked_watched_tag != TAG_VALID)
        return;
    for (uint64_t slot = to; slot < to + size; slot += GRANULE_BYTES)
        if (*tag_of(slot) == TAG_VALID)
            __checked_stored(slot, ((uint64_t *)slot)[0], ((uint64_t *)slot)[1],
                             __checked_lost_here(TAG_NEVER_SET));
}

void __checked_fill(CAPABILITY(to), uint64_t byte, uint64_t size) {
    const uint64_t start = require(PARTS(to), size, ACCESS_STORE);
    memset((void *)start, (int)byte, size);
    __checked_clear_tags(start, size, TAG_OVERWRITTEN);
}

// Tags survive in the granules that are copied whole, and only if both ends are aligned alike.
void __checked_copy(CAPABILITY(to), CAPABILITY(from), uint64_t size) {
    const uint64_t source = require(PARTS(from), size, ACCESS_LOAD);
    const uint64_t target = require(PARTS(to), size, ACCESS_STORE);
    const uint64_t head = -target % GRANULE_BYTES;
    if ((target - source) % GRANULE_BYTES || size < head + GRANULE_BYTES) {
        memmove((void *)target, (const void *)source, size);
        __checked_clear_tags(target, size, TAG_COPIED_BADLY);
        return;
    }
    const uint64_t first = target + head;
    const uint64_t end = (target + size) & -(uint64_t)GRANULE_BYTES;
    if (__checked_watches_loads)
        __checked_before_loading(source + head, end - first);
    memmove((void *)target, (const void *)source, size);
    __checked_move_tags(first, source + head, end - first);
    __checked_clear_tags(target, head, TAG_COPIED_BADLY);
    __checked_clear_tags(end, target + size - end, TAG_COPIED_BADLY);
    if (!(MORELLO_READING & ~from_metadata) && !(MORELLO_WRITING & ~to_metadata) &&
        __checked_holds_tags(first))
        return;
    for (uint64_t slot = first; slot < end; slot += GRANULE_BYTES) {
        weaken(slot, from_metadata, __checked_lost_here(TAG_NEVER_SET));
        const bool is_global = (((const uint64_t *)slot)[1] & MORELLO_GLOBAL) != 0;
        if (*tag_of(slot) == TAG_VALID)
            __checked_access(PARTS(to), slot, GRANULE_BYTES,
                             is_global ? ACCESS_STORE_CAPABILITY : ACCESS_STORE_LOCAL_CAPABILITY);
    }
}
