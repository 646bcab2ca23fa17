/* What <cheriintrin.h> is made of under --checked. */
#ifndef PURECAP_CHECKED_H
#define PURECAP_CHECKED_H

#include <stddef.h>
#include <stdint.h>

_Bool __purecap_capability_tag(const volatile void *capability);
unsigned long __purecap_capability_metadata(const volatile void *capability);
void *__purecap_capability_stack(void);
ptraddr_t __cheri_base(ptraddr_t address, unsigned long metadata);
size_t __cheri_length(unsigned long metadata);
size_t __cheri_alignment(size_t length);
void *__cheri_set_bounds(const volatile void *capability, size_t length, _Bool exact);
void *__cheri_keep_permissions(const volatile void *capability, size_t permissions);
void *__cheri_clear_tag(const volatile void *capability);
void *__cheri_seal_entry(const volatile void *capability);
_Bool __cheri_is_subset(const volatile void *outer, const volatile void *inner);

#define __cheri_checked_tag __purecap_capability_tag
#define __cheri_checked_metadata __purecap_capability_metadata
#define __cheri_checked_length(x) __cheri_length(__purecap_capability_metadata(x))
#define __cheri_checked_set_bounds(x, length) __cheri_set_bounds(x, length, 0)
#define __cheri_checked_set_bounds_exact(x, length) __cheri_set_bounds(x, length, 1)
#define __cheri_checked_keep_permissions __cheri_keep_permissions
#define __cheri_checked_clear_tag __cheri_clear_tag
#define __cheri_checked_seal_entry __cheri_seal_entry
#define __cheri_checked_is_subset __cheri_is_subset
#define __cheri_checked_alignment_mask(length) (-__cheri_alignment(length))

static __inline__ ptraddr_t __cheri_checked_base(const volatile char *capability) {
    return __cheri_base((ptraddr_t)capability, __purecap_capability_metadata(capability));
}
static __inline__ size_t __cheri_checked_offset(const volatile char *capability) {
    return (ptraddr_t)capability - __cheri_checked_base(capability);
}
static __inline__ _Bool __cheri_checked_equal(const volatile char *left,
                                              const volatile char *right) {
    return left == right && __purecap_capability_tag(left) == __purecap_capability_tag(right) &&
           __purecap_capability_metadata(left) == __purecap_capability_metadata(right);
}
static __inline__ size_t __cheri_checked_round_length(size_t length) {
    return (length + __cheri_alignment(length) - 1) & -__cheri_alignment(length);
}

#endif
