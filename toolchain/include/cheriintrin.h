/* Reading and narrowing capabilities, under the names that CHERI compilers use. */
#ifndef PURECAP_CHERIINTRIN_H
#define PURECAP_CHERIINTRIN_H

#ifndef __CHERI_PURE_CAPABILITY__
#error "<cheriintrin.h> needs capabilities: compile with --checked or --count"
#endif

#include <stddef.h>
#include <stdint.h>

typedef long cheri_otype_t;
#define CHERI_OTYPE_UNSEALED ((cheri_otype_t)0)
#define CHERI_OTYPE_SENTRY ((cheri_otype_t)1)

typedef enum __attribute__((flag_enum)) {
    CHERI_PERM_GLOBAL = __CHERI_CAP_PERMISSION_GLOBAL__,
    ARM_CAP_PERMISSION_EXECUTIVE = __ARM_CAP_PERMISSION_EXECUTIVE__,
    ARM_CAP_PERMISSION_MUTABLE_LOAD = __ARM_CAP_PERMISSION_MUTABLE_LOAD__,
    ARM_CAP_PERMISSION_COMPARTMENT_ID = __ARM_CAP_PERMISSION_COMPARTMENT_ID__,
    ARM_CAP_PERMISSION_BRANCH_SEALED_PAIR = __ARM_CAP_PERMISSION_BRANCH_SEALED_PAIR__,
    CHERI_PERM_SYSTEM_REGS = __CHERI_CAP_PERMISSION_ACCESS_SYSTEM_REGISTERS__,
    CHERI_PERM_UNSEAL = __CHERI_CAP_PERMISSION_PERMIT_UNSEAL__,
    CHERI_PERM_SEAL = __CHERI_CAP_PERMISSION_PERMIT_SEAL__,
    CHERI_PERM_STORE_LOCAL_CAP = __CHERI_CAP_PERMISSION_PERMIT_STORE_LOCAL__,
    CHERI_PERM_STORE_CAP = __CHERI_CAP_PERMISSION_PERMIT_STORE_CAPABILITY__,
    CHERI_PERM_LOAD_CAP = __CHERI_CAP_PERMISSION_PERMIT_LOAD_CAPABILITY__,
    CHERI_PERM_EXECUTE = __CHERI_CAP_PERMISSION_PERMIT_EXECUTE__,
    CHERI_PERM_STORE = __CHERI_CAP_PERMISSION_PERMIT_STORE__,
    CHERI_PERM_LOAD = __CHERI_CAP_PERMISSION_PERMIT_LOAD__
} cheri_perms_t;

/* Questions */
#define cheri_address_get(x) __builtin_cheri_address_get(x)
#define cheri_base_get(x) __builtin_cheri_base_get(x)
#define cheri_length_get(x) __builtin_cheri_length_get(x)
#define cheri_offset_get(x) __builtin_cheri_offset_get(x)
#define cheri_flags_get(x) __builtin_cheri_flags_get(x)
#define cheri_high_get(x) __builtin_cheri_high_get(x)
#define cheri_type_get(x) __builtin_cheri_type_get(x)
#define cheri_tag_get(x) __builtin_cheri_tag_get(x)
#define cheri_perms_get(x) ((cheri_perms_t)__builtin_cheri_perms_get(x))
#define cheri_tags_load(x) __builtin_cheri_cap_load_tags(x)
#define cheri_is_valid(x) cheri_tag_get(x)
#define cheri_is_invalid(x) (!cheri_tag_get(x))
#define cheri_is_sealed(x) __builtin_cheri_sealed_get(x)
#define cheri_is_unsealed(x) (!cheri_is_sealed(x))
#define cheri_is_sentry(x) (cheri_type_get(x) == CHERI_OTYPE_SENTRY)
#define cheri_is_equal_exact(x, y) __builtin_cheri_equal_exact(x, y)
#define cheri_is_subset(x, y) __builtin_cheri_subset_test(x, y)
#define cheri_is_aligned(x, y) __builtin_is_aligned(x, y)
#define cheri_representable_length(x) __builtin_cheri_round_representable_length(x)
#define cheri_representable_alignment_mask(x) __builtin_cheri_representable_alignment_mask(x)
#define cheri_ddc_get() __builtin_cheri_global_data_get()
#define cheri_pcc_get() __builtin_cheri_program_counter_get()

/* Derivations */
#define cheri_address_set(x, y) __builtin_cheri_address_set(x, y)
#define cheri_offset_set(x, y) __builtin_cheri_offset_set(x, y)
#define cheri_flags_set(x, y) __builtin_cheri_flags_set(x, y)
#define cheri_high_set(x, y) __builtin_cheri_high_set(x, y)
#define cheri_bounds_set(x, y) __builtin_cheri_bounds_set(x, y)
#define cheri_bounds_set_exact(x, y) __builtin_cheri_bounds_set_exact(x, y)
#define cheri_perms_and(x, y) __builtin_cheri_perms_and(x, y)
#define cheri_seal(x, y) __builtin_cheri_seal(x, y)
#define cheri_unseal(x, y) __builtin_cheri_unseal(x, y)
#define cheri_cap_build(x, y) __builtin_cheri_cap_build(x, y)
#define cheri_perms_clear(x, y) cheri_perms_and(x, ~(size_t)(y))
#define cheri_tag_clear(x) __builtin_cheri_tag_clear(x)
#define cheri_sentry_create(x) __builtin_cheri_seal_entry(x)
#define cheri_seal_conditionally(x, y) __builtin_cheri_conditional_seal(x, y)
#define cheri_type_copy(x, y) __builtin_cheri_cap_type_copy(x, y)
#define cheri_align_up(x, y) __builtin_align_up(x, y)
#define cheri_align_down(x, y) __builtin_align_down(x, y)

#endif
