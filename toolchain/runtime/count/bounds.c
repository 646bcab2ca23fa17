// Answers a counted program's questions about its capabilities. Its pointers are only addresses, so
// these are the answers that usually lead it down the path that it would take on a board.

#include "../../include/purecap/counted.h"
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

void *__cheri_counted_keep_permissions(const volatile void *pointer, unsigned long permissions) {
    return (void *)pointer;
}

void *__cheri_counted_clear_tag(const volatile void *pointer) {
    return (void *)pointer;
}

void *__cheri_counted_seal_entry(const volatile void *pointer) {
    return (void *)pointer;
}

unsigned long __cheri_counted_round_length(unsigned long length) {
    return morello_representable_length(length);
}

unsigned long __cheri_counted_alignment_mask(unsigned long length) {
    return -morello_alignment(length);
}
