// Just enough of a port to compile MicroPython's allocator by itself.
#pragma once

#include <alloca.h>
#include <stddef.h>

typedef long mp_int_t;
typedef unsigned long mp_uint_t;
typedef long mp_off_t;

#define NO_QSTR
#define MP_QSTR___del__ 0
#define MICROPY_CONFIG_ROM_LEVEL MICROPY_CONFIG_ROM_LEVEL_MINIMUM
#define MICROPY_ENABLE_GC 1
#define MICROPY_ENABLE_FINALISER 1
#define MICROPY_GC_ALLOC_THRESHOLD 1
#define MICROPY_PY_GC_COLLECT_RETVAL 1
#define MICROPY_NLR_SETJMP 1

extern size_t search_steps;
#define MICROPY_GC_HOOK_SEARCH_STEP() (search_steps++)

#include "ports/unix/variants/cheri/tunables.h"
