// The operations of <cheriintrin.h>.

#include "adapters/boundary.h"

ptraddr_t __cheri_base(ptraddr_t address, unsigned long metadata) {
    return morello_decode(address, metadata).base;
}

size_t __cheri_length(unsigned long metadata) {
    return morello_decode(0, metadata).length;
}

size_t __cheri_alignment(size_t length) {
    return morello_alignment(length);
}

static void *derive(const volatile void *source, uint64_t metadata, bool is_allowed) {
    return __purecap_capability_forge(
        NARROW(source), metadata, is_allowed && cheri_tag_get(source) && cheri_is_unsealed(source));
}

void *__cheri_set_bounds(const volatile void *capability, size_t length, bool exact) {
    const uint64_t address = NARROW(capability);
    const uint64_t before = cheri_high_get(capability);
    const uint64_t after = (before & ~MORELLO_BOUNDS_MASK) | morello_encode(address, length);
    const bool is_exact =
        length < MORELLO_SMALL_LIMIT || morello_decode(address, after).length == length;
    return derive(capability, after,
                  morello_contains(morello_decode(address, before), address, length) &&
                      (is_exact || !exact));
}

void *__cheri_keep_permissions(const volatile void *capability, size_t permissions) {
    return derive(capability,
                  cheri_high_get(capability) & ~(~permissions << MORELLO_PERMISSION_SHIFT), true);
}

void *__cheri_clear_tag(const volatile void *capability) {
    return derive(capability, cheri_high_get(capability), false);
}

void *__cheri_seal_entry(const volatile void *capability) {
    return derive(capability, cheri_high_get(capability) | MORELLO_SENTRY, true);
}

bool __cheri_is_subset(const volatile void *outer, const volatile void *inner) {
    return cheri_tag_get(outer) == cheri_tag_get(inner) &&
           !(cheri_perms_get(inner) & ~cheri_perms_get(outer)) &&
           morello_contains(morello_decode(NARROW(outer), cheri_high_get(outer)),
                            cheri_base_get(inner), cheri_length_get(inner));
}
