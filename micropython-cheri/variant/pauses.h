// Hooks that time every collection and follow the quarantine, in every build: see pauses.c.
#ifndef MICROPY_INCLUDED_CHERI_PAUSES_H
#define MICROPY_INCLUDED_CHERI_PAUSES_H

#include <stddef.h>

#if MICROPY_PY_THREAD && !MICROPY_PY_THREAD_GIL
#define CHERISCOPE_LOCK() mp_thread_recursive_mutex_lock(&MP_STATE_MEM(gc_mutex), 1)
#define CHERISCOPE_UNLOCK() mp_thread_recursive_mutex_unlock(&MP_STATE_MEM(gc_mutex))
#else
#define CHERISCOPE_LOCK()
#define CHERISCOPE_UNLOCK()
#endif

// Since the last drain or phase mark. The GC mutex guards all of these.
typedef struct {
    size_t blocks_quarantined;
    size_t forced_collections;
    size_t capabilities_revoked;
} cheriscope_quarantine_t;

extern cheriscope_quarantine_t cheriscope_quarantine;

void cheriscope_pauses_init(void);
void cheriscope_pauses_mark(void);
void cheriscope_pause_begin(void);
void cheriscope_pause_end(void);
void cheriscope_quarantine_drained(size_t n_blocks);

#define MICROPY_GC_HOOK_COLLECT_BEGIN cheriscope_pause_begin
#define MICROPY_GC_HOOK_COLLECT_END cheriscope_pause_end
#define MICROPY_GC_HOOK_QUARANTINED(n_blocks) \
    (cheriscope_quarantine.blocks_quarantined += (n_blocks))
#define MICROPY_GC_HOOK_QUARANTINE_FULL() (cheriscope_quarantine.forced_collections++)
#define MICROPY_GC_HOOK_DRAINED cheriscope_quarantine_drained
#define MICROPY_GC_HOOK_REVOKED() (cheriscope_quarantine.capabilities_revoked++)

#endif
