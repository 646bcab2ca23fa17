// One configuration for every mode. Where x86-64 and Morello would differ, it follows Morello.
#ifndef MICROPY_INCLUDED_CHERI_MPCONFIGVARIANT_H
#define MICROPY_INCLUDED_CHERI_MPCONFIGVARIANT_H

#define MICROPY_CONFIG_ROM_LEVEL (MICROPY_CONFIG_ROM_LEVEL_EXTRA_FEATURES)
#define MICROPY_PY_FUNCTION_ATTRS_CODE (1)
#define MICROPY_PY_MARSHAL (1)

// There is no native emitter for Morello, and AArch64 has 16-bit bignum digits.
#define MICROPY_EMIT_X64 (0)
#define MPZ_DIG_SIZE 16

// The hand-written versions save registers as integers, which drops tags and bypasses c18n's
// trusted stack.
#define MICROPY_GCREGS_SETJMP (1)
#define MICROPY_NLR_SETJMP (1)
#define MICROPY_NLR_SETJMP_FUNC _setjmp
#define MICROPY_NLR_LONGJMP_FUNC _longjmp

#define MICROPY_PYSTACK_ALIGN (__SIZEOF_POINTER__)

void cheriscope_phase_mark(void);
#define MICROPY_UNIX_PHASE_HOOK() cheriscope_phase_mark()

unsigned long cheriscope_heap_offset(void);
#define MICROPY_UNIX_HEAP_OFFSET cheriscope_heap_offset

const char *cheriscope_module_absent_because(const char *name);
#define MICROPY_MODULE_ABSENT_BECAUSE cheriscope_module_absent_because

void mp_stress_init(void);
#define MICROPY_PORT_INIT_FUNC (mp_stress_init(), cheriscope_pauses_init())

#ifdef __PURECAP_CC_LAYOUT__
void mp_layout_collect_stack(void *bottom, void *top);
#define MICROPY_GC_COLLECT_STACK mp_layout_collect_stack
#endif

// On a board, c18n is chosen when the program starts, so every purecap build must allow for it.
#if __SIZEOF_POINTER__ == 16
int mp_signal_interrupted_library(const void *context);
#define MICROPY_UNIX_SIGNAL_IN_LIBRARY mp_signal_interrupted_library
#endif

#include "diagnosis.h"
#include "pauses.h"
#include "tunables.h"

#include "../mpconfigvariant_common.h"

#endif
