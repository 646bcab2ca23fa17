/* The functions behind the __builtin_cheri_ family. The compiler declares them in every file.

   Under --count each stands for one instruction, which the optimiser may move, merge or drop as it
   would the instruction. */
#ifndef PURECAP_OPERATIONS_H
#define PURECAP_OPERATIONS_H

#ifdef __PURECAP_CC_LAYOUT__
#define __CHERI_DECLARE(result, name) __attribute__((const, nothrow)) result __cheri_counted_##name
__CHERI_DECLARE(_Bool, tag)(const volatile void *);
__CHERI_DECLARE(unsigned long, metadata)(const volatile void *);
#else
#define __CHERI_DECLARE(result, name) result __cheri_checked_##name
_Bool __purecap_capability_tag(const volatile void *);
unsigned long __purecap_capability_metadata(const volatile void *);
void *__purecap_capability_stack(void);
#endif

__CHERI_DECLARE(unsigned long, base)(const volatile void *);
__CHERI_DECLARE(unsigned long, offset)(const volatile void *);
__CHERI_DECLARE(unsigned long, length)(const volatile void *);
__CHERI_DECLARE(unsigned long, load_tags)(const volatile void *);
__CHERI_DECLARE(_Bool, equal)(const volatile void *, const volatile void *);
__CHERI_DECLARE(_Bool, is_subset)(const volatile void *, const volatile void *);
__CHERI_DECLARE(unsigned long, round_length)(unsigned long);
__CHERI_DECLARE(unsigned long, alignment_mask)(unsigned long);
__CHERI_DECLARE(void *, program_counter)(void);
__CHERI_DECLARE(void *, set_bounds)(const volatile void *, unsigned long);
__CHERI_DECLARE(void *, set_bounds_exact)(const volatile void *, unsigned long);
__CHERI_DECLARE(void *, set_bounds_to_rest)(const volatile void *);
__CHERI_DECLARE(void *, set_metadata)(const volatile void *, unsigned long);
__CHERI_DECLARE(void *, keep_permissions)(const volatile void *, unsigned long);
__CHERI_DECLARE(void *, clear_tag)(const volatile void *);
__CHERI_DECLARE(void *, seal_entry)(const volatile void *);
__CHERI_DECLARE(void *, seal)(const volatile void *, const volatile void *);
__CHERI_DECLARE(void *, seal_if_possible)(const volatile void *, const volatile void *);
__CHERI_DECLARE(void *, unseal)(const volatile void *, const volatile void *);
__CHERI_DECLARE(void *, build)(const volatile void *, const volatile void *);
#undef __CHERI_DECLARE

#endif
