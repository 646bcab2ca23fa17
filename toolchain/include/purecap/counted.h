/* What <cheriintrin.h> is made of under --count. Each function stands for one instruction, which
   the optimiser may move, merge or drop as it would the instruction. */
#ifndef PURECAP_COUNTED_H
#define PURECAP_COUNTED_H

#define __COUNTED __attribute__((const, nothrow))
__COUNTED _Bool __cheri_counted_tag(const volatile void *pointer);
__COUNTED unsigned long __cheri_counted_base(const volatile void *pointer);
__COUNTED unsigned long __cheri_counted_offset(const volatile void *pointer);
__COUNTED unsigned long __cheri_counted_length(const volatile void *pointer);
__COUNTED unsigned long __cheri_counted_metadata(const volatile void *pointer);
__COUNTED _Bool __cheri_counted_equal(const volatile void *left, const volatile void *right);
__COUNTED _Bool __cheri_counted_is_subset(const volatile void *outer, const volatile void *inner);
__COUNTED void *__cheri_counted_set_bounds(const volatile void *pointer, unsigned long length);
__COUNTED void *__cheri_counted_set_bounds_exact(const volatile void *pointer,
                                                 unsigned long length);
__COUNTED void *__cheri_counted_keep_permissions(const volatile void *pointer,
                                                 unsigned long permissions);
__COUNTED void *__cheri_counted_clear_tag(const volatile void *pointer);
__COUNTED void *__cheri_counted_seal_entry(const volatile void *pointer);
__COUNTED unsigned long __cheri_counted_round_length(unsigned long length);
__COUNTED unsigned long __cheri_counted_alignment_mask(unsigned long length);
#undef __COUNTED

#endif
