// Compartments, in three parts. compartments.c makes the crossings, lending.c revokes pointers to
// ended frames, and audit.c lists the capabilities that cross.
#ifndef PURECAP_CHECKED_COMPARTMENTS_H
#define PURECAP_CHECKED_COMPARTMENTS_H

#include "stacks.h"

// An entry in a thread's trusted stack, to which the program has no capability.
struct crossing {
    struct tagged_stack *callers_stack;
    struct tagged_stack *callees_stack;
    uint64_t callees_pointer;
    const char *function;
    size_t first_loan; // See audit.c.
};

// compartments.c
// The running thread's latest crossing, or null.
struct crossing *__checked_last_crossing(void);
void __checked_end_crossings(void);
void __checked_print_compartment(CAPABILITY(base));
_Noreturn void __checked_refuse_call(const char *function);

// What the link lists for --c18n: the variables that some compartment names and may not reach.
extern const struct checked_refused_variable {
    const void *address;
    const char *name;
    const char *owner;
} __checked_refused_variables[] __attribute__((weak));

// lending.c
// The running compartment is storing this capability at `slot`, on this line of the program.
void __checked_note_kept(uint64_t slot, uint64_t address, uint64_t metadata, uint32_t site);
// Revokes what was kept of the frames below the stack pointer.
void __checked_frames_ended(void);

// audit.c
extern uint64_t __checked_auditing;
void __checked_start_audit(void);
void __checked_report_crossed(void);
// The running compartment has allocated this.
void __checked_note_block(uint64_t start, uint64_t size);
void __checked_open_loans(struct crossing *crossing);
void __checked_note_use(CAPABILITY(base), uint64_t address, uint64_t size,
                        enum checked_access access);
void __checked_note_loan_kept(uint64_t slot, uint64_t address, uint64_t metadata);
void __checked_close_loans(const struct crossing *crossing, CAPABILITY(result));

#endif
