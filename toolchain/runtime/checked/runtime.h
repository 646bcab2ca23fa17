// The checked run time's own functions. All have the host's ABI, and the gates call them too.
#ifndef PURECAP_CHECKED_RUNTIME_H
#define PURECAP_CHECKED_RUNTIME_H

#include "abi.h"

#include <stddef.h>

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

enum checked_fault {
    FAULT_NONE,
    FAULT_TAG,
    FAULT_SEAL,
    FAULT_PERMISSION,
    FAULT_BOUNDS,
    FAULT_ALIGNMENT,
    FAULT_TAG_STORE,
};
_Noreturn void __checked_fault(enum checked_fault fault, CAPABILITY(base), uint64_t address,
                               uint64_t size, enum checked_access access);
void __checked_print_backtrace(void);
void __checked_print_tag_loss(uint64_t address, uint32_t tag);
// Runs the program's handler for a fault, if it has one and the signal is not blocked.
void __checked_offer_signal(int number, int cause, uint64_t address);
extern size_t __checked_mapping_count;
_Noreturn void __checked_give_up(const char *reason);

// The running thread's tagged stack.
extern uint64_t __checked_stack_pointer;
extern uint64_t __checked_stack_metadata;
// Set when the running thread should call __checked_poll.
extern _Atomic uint32_t __checked_attention;

void __checked_start_first_thread(void);
bool __checked_is_in_library(void);
bool __checked_has_deferred_signals(void);
void __checked_deliver_deferred_signals(void);

#endif

#endif
