// Temporal safety for malloc, in three parts. quarantine.c holds freed blocks and decides when to
// revoke, epochs.c runs the three algorithms, and pages.c sweeps memory for them.
#ifndef PURECAP_CHECKED_REVOKER_H
#define PURECAP_CHECKED_REVOKER_H

#include "runtime.h"

enum checked_algorithm { REVOKE_NEVER, REVOKE_STOP, REVOKE_CONCURRENT, REVOKE_BARRIER };

// The link makes this another name for one of the constants in epochs.c.
extern const enum checked_algorithm __checked_algorithm;

// quarantine.c
void __checked_start_quarantine(void);
// The tag for a capability with this base: TAG_VALID, unless its block is in quarantine.
uint32_t __checked_tag_after_sweep(uint64_t base);
// Says where the block behind a revoked tag was allocated and freed.
void __checked_print_block_history(uint32_t tag);

// epochs.c. Beginning or ending an epoch scans the stacks, so those need a safepoint.
void __checked_start_epochs(void);
// Is odd during an epoch.
extern uint64_t __checked_epoch;
void __checked_begin_epoch(void);
// Ends the epoch if its sweep is done.
void __checked_tend_epoch(void);
// The program is about to make a library call that may wait.
void __checked_before_waiting(void);
// The program is about to load capabilities from this memory.
void __checked_before_loading(uint64_t address, uint64_t size);

// What the report at exit says of the whole process.
extern struct checked_heap_totals {
    uint64_t peak_live_bytes;
    uint64_t peak_quarantine_bytes;
    uint64_t peak_heap_bytes;
    uint64_t quarantined_bytes;
    uint64_t capabilities_revoked;
} __checked_heap_totals;

// pages.c. Each function that sweeps returns the number of pages that it visited.
void __checked_start_pages(void);
void __checked_mark_as_root(uint64_t address, uint64_t size);
void __checked_mark_as_stack(uint64_t address, uint64_t size, bool is_stack);
// A capability is being stored here.
void __checked_note_store(uint64_t address);
// Makes every page that may hold a capability due for a sweep.
void __checked_begin_pass(bool rewritten_pages_are_due_again);
bool __checked_pass_is_done(void);
bool __checked_is_due(uint64_t address);
uint64_t __checked_sweep_page(uint64_t address);
uint64_t __checked_sweep_pass(uint64_t most_pages);
uint64_t __checked_sweep_rewritten_pages(void);
uint64_t __checked_sweep_roots(void);

#endif
