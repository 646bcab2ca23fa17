/* A CHERI compiler's second header: more names, and flags in a pointer's low bits. */
#ifndef PURECAP_CHERI_H
#define PURECAP_CHERI_H

#include <cheriintrin.h>

typedef unsigned short cheri_flags_t;
typedef unsigned cheri_type_t;

#define cheri_sealed_get(x) __builtin_cheri_sealed_get(x)
#define cheri_offset_increment(x, y) __builtin_cheri_offset_increment(x, y)
#define cheri_cap_from_pointer(x, y) __builtin_cheri_cap_from_pointer(x, y)
#define cheri_global_data_get() cheri_ddc_get()
#define cheri_program_counter_get() cheri_pcc_get()

#define cheri_low_bits_get(word, mask) ((ptraddr_t)(word) & (ptraddr_t)(mask))
#define cheri_low_bits_or(word, bits) ((uintptr_t)(word) | (ptraddr_t)(bits))
#define cheri_low_bits_clear(word, mask) ((uintptr_t)(word) & ~(ptraddr_t)(mask))
#define cheri_low_bits_set(word, mask, bits) \
    cheri_low_bits_or(cheri_low_bits_clear(word, mask), bits)
#define cheri_get_low_ptr_bits cheri_low_bits_get
#define cheri_set_low_ptr_bits cheri_low_bits_or
#define cheri_clear_low_ptr_bits cheri_low_bits_clear

#endif
