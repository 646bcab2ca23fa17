// Answers a counted program's questions about its capabilities. Its pointers are only addresses, so
// these are the answers that usually lead it down the path that it would take on a board.

#define __PURECAP_CC_LAYOUT__

#include "../../include/purecap/operations.h"
#include "checked/morello.h"

#define GRANULE_BYTES 16
#define REMEMBERED (1 << 20)
#define USER_SPACE_END (1UL << 47)

extern const char __executable_start[];

// The length last given to each address, until another address takes its place.
static struct remembered {
    const volatile void *address;
    unsigned long length;
} lengths[REMEMBERED];

static struct remembered *place_of(const volatile void *pointer) {
    return &lengths[(uint64_t)pointer / GRANULE_BYTES % REMEMBERED];
}

// The functions below are declared const, so a call of one for its effect alone would be dropped.
static void remember(const volatile void *pointer, unsigned long length) {
    *place_of(pointer) = (struct remembered){pointer, length};
}

void *__cheri_counted_set_bounds_exact(const volatile void *pointer, unsigned long length) {
    remember(pointer, length);
    return (void *)pointer;
}

// Narrowing to an object's first member must not shorten the pointers to the whole object.
void *__cheri_counted_set_bounds(const volatile void *pointer, unsigned long length) {
    const struct remembered *known = place_of(pointer);
    if (known->address != pointer || known->length < length)
        remember(pointer, length);
    return (void *)pointer;
}

unsigned long __cheri_counted_length(const volatile void *pointer) {
    const struct remembered *known = place_of(pointer);
    return known->address == pointer ? known->length : UINT64_MAX;
}

bool __cheri_counted_tag(const volatile void *pointer) {
    return (uint64_t)pointer >= (uint64_t)__executable_start && (uint64_t)pointer < USER_SPACE_END;
}

unsigned long __cheri_counted_base(const volatile void *pointer) {
    return (uint64_t)pointer;
}

unsigned long __cheri_counted_offset(const volatile void *pointer) {
    return 0;
}

unsigned long __cheri_counted_metadata(const volatile void *pointer) {
    return MORELLO_READ_WRITE;
}

bool __cheri_counted_equal(const volatile void *left, const volatile void *right) {
    return left == right;
}

bool __cheri_counted_is_subset(const volatile void *outer, const volatile void *inner) {
    return (uint64_t)inner - (uint64_t)outer <= __cheri_counted_length(outer);
}

unsigned long __cheri_counted_load_tags(const volatile void *line) {
    unsigned long tags = 0;
    for (unsigned long index = 0; index < 4; index++)
        tags |= (unsigned long)__cheri_counted_tag(((void *const volatile *)line)[2 * index])
                << index;
    return tags;
}

void *__cheri_counted_program_counter(void) {
    return __builtin_return_address(0);
}

void *__cheri_counted_build(const volatile void *authority, const volatile void *pointer) {
    return (void *)pointer;
}

#define CHANGES_NOTHING(name, ...) \
    void *__cheri_counted_##name(const volatile void *pointer, ##__VA_ARGS__) { \
        return (void *)pointer; \
    }
CHANGES_NOTHING(clear_tag)
CHANGES_NOTHING(seal_entry)
CHANGES_NOTHING(set_bounds_to_rest)
CHANGES_NOTHING(keep_permissions, unsigned long permissions)
CHANGES_NOTHING(set_metadata, unsigned long metadata)
CHANGES_NOTHING(seal, const volatile void *key)
CHANGES_NOTHING(seal_if_possible, const volatile void *key)
CHANGES_NOTHING(unseal, const volatile void *key)

unsigned long __cheri_counted_round_length(unsigned long length) {
    return morello_representable_length(length);
}

unsigned long __cheri_counted_alignment_mask(unsigned long length) {
    return -morello_alignment(length);
}
