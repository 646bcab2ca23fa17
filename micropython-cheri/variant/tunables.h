// The stages: which of upstream's size-derived constants follow the size of a pointer.
// With 8-byte pointers every one keeps upstream's value.
#ifndef MICROPY_INCLUDED_CHERI_TUNABLES_H
#define MICROPY_INCLUDED_CHERI_TUNABLES_H

#define MICROPY_CHERI_STAGE_PORTED (0)
#define MICROPY_CHERI_STAGE_BLOCK (1)
#define MICROPY_CHERI_STAGE_FRAME (2)
#define MICROPY_CHERI_STAGE_SCALED (3)
#define MICROPY_CHERI_STAGE_TUNED (4)

#ifndef MICROPY_CHERI_STAGE
#define MICROPY_CHERI_STAGE MICROPY_CHERI_STAGE_TUNED
#endif

// The word that a tunable counts in: an integer before its stage, and a pointer from then on.
// It expands without the stage's number, so that ccache can share files between stages.
#define WORD_BYTES_FROM(stage) WORD_BYTES_FROM_##stage

#if MICROPY_CHERI_STAGE >= MICROPY_CHERI_STAGE_BLOCK
#define WORD_BYTES_FROM_BLOCK __SIZEOF_POINTER__
#else
#define WORD_BYTES_FROM_BLOCK 8
#endif

#if MICROPY_CHERI_STAGE >= MICROPY_CHERI_STAGE_FRAME
#define WORD_BYTES_FROM_FRAME __SIZEOF_POINTER__
#else
#define WORD_BYTES_FROM_FRAME 8
#endif

#if MICROPY_CHERI_STAGE >= MICROPY_CHERI_STAGE_SCALED
#define WORD_BYTES_FROM_SCALED __SIZEOF_POINTER__
#else
#define WORD_BYTES_FROM_SCALED 8
#endif

#ifndef MICROPY_BYTES_PER_GC_BLOCK
#define MICROPY_BYTES_PER_GC_BLOCK (4UL * WORD_BYTES_FROM(BLOCK))
#endif

// The heap is aligned by rounding its end down to a block.
#if MICROPY_BYTES_PER_GC_BLOCK < __SIZEOF_POINTER__ || \
    (MICROPY_BYTES_PER_GC_BLOCK & (MICROPY_BYTES_PER_GC_BLOCK - 1))
#error "MICROPY_BYTES_PER_GC_BLOCK must be a power of two, and no smaller than a pointer"
#endif

#ifndef VM_MAX_STATE_ON_STACK
#define VM_MAX_STATE_ON_STACK (11UL * WORD_BYTES_FROM(FRAME))
#endif

#ifndef MICROPY_HEAP_SIZE
#define MICROPY_HEAP_SIZE (WORD_BYTES_FROM(SCALED) * 256 * 1024)
#endif

#ifndef MICROPY_HEAP_SIZE_WORD_BYTES
#define MICROPY_HEAP_SIZE_WORD_BYTES WORD_BYTES_FROM(SCALED)
#endif

#ifndef MICROPY_ALLOC_PARSE_CHUNK_INIT
#define MICROPY_ALLOC_PARSE_CHUNK_INIT (16 * WORD_BYTES_FROM(SCALED))
#endif

#ifndef MICROPY_ALLOC_QSTR_CHUNK_INIT
#define MICROPY_ALLOC_QSTR_CHUNK_INIT (16 * WORD_BYTES_FROM(SCALED))
#endif

#ifndef MICROPY_EMERGENCY_EXCEPTION_BUF_SIZE
#define MICROPY_EMERGENCY_EXCEPTION_BUF_SIZE (32 * WORD_BYTES_FROM(SCALED))
#endif

#ifndef THREAD_STACK_OVERFLOW_MARGIN
#define THREAD_STACK_OVERFLOW_MARGIN (1024 * WORD_BYTES_FROM(SCALED))
#endif

// Blocks of twice the size give addresses one more constant low bit.
#ifndef MICROPY_OBJ_ADDRESS_HASH_SHIFT
#define MICROPY_OBJ_ADDRESS_HASH_SHIFT (WORD_BYTES_FROM(SCALED) / 16)
#endif

#include "optimisations.h"

#endif
