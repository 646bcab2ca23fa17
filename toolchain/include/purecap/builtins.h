/* What a CHERI compiler knows without a header. Its macros are predefined in every file. */
#ifndef PURECAP_BUILTINS_H
#define PURECAP_BUILTINS_H

#define __CHERI_ADDRESS_BITS__ 64
#define __CHERI_CAPABILITY_WIDTH__ 128
#define __SIZEOF_CHERI_CAPABILITY__ 16
#define __SIZEOF_UINTCAP__ 16
#define __INTCAP_MAX__ __LONG_MAX__
#define __UINTCAP_MAX__ __SIZE_MAX__

/* Morello's permission bits. */
#define __CHERI_CAP_PERMISSION_GLOBAL__ 0x1
#define __ARM_CAP_PERMISSION_EXECUTIVE__ 0x2
#define __ARM_CAP_PERMISSION_MUTABLE_LOAD__ 0x40
#define __ARM_CAP_PERMISSION_COMPARTMENT_ID__ 0x80
#define __ARM_CAP_PERMISSION_BRANCH_SEALED_PAIR__ 0x100
#define __CHERI_CAP_PERMISSION_ACCESS_SYSTEM_REGISTERS__ 0x200
#define __CHERI_CAP_PERMISSION_PERMIT_UNSEAL__ 0x400
#define __CHERI_CAP_PERMISSION_PERMIT_SEAL__ 0x800
#define __CHERI_CAP_PERMISSION_PERMIT_STORE_LOCAL__ 0x1000
#define __CHERI_CAP_PERMISSION_PERMIT_STORE_CAPABILITY__ 0x2000
#define __CHERI_CAP_PERMISSION_PERMIT_LOAD_CAPABILITY__ 0x4000
#define __CHERI_CAP_PERMISSION_PERMIT_EXECUTE__ 0x8000
#define __CHERI_CAP_PERMISSION_PERMIT_STORE__ 0x10000
#define __CHERI_CAP_PERMISSION_PERMIT_LOAD__ 0x20000

/* Every pointer is a capability, so the words of hybrid code change nothing. */
#define __capability
#define __cheri_tocap
#define __cheri_fromcap
#define __cheri_addr

#ifdef __PURECAP_CC_LAYOUT__
#define __CHERI_DO(operation) __cheri_counted_##operation
#define __builtin_cheri_stack_get() __builtin_frame_address(0)
#else
#define __CHERI_DO(operation) __cheri_checked_##operation
#define __cheri_checked_tag __purecap_capability_tag
#define __cheri_checked_metadata __purecap_capability_metadata
#define __builtin_cheri_stack_get() __purecap_capability_stack()
#endif

/* Each takes a pointer of any type, or an intptr_t. One that derives a capability returns the same
   type. A derivation that would widen the capability, or change a sealed one, clears the tag. */
#define __CHERI_ANY(x) ((const volatile char *)(x))
#define __CHERI_LIKE(x, result) ((__typeof__(1 ? (x) : (x)))(result))
#define __CHERI_DERIVE(operation, x, y) __CHERI_LIKE(x, __CHERI_DO(operation)(__CHERI_ANY(x), y))
/* `address` may use __cheri_was, so that x is evaluated once. */
#define __CHERI_MOVE(x, address) \
    __CHERI_LIKE(x, __extension__({ \
                     const __UINTPTR_TYPE__ __cheri_was = (__UINTPTR_TYPE__)__CHERI_ANY(x); \
                     __cheri_was + ((unsigned long)(address) - (unsigned long)__cheri_was); \
                 }))
#define __CHERI_FLAGS 0xff00000000000000UL

