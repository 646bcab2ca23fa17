// The checked run time's own functions. All have the host's ABI, and the gates call them too.
#ifndef PURECAP_CHECKED_RUNTIME_H
#define PURECAP_CHECKED_RUNTIME_H

#include "abi.h"

#include <stddef.h>

#define PAGE_BYTES 4096

#ifdef __PURECAP_CC__
#define CAPABILITY(name) const volatile void *name
#else
#define CAPABILITY(name) uint64_t name##_address, uint64_t name##_metadata, uint32_t name##_tag
#define PARTS(name) name##_address, name##_metadata, name##_tag
#endif

// Faults unless the access is allowed. Returns its address, as the host takes it.
uint64_t __checked_require(CAPABILITY(base), uint64_t size, enum checked_access access);
// The same for a string, up to its terminator or to `limit` bytes.
uint64_t __checked_require_string(CAPABILITY(string), uint64_t limit);
// Faults unless the capability is tagged and points at its own base.
uint64_t __checked_require_allocation(CAPABILITY(allocation));
// The same for a string of wchar_t, up to `limit` characters.
uint64_t __checked_require_wcs(CAPABILITY(string), uint64_t limit);
void __checked_clear_tags(uint64_t address, uint64_t size, enum checked_tag cause);
void __checked_move_tags(uint64_t to, uint64_t from, uint64_t size);
// The tag for a loss at the line of the program that last called out of its file.
uint32_t __checked_lost_here(enum checked_tag cause);
// Says whether the pages of a new mapping can hold tags.
void __checked_map(uint64_t address, uint64_t size, bool holds_tags);
bool __checked_holds_tags(uint64_t address);
// Writes the capability as CheriBSD's %#p does.
#define DESCRIPTION_BYTES 96
void __checked_describe(CAPABILITY(shown), uint64_t text);

// malloc's part in revocation. Each of these may revoke, and so needs a safepoint.
void __checked_before_allocating(void);
void __checked_allocated(uint64_t block, uint64_t size);
void __checked_free(CAPABILITY(memory));
// Revokes and releases all that has been freed. Both return whether the link asked for revocation.
bool __checked_revoke_all(void);
bool __checked_revokes(void);
// Makes the program wait for whatever is left of the epoch, if there is one.
void __checked_finish_epoch(void);

// Says whether a sweep can read these pages as the program would.
void __checked_protect(uint64_t address, uint64_t size, bool is_readable);
// Whether the link asked for compartments.
bool __checked_isolates(void);

// One thread at a time runs checked code, as on one core, which makes a capability's three parts
// one atomic value. A thread lets go around each library call that may wait.
void __checked_leave(void);
void __checked_enter(void);

int __checked_create_thread(uint64_t thread, uint64_t attributes, uint64_t record);
uint64_t __checked_signal_entry(void);

// These are in the gates, since they call the program.
uint64_t __checked_run_thread(uint64_t record);
void __purecap_deliver_signal(int number, uint64_t information);

#ifndef __PURECAP_CC__

#define ADDRESS_SPACE_BYTES (UINT64_C(1) << 47)

static inline uint32_t *tag_of(uint64_t address) {
    return (uint32_t *)(TAGS_START + (address >> GRANULE_SHIFT) * sizeof(uint32_t));
}

// Zeroed address space for a sparse table, at `wanted` unless that is null.
void *__checked_reserve(void *wanted, uint64_t size);
// A variable of the environment in which the process started, or null.
const char *__checked_setting(const char *name);

enum checked_fault {
    FAULT_NONE,
    FAULT_TAG,
    FAULT_SEAL,
    FAULT_PERMISSION,
    FAULT_BOUNDS,
    FAULT_ALIGNMENT,
    FAULT_TAG_STORE,
    FAULT_FREED_TWICE,
    FAULT_NOT_ALLOCATED,
    FAULT_POLICY, // The capability's address is that of the function's name.
};
_Noreturn void __checked_fault(enum checked_fault fault, CAPABILITY(base), uint64_t address,
                               uint64_t size, enum checked_access access);
// What each kind of access needs.
extern const uint64_t __checked_permissions_for[];
void __checked_print_backtrace(void);
void __checked_print_tag_loss(uint64_t address, uint32_t tag);
// Prints a line of a fault's report: the heading, the site's place, then `rest`.
void __checked_print_site(const char *heading, uint32_t site, const char *rest);
#define PERMISSION_LETTERS 7
void __checked_spell_permissions(uint64_t metadata, char *letters);
// Runs the program's handler for a fault, if it has one and the signal is not blocked.
void __checked_offer_signal(int number, int cause, uint64_t address);
extern size_t __checked_mapping_count;
_Noreturn void __checked_give_up(const char *reason);

// Compiled code comes to the run time for each load of a capability while this is set,
extern uint32_t __checked_watches_loads;
// and for each store of one that has this tag.
extern uint32_t __checked_watched_tag;
// Only a link with --c18n defines this.
extern const bool __checked_with_compartments __attribute__((weak));
#define __checked_has_compartments (&__checked_with_compartments != NULL)
// Set when the running thread should call __checked_poll.
extern _Atomic uint32_t __checked_attention;

void __checked_start_first_thread(void);
bool __checked_is_in_library(void);
bool __checked_has_deferred_signals(void);
void __checked_deliver_deferred_signals(void);

#endif

#endif
