// Tags, and the exact rules for an access. Compiled code comes here when its inline test fails.

#include "runtime.h"

#include <string.h>
#include <sys/mman.h>

#define RARE_PATH __attribute__((preserve_most))
#define ADDRESS_SPACE_BYTES (UINT64_C(1) << 47)
#define PAGE_BYTES 4096

static const uint64_t permissions_for[] = {
    [ACCESS_LOAD] = MORELLO_LOAD,
    [ACCESS_STORE] = MORELLO_STORE,
    [ACCESS_LOAD_CAPABILITY] = MORELLO_LOAD,
    [ACCESS_STORE_UNTAGGED] = MORELLO_STORE,
    [ACCESS_STORE_CAPABILITY] = MORELLO_STORE | MORELLO_STORE_CAP,
    [ACCESS_STORE_LOCAL_CAPABILITY] = MORELLO_WRITING,
    [ACCESS_BRANCH] = MORELLO_EXECUTE,
    [ACCESS_FREE] = 0,
};

static uint8_t *tag_of(uint64_t address) {
    return (uint8_t *)(TAGS_START + (address >> GRANULE_SHIFT));
}

// Null if there is none. The order is Morello's.
__attribute__((always_inline)) static inline const char *
fault_in(CAPABILITY(base), uint64_t address, uint64_t size, enum checked_access access) {
    const uint64_t type = base_metadata & MORELLO_TYPE_MASK;
    if (!base_tag)
        return "tag";
    if (type && !(access == ACCESS_BRANCH && type == MORELLO_SENTRY))
        return "seal";
    if (permissions_for[access] & ~base_metadata)
        return "permission";
    if (!morello_contains(morello_decode(base_address, base_metadata), address, size))
        return "bounds";
    if (access >= ACCESS_LOAD_CAPABILITY && access < ACCESS_BRANCH && address % GRANULE_BYTES)
        return "alignment";
    return NULL;
}

// What a capability becomes when it is loaded with these permissions.
static void weaken(uint64_t slot, uint64_t permissions) {
    uint64_t *metadata = (uint64_t *)slot + 1;
    if (!(permissions & MORELLO_LOAD_CAP))
        *tag_of(slot) = 0;
    else if (!(permissions & MORELLO_MUTABLE_LOAD) && *tag_of(slot) &&
             !(*metadata & MORELLO_TYPE_MASK))
        *metadata &= ~(MORELLO_WRITING | MORELLO_MUTABLE_LOAD);
}

// Returns the address to use, which for a weakened capability is that of a copy.
RARE_PATH uint64_t __checked_access(CAPABILITY(base), uint64_t address, uint64_t size,
                                    enum checked_access access) {
    static _Alignas(GRANULE_BYTES) uint64_t copy[2];
    const char *fault = fault_in(PARTS(base), address, size, access);
    if (fault)
        __checked_fault(fault, PARTS(base), address, size, access);
    address = morello_without_flags(address);
    if (access != ACCESS_LOAD_CAPABILITY || !(MORELLO_READING & ~base_metadata))
        return address;
    memcpy(copy, (void *)address, sizeof copy);
    *tag_of((uint64_t)copy) = *tag_of(address);
    weaken((uint64_t)copy, base_metadata);
    return (uint64_t)copy;
}

RARE_PATH bool __checked_can_move(uint64_t from, uint64_t metadata, uint64_t to) {
    return from == to || morello_can_move(from, to, metadata);
}

uint64_t __checked_encode(uint64_t base, uint64_t length) {
    return morello_encode(base, length);
}

uint64_t __checked_require(CAPABILITY(base), uint64_t size, enum checked_access access) {
    const char *fault = size ? fault_in(PARTS(base), base_address, size, access) : NULL;
    if (fault)
        __checked_fault(fault, PARTS(base), base_address, size, access);
    return morello_without_flags(base_address);
}

uint64_t __checked_require_string(CAPABILITY(string), uint64_t limit) {
    const uint64_t start = __checked_require(PARTS(string), limit > 0, ACCESS_LOAD);
    const morello_bounds bounds = morello_decode(string_address, string_metadata);
    const uint64_t room = bounds.base + bounds.length - start;
    if (limit > room && !memchr((const void *)start, 0, room))
        __checked_require(PARTS(string), room + 1, ACCESS_LOAD);
    return start;
}