#define __builtin_cheri_address_get(x) ((unsigned long)__CHERI_ANY(x))
#define __builtin_cheri_base_get(x) __CHERI_DO(base)(__CHERI_ANY(x))
#define __builtin_cheri_length_get(x) __CHERI_DO(length)(__CHERI_ANY(x))
#define __builtin_cheri_offset_get(x) __CHERI_DO(offset)(__CHERI_ANY(x))
#define __builtin_cheri_flags_get(x) (__builtin_cheri_address_get(x) & __CHERI_FLAGS)
#define __builtin_cheri_high_get(x) __CHERI_DO(metadata)(__CHERI_ANY(x))
#define __builtin_cheri_copy_from_high(x) __builtin_cheri_high_get(x)
#define __builtin_cheri_perms_get(x) (__builtin_cheri_high_get(x) >> 46)
#define __builtin_cheri_type_get(x) ((long)(__builtin_cheri_high_get(x) >> 31 & 0x7fff))
#define __builtin_cheri_sealed_get(x) (__builtin_cheri_type_get(x) != 0)
#define __builtin_cheri_tag_get(x) __CHERI_DO(tag)(__CHERI_ANY(x))
#define __builtin_cheri_tag_get_temporal(x) __builtin_cheri_tag_get(x)
#define __builtin_cheri_cap_load_tags(x) __CHERI_DO(load_tags)(__CHERI_ANY(x))
#define __builtin_cheri_equal_exact(x, y) __CHERI_DO(equal)(__CHERI_ANY(x), __CHERI_ANY(y))
#define __builtin_cheri_subset_test(x, y) __CHERI_DO(is_subset)(__CHERI_ANY(x), __CHERI_ANY(y))
#define __builtin_cheri_round_representable_length(x) __CHERI_DO(round_length)(x)
#define __builtin_cheri_representable_alignment_mask(x) __CHERI_DO(alignment_mask)(x)
#define __builtin_cheri_program_counter_get() __CHERI_DO(program_counter)()
#define __builtin_cheri_global_data_get() ((void *)0)

#define __builtin_cheri_address_set(x, y) __CHERI_MOVE(x, y)
#define __builtin_cheri_offset_set(x, y) \
    __CHERI_MOVE(x, __builtin_cheri_base_get(__cheri_was) + (unsigned long)(y))
#define __builtin_cheri_offset_increment(x, y) __CHERI_LIKE(x, __CHERI_ANY(x) + (long)(y))
#define __builtin_cheri_flags_set(x, y) \
    __CHERI_MOVE(x, ((unsigned long)__cheri_was & ~__CHERI_FLAGS) | ((y) & __CHERI_FLAGS))
#define __builtin_cheri_cap_from_pointer(x, y) \
    __extension__({ \
        const unsigned long __cheri_wanted = (unsigned long)(y); \
        __cheri_wanted ? (void *)__builtin_cheri_address_set(x, __cheri_wanted) : (void *)0; \
    })
#define __builtin_cheri_cap_type_copy(x, y) __CHERI_MOVE(x, __builtin_cheri_type_get(y))
#define __builtin_cheri_high_set(x, y) __CHERI_DERIVE(set_metadata, x, (y))
#define __builtin_cheri_copy_to_high(x, y) __builtin_cheri_high_set(x, y)
#define __builtin_cheri_bounds_set(x, y) __CHERI_DERIVE(set_bounds, x, (y))
#define __builtin_cheri_bounds_set_exact(x, y) __CHERI_DERIVE(set_bounds_exact, x, (y))
#define __builtin_cheri_perms_and(x, y) __CHERI_DERIVE(keep_permissions, x, (unsigned long)(y))
#define __builtin_cheri_seal(x, y) __CHERI_DERIVE(seal, x, __CHERI_ANY(y))
#define __builtin_cheri_conditional_seal(x, y) __CHERI_DERIVE(seal_if_possible, x, __CHERI_ANY(y))
#define __builtin_cheri_unseal(x, y) __CHERI_DERIVE(unseal, x, __CHERI_ANY(y))
#define __builtin_cheri_cap_build(x, y) __CHERI_DO(build)(__CHERI_ANY(x), __CHERI_ANY(y))
#define __builtin_cheri_tag_clear(x) __CHERI_LIKE(x, __CHERI_DO(clear_tag)(__CHERI_ANY(x)))
#define __builtin_cheri_seal_entry(x) __CHERI_LIKE(x, __CHERI_DO(seal_entry)(__CHERI_ANY(x)))

/* The pass that sets sub-object bounds knows this string. */
#define __builtin_no_change_bounds(x) __builtin_choose_expr(1, (x), "no_change_bounds")

#endif
