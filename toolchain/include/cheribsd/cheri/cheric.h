/* CheriBSD's older names for the operations of <cheriintrin.h>. */
#ifndef PURECAP_CHERI_CHERIC_H
#define PURECAP_CHERI_CHERIC_H

#include <cheri/cheri.h>

#define cheri_getaddress cheri_address_get
#define cheri_getbase cheri_base_get
#define cheri_getlen cheri_length_get
#define cheri_getoffset cheri_offset_get
#define cheri_getperm cheri_perms_get
#define cheri_getsealed cheri_is_sealed
#define cheri_gettag cheri_tag_get
#define cheri_gettype cheri_type_get
#define cheri_getpcc cheri_pcc_get
#define cheri_getdefault cheri_ddc_get
#define cheri_setaddress cheri_address_set
#define cheri_setoffset cheri_offset_set
#define cheri_setbounds cheri_bounds_set
#define cheri_setboundsexact cheri_bounds_set_exact
#define cheri_andperm cheri_perms_and
#define cheri_clearperm cheri_perms_clear
#define cheri_cleartag cheri_tag_clear
#define cheri_sealentry cheri_sentry_create
#define cheri_ptr cheri_bounds_set
#define cheri_getstack __builtin_cheri_stack_get
#define cheri_incoffset __builtin_cheri_offset_increment
#define cheri_gettop(x) (cheri_base_get(x) + cheri_length_get(x))
#define CHERI_REPRESENTABLE_LENGTH cheri_representable_length
#define CHERI_REPRESENTABLE_ALIGNMENT_MASK cheri_representable_alignment_mask
#define CHERI_REPRESENTABLE_ALIGNMENT(length) (-cheri_representable_alignment_mask(length))

#endif
