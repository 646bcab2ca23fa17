// The checked run time's own functions. All have the host's ABI, and the gates call them too.
#ifndef PURECAP_CHECKED_RUNTIME_H
#define PURECAP_CHECKED_RUNTIME_H

#include "abi.h"

// CheriBSD's SIGPROT.
#define SIGNAL_PROTECTION 34

#ifdef __PURECAP_CC__
#define CAPABILITY(name) const volatile void *name
#else
#define CAPABILITY(name) uint64_t name##_address, uint64_t name##_metadata, bool name##_tag
#define PARTS(name) name##_address, name##_metadata, name##_tag
#endif

// Faults unless the access is allowed. Returns its address, as the host takes it.
uint64_t __checked_require(CAPABILITY(base), uint64_t size, enum checked_access access);
// The same for a string, up to its terminator or to `limit` bytes.
uint64_t __checked_require_string(CAPABILITY(string), uint64_t limit);
// Faults unless the capability is tagged and points at its own base.
uint64_t __checked_require_allocation(CAPABILITY(allocation));
void __checked_clear_tags(uint64_t address, uint64_t size);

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

_Noreturn void __checked_fault(const char *kind, CAPABILITY(base), uint64_t address, uint64_t size,
                               enum checked_access access);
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