uint64_t __checked_require_allocation(CAPABILITY(allocation)) {
    const char *fault = fault_in(PARTS(allocation), allocation_address, 0, ACCESS_FREE);
    if (!fault &&
        morello_decode(allocation_address, allocation_metadata).base != allocation_address)
        fault = "bounds";
    if (fault)
        __checked_fault(fault, PARTS(allocation), allocation_address, 0, ACCESS_FREE);
    return allocation_address;
}

void __checked_clear_tags(uint64_t address, uint64_t size) {
    if (!size)
        return;
    uint8_t *first = tag_of(address);
    uint8_t *end = tag_of(address + size - 1) + 1;
    if (end - first > 16L * PAGE_BYTES) {
        // Dropping whole pages keeps a large, sparsely used block from costing memory in tags.
        uint8_t *pages = __builtin_align_up(first, PAGE_BYTES);
        uint8_t *rest = __builtin_align_down(end, PAGE_BYTES);
        memset(first, 0, pages - first);
        madvise(pages, rest - pages, MADV_DONTNEED);
        first = rest;
    }
    memset(first, 0, end - first);
}

void __checked_fill(CAPABILITY(to), uint64_t byte, uint64_t size) {
    const uint64_t start = __checked_require(PARTS(to), size, ACCESS_STORE);
    memset((void *)start, (int)byte, size);
    __checked_clear_tags(start, size);
}

// Tags survive in the granules that are copied whole, and only if both ends are aligned alike.
void __checked_copy(CAPABILITY(to), CAPABILITY(from), uint64_t size) {
    const uint64_t source = __checked_require(PARTS(from), size, ACCESS_LOAD);
    const uint64_t target = __checked_require(PARTS(to), size, ACCESS_STORE);
    const uint64_t head = -target % GRANULE_BYTES;
    memmove((void *)target, (const void *)source, size);
    if ((target - source) % GRANULE_BYTES || size < head + GRANULE_BYTES) {
        __checked_clear_tags(target, size);
        return;
    }
    const uint64_t first = target + head;
    const uint64_t end = (target + size) & -(uint64_t)GRANULE_BYTES;
    memmove(tag_of(first), tag_of(source + head), (end - first) / GRANULE_BYTES);
    __checked_clear_tags(target, head);
    __checked_clear_tags(end, target + size - end);
    if (!(MORELLO_READING & ~from_metadata) && !(MORELLO_WRITING & ~to_metadata))
        return;
    for (uint64_t slot = first; slot < end; slot += GRANULE_BYTES) {
        weaken(slot, from_metadata);
        const bool is_global = (((const uint64_t *)slot)[1] & MORELLO_GLOBAL) != 0;
        if (*tag_of(slot))
            __checked_access(PARTS(to), slot, GRANULE_BYTES,
                             is_global ? ACCESS_STORE_CAPABILITY : ACCESS_STORE_LOCAL_CAPABILITY);
    }
}

// The linker marks the ends of these sections.
extern const struct checked_object __start_purecap_objects[] __attribute__((weak));
extern const struct checked_object __stop_purecap_objects[] __attribute__((weak));
extern const struct checked_relocation __start_purecap_relocations[] __attribute__((weak));
extern const struct checked_relocation __stop_purecap_relocations[] __attribute__((weak));

static void start(void) {
    void *tags = tag_of(0);
    const uint64_t size = ADDRESS_SPACE_BYTES >> GRANULE_SHIFT;
    if (mmap(tags, size, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0) != tags)
        __checked_give_up(
            "cannot reserve 8 TiB of address space for tags (ulimit -v, or valgrind)");
    madvise(tags, size, MADV_DONTDUMP);
    madvise(tags, size, MADV_NOHUGEPAGE);

    for (const struct checked_object *object = __start_purecap_objects;
         object != __stop_purecap_objects; object++)
        *object->metadata = object->permissions | morello_encode(object->address, object->size);
    for (const struct checked_relocation *entry = __start_purecap_relocations;
         entry != __stop_purecap_relocations; entry++) {
        if (!entry->target) // A weak function that does not exist.
            entry->slot[0] = 0;
        else
            entry->slot[1] = entry->metadata ? *entry->metadata : MORELLO_CODE;
        // A capability in a packed structure cannot have a tag.
        *tag_of((uint64_t)entry->slot) =
            entry->target && (uint64_t)entry->slot % GRANULE_BYTES == 0 &&
            (!entry->metadata || morello_can_move(entry->target, entry->slot[0], entry->slot[1]));
    }
    __checked_start_first_thread();
}
__attribute__((used, section(".preinit_array"))) static void (*const at_start)(void) = start;
