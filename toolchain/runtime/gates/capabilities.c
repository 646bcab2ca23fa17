// The operations behind the __builtin_cheri_ family.

#include "adapters/boundary.h"

#define GRANULES_IN_LINE 4
#define LARGEST_TYPE 0x7fff

static morello_bounds bounds_of(const volatile void *capability) {
    return morello_decode(NARROW(capability), cheri_high_get(capability));
}

ptraddr_t __cheri_checked_base(const volatile void *capability) {
    return bounds_of(capability).base;
}

size_t __cheri_checked_offset(const volatile void *capability) {
    return NARROW(capability) - bounds_of(capability).base;
}

size_t __cheri_checked_length(const volatile void *capability) {
    return bounds_of(capability).length;
}

size_t __cheri_checked_round_length(size_t length) {
    return morello_representable_length(length);
}

size_t __cheri_checked_alignment_mask(size_t length) {
    return -morello_alignment(length);
}

size_t __cheri_checked_load_tags(const volatile void *line) {
    size_t tags = 0;
    for (size_t index = 0; index < GRANULES_IN_LINE; index++)
        tags |= (size_t)cheri_tag_get(((void *const volatile *)line)[index]) << index;
    return tags;
}

bool __cheri_checked_equal(const volatile void *left, const volatile void *right) {
    return left == right && cheri_tag_get(left) == cheri_tag_get(right) &&
           cheri_high_get(left) == cheri_high_get(right);
}

static bool covers(const volatile void *outer, const volatile void *inner) {
    return !(cheri_perms_get(inner) & ~cheri_perms_get(outer)) &&
           morello_contains(bounds_of(outer), bounds_of(inner).base, bounds_of(inner).length);
}

bool __cheri_checked_is_subset(const volatile void *outer, const volatile void *inner) {
    return cheri_tag_get(outer) == cheri_tag_get(inner) && covers(outer, inner);
}

void *__cheri_checked_program_counter(void) {
    // Its bounds are the whole address space, which a compartment must not be able to read.
    const uint64_t withheld = MORELLO_SENTRY | (__checked_isolates() ? MORELLO_READING : 0);
    return __purecap_capability_forge(NARROW(__builtin_return_address(0)), MORELLO_CODE & ~withheld,
                                      TAG_VALID);
}

// A source with no tag passes on the story of its own loss.
static void *changed(const volatile void *source, uint64_t metadata, bool keeps_tag,
                     enum checked_tag otherwise) {
    return __purecap_capability_forge(NARROW(source), metadata,
                                      keeps_tag || !cheri_tag_get(source)
                                          ? __purecap_capability_tag_or_loss(source)
                                          : __checked_lost_here(otherwise));
}

static void *derive(const volatile void *source, uint64_t metadata, bool is_allowed) {
    return changed(source, metadata, is_allowed && cheri_is_unsealed(source), TAG_DERIVED_BADLY);
}

static void *set_bounds(const volatile void *capability, size_t length, bool exact) {
    const uint64_t address = NARROW(capability);
    const uint64_t after =
        (cheri_high_get(capability) & ~MORELLO_BOUNDS_MASK) | morello_encode(address, length);
    const bool is_exact =
        length < MORELLO_SMALL_LIMIT || morello_decode(address, after).length == length;
    return derive(capability, after,
                  morello_contains(bounds_of(capability), address, length) && (is_exact || !exact));
}

void *__cheri_checked_set_bounds(const volatile void *capability, size_t length) {
    return set_bounds(capability, length, false);
}

void *__cheri_checked_set_bounds_exact(const volatile void *capability, size_t length) {
    return set_bounds(capability, length, true);
}

void *__cheri_checked_set_bounds_to_rest(const volatile void *capability) {
    return set_bounds(capability, room_in((const void *)capability), false);
}

void *__cheri_checked_keep_permissions(const volatile void *capability, size_t permissions) {
    return derive(capability,
                  cheri_high_get(capability) & ~(~permissions << MORELLO_PERMISSION_SHIFT), true);
}

void *__cheri_checked_set_metadata(const volatile void *capability, uint64_t metadata) {
    return changed(capability, metadata, false, TAG_CLEARED);
}

void *__cheri_checked_clear_tag(const volatile void *capability) {
    return __cheri_checked_set_metadata(capability, cheri_high_get(capability));
}

void *__cheri_checked_seal_entry(const volatile void *capability) {
    return derive(capability, cheri_high_get(capability) | MORELLO_SENTRY, true);
}

// Whether the key has this permission for the object type that is its address.
static bool authorises(const volatile void *key, uint64_t permission) {
    return cheri_tag_get(key) && cheri_is_unsealed(key) && cheri_high_get(key) & permission &&
           morello_contains(bounds_of(key), NARROW(key), 1) && NARROW(key) <= LARGEST_TYPE;
}

void *__cheri_checked_seal(const volatile void *capability, const volatile void *key) {
    const uint64_t type = (NARROW(key) & LARGEST_TYPE) << MORELLO_TYPE_SHIFT;
    return derive(capability, (cheri_high_get(capability) & ~MORELLO_TYPE_MASK) | type,
                  authorises(key, MORELLO_SEAL));
}

void *__cheri_checked_seal_if_possible(const volatile void *capability, const volatile void *key) {
    const bool is_possible =
        cheri_tag_get(capability) && cheri_is_unsealed(capability) && authorises(key, MORELLO_SEAL);
    return is_possible ? __cheri_checked_seal(capability, key) : (void *)capability;
}

void *__cheri_checked_unseal(const volatile void *capability, const volatile void *key) {
    const uint64_t dropped = MORELLO_TYPE_MASK | (MORELLO_GLOBAL & ~cheri_high_get(key));
    return changed(capability, cheri_high_get(capability) & ~dropped,
                   cheri_is_sealed(capability) && authorises(key, MORELLO_UNSEAL) &&
                       (narrow)cheri_type_get(capability) == NARROW(key),
                   TAG_DERIVED_BADLY);
}

void *__cheri_checked_build(const volatile void *authority, const volatile void *bits) {
    const bool is_allowed =
        cheri_tag_get(authority) && cheri_is_unsealed(authority) && covers(authority, bits);
    return __purecap_capability_forge(NARROW(bits), cheri_high_get(bits) & ~MORELLO_TYPE_MASK,
                                      is_allowed ? TAG_VALID
                                                 : __checked_lost_here(TAG_DERIVED_BADLY));
}
