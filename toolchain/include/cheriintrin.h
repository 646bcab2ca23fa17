/* Reading and narrowing capabilities, under the names that CHERI compilers use. */
#ifndef PURECAP_CHERIINTRIN_H
#define PURECAP_CHERIINTRIN_H

#ifndef __CHERI_PURE_CAPABILITY__
#error "<cheriintrin.h> needs capabilities: compile with --checked or --count"
#endif

#include <stddef.h>
#include <stdint.h>

typedef long cheri_otype_t;
#define CHERI_OTYPE_UNSEALED 0
#define CHERI_OTYPE_SENTRY 1

/* Morello's permission bits. */
typedef enum {
    CHERI_PERM_GLOBAL = 1 << 0,
    ARM_CAP_PERMISSION_EXECUTIVE = 1 << 1,
    ARM_CAP_PERMISSION_MUTABLE_LOAD = 1 << 6,
    CHERI_PERM_SYSTEM_REGS = 1 << 9,
    CHERI_PERM_UNSEAL = 1 << 10,
    CHERI_PERM_SEAL = 1 << 11,
    CHERI_PERM_STORE_LOCAL_CAP = 1 << 12,
    CHERI_PERM_STORE_CAP = 1 << 13,
    CHERI_PERM_LOAD_CAP = 1 << 14,
    CHERI_PERM_EXECUTE = 1 << 15,
    CHERI_PERM_STORE = 1 << 16,
    CHERI_PERM_LOAD = 1 << 17
} cheri_perms_t;

/* Each takes a pointer of any type, or an intptr_t. One that derives a capability returns the same
   type. A derivation that would widen the capability, or change a sealed one, clears the tag. */
#define __CHERI_ANY(x) ((const volatile char *)(x))
#define __CHERI_LIKE(x, result) ((__typeof__(1 ? (x) : (x)))(result))

#ifdef __PURECAP_CC_LAYOUT__
#include <purecap/counted.h>
#define __CHERI_DO(operation) __cheri_counted_##operation
#define __builtin_cheri_stack_get() __builtin_frame_address(0)
#else
#include <purecap/checked.h>
#define __CHERI_DO(operation) __cheri_checked_##operation
#define __builtin_cheri_stack_get() __purecap_capability_stack()
#endif

static __inline__ uintptr_t __cheri_at_address(const volatile char *capability, ptraddr_t address) {
    return (uintptr_t)capability + (address - (ptraddr_t)capability);
}
static __inline__ uintptr_t __cheri_at_offset(const volatile char *capability, size_t offset) {
    return __cheri_at_address(capability, __CHERI_DO(base)(capability) + offset);
}

#define cheri_address_get(x) ((ptraddr_t)__CHERI_ANY(x))
#define cheri_base_get(x) __CHERI_DO(base)(__CHERI_ANY(x))
#define cheri_length_get(x) __CHERI_DO(length)(__CHERI_ANY(x))
#define cheri_offset_get(x) __CHERI_DO(offset)(__CHERI_ANY(x))
#define cheri_high_get(x) __CHERI_DO(metadata)(__CHERI_ANY(x))
#define cheri_perms_get(x) ((cheri_perms_t)(cheri_high_get(x) >> 46))
#define cheri_type_get(x) ((cheri_otype_t)(cheri_high_get(x) >> 31 & 0x7fff))
#define cheri_tag_get(x) __CHERI_DO(tag)(__CHERI_ANY(x))
#define cheri_is_valid(x) cheri_tag_get(x)
#define cheri_is_invalid(x) (!cheri_tag_get(x))
#define cheri_is_sealed(x) (cheri_type_get(x) != CHERI_OTYPE_UNSEALED)
#define cheri_is_unsealed(x) (cheri_type_get(x) == CHERI_OTYPE_UNSEALED)
#define cheri_is_sentry(x) (cheri_type_get(x) == CHERI_OTYPE_SENTRY)
#define cheri_is_equal_exact(x, y) __CHERI_DO(equal)(__CHERI_ANY(x), __CHERI_ANY(y))
#define cheri_is_subset(x, y) __CHERI_DO(is_subset)(__CHERI_ANY(x), __CHERI_ANY(y))

#define cheri_address_set(x, y) __CHERI_LIKE(x, __cheri_at_address(__CHERI_ANY(x), (y)))
#define cheri_offset_set(x, y) __CHERI_LIKE(x, __cheri_at_offset(__CHERI_ANY(x), (y)))
#define cheri_bounds_set(x, y) __CHERI_LIKE(x, __CHERI_DO(set_bounds)(__CHERI_ANY(x), (y)))
#define cheri_bounds_set_exact(x, y) \
    __CHERI_LIKE(x, __CHERI_DO(set_bounds_exact)(__CHERI_ANY(x), (y)))
#define cheri_perms_and(x, y) \
    __CHERI_LIKE(x, __CHERI_DO(keep_permissions)(__CHERI_ANY(x), (size_t)(y)))
#define cheri_perms_clear(x, y) cheri_perms_and(x, ~(size_t)(y))
#define cheri_tag_clear(x) __CHERI_LIKE(x, __CHERI_DO(clear_tag)(__CHERI_ANY(x)))
#define cheri_sentry_create(x) __CHERI_LIKE(x, __CHERI_DO(seal_entry)(__CHERI_ANY(x)))

#define cheri_representable_length(x) __CHERI_DO(round_length)(x)
#define cheri_representable_alignment_mask(x) __CHERI_DO(alignment_mask)(x)

#endif
