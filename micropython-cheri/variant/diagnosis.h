// Hooks for the two diagnostic builds. With neither switch set, this file changes nothing. Every
// build sees the same declarations, so that ccache can share the files that use no hook.
//
// Both builds report on standard error, which every target brings back, in lines that start with
// "cheriscope-". Neither touches the Python heap.
#ifndef MICROPY_INCLUDED_CHERI_DIAGNOSIS_H
#define MICROPY_INCLUDED_CHERI_DIAGNOSIS_H

// Count the work of the allocator and the collector.
#ifndef MICROPY_CHERI_COUNTERS
#define MICROPY_CHERI_COUNTERS (0)
#endif

// Enter each Python function through a C function of its own.
#ifndef MICROPY_CHERI_PYTHON_FRAMES
#define MICROPY_CHERI_PYTHON_FRAMES (0)
#endif

#include <stddef.h>

// Slot 0 is shared by the functions that find the others taken.
#define CHERISCOPE_FUNCTION_SLOTS (1024)

struct _mp_obj_fun_bc_t;
size_t cheriscope_function_slot(const struct _mp_obj_fun_bc_t *fun);
void cheriscope_function_cache_clear(void);

// The VM's types are not declared yet, so the table's entries are cast where they are used.
extern void (*const cheriscope_python_frames[CHERISCOPE_FUNCTION_SLOTS])(void);

// The GC mutex guards all of these.
typedef struct {
    size_t search_steps;
    size_t failed_searches;
    size_t blocks_taken;
    size_t blocks_freed;
    size_t collections;
    size_t roots_scanned;
    size_t objects_marked;
    size_t blocks_marked;
    size_t mark_rescans;
    size_t blocks_swept;
    size_t blocks_in_use;
    size_t peak_blocks;
    size_t peak_live_blocks;
} cheriscope_counters_t;

extern cheriscope_counters_t cheriscope_counters;

void cheriscope_count_block_taken(void);
void cheriscope_count_failed_search(size_t n_bytes);
void cheriscope_count_request(size_t n_bytes, size_t n_blocks);
void cheriscope_count_collection(void);
void cheriscope_count_call(const struct _mp_obj_fun_bc_t *fun, size_t state_size, int on_heap);

#if MICROPY_CHERI_COUNTERS

#define MICROPY_GC_HOOK_SEARCH_STEP() (cheriscope_counters.search_steps++)
#define MICROPY_GC_HOOK_SEARCH_FAILED cheriscope_count_failed_search
#define MICROPY_GC_HOOK_ALLOCATED cheriscope_count_request
#define MICROPY_GC_HOOK_BLOCK_TAKEN cheriscope_count_block_taken
#define MICROPY_GC_HOOK_BLOCK_FREED() \
    (cheriscope_counters.blocks_freed++, cheriscope_counters.blocks_in_use--)
#define MICROPY_GC_HOOK_ROOTS(n_ptrs) (cheriscope_counters.roots_scanned += (n_ptrs))
#define MICROPY_GC_HOOK_MARK(n_blocks) \
    (cheriscope_counters.objects_marked++, cheriscope_counters.blocks_marked += (n_blocks))
#define MICROPY_GC_HOOK_RESCAN() (cheriscope_counters.mark_rescans++)
#define MICROPY_GC_HOOK_SWEEP(n_blocks) (cheriscope_counters.blocks_swept += (n_blocks))
#define MICROPY_GC_HOOK_COLLECTED cheriscope_count_collection
#define MICROPY_VM_HOOK_CALL_STATE cheriscope_count_call

#elif MICROPY_CHERI_PYTHON_FRAMES

#define MICROPY_GC_HOOK_COLLECTED cheriscope_function_cache_clear

#endif

#if MICROPY_CHERI_PYTHON_FRAMES

// A call that stays inside the VM would leave no frame for a sampler to see.
#define MICROPY_OPT_VM_INLINE_CALLS (0)
#define MICROPY_VM_ENTRY(fun_bc) \
    ((__typeof__(&mp_execute_bytecode))cheriscope_python_frames[cheriscope_function_slot(fun_bc)])

#endif

#endif
