// The tagged stacks: one for each thread, and with compartments one more for each that it enters.
#ifndef PURECAP_CHECKED_STACKS_H
#define PURECAP_CHECKED_STACKS_H

#include "runtime.h"

struct tagged_stack {
    struct tagged_stack *next;        // In the process.
    struct tagged_stack *next_of_own; // In its thread.
    const struct checked_compartment *owner;
    char *mapping;
    uint64_t mapped_bytes;
    uint64_t base;
    uint64_t top;
    uint64_t metadata;
    // While the stack is in use, these three are in the variables below instead.
    uint64_t pointer;
    uint64_t lowest;      // Nothing below this has been written.
    uint64_t lowest_kept; // The lowest variable to which another compartment has kept a pointer.
    void *kept;           // Those pointers: see lending.c.
};

extern struct tagged_stack *__checked_stacks;

// The stack in use, and the parts of it that compiled code works on.
extern struct tagged_stack *__checked_stack;
extern uint64_t __checked_stack_pointer;
extern uint64_t __checked_stack_lowest;
extern uint64_t __checked_stack_lowest_kept;
extern uint64_t __checked_stack_metadata;
extern const struct checked_compartment *__checked_compartment;

// Null if there is no memory for it.
struct tagged_stack *__checked_map_stack(uint64_t size);
void __checked_unmap_stack(struct tagged_stack *stack);
// Brings the record of the stack in use up to date.
void __checked_save_stack(void);
void __checked_use_stack(struct tagged_stack *stack);
// Erases what ended frames have left on a stack, whose record must be up to date.
void __checked_wipe_stack(struct tagged_stack *stack);

#endif
