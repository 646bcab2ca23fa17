// A function that can be called from outside its file checks which compartment is running. If that
// is not its own, it crosses here first, and again before it returns. So a call through a pointer,
// or from the C library, crosses just as a call by name does.

#include "compartments.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_CROSSINGS ((uint64_t)1 << 20)

// Compiled code sets these before a call that may cross.
uint64_t __checked_callee;
uint64_t __checked_argument_counts;

static _Thread_local struct crossing *trusted_stack;
static _Thread_local size_t depth;

struct crossing *__checked_last_crossing(void) {
    return depth ? &trusted_stack[depth - 1] : NULL;
}

static struct tagged_stack *stack_for(const struct checked_compartment *compartment) {
    struct tagged_stack **link = &trusted_stack[0].callers_stack;
    while (*link && (*link)->owner != compartment)
        link = &(*link)->next_of_own;
    if (!*link) {
        *link = __checked_map_stack(__checked_stack->top - __checked_stack->base);
        if (!*link)
            __checked_give_up("cannot map a compartment's stack");
        (*link)->owner = compartment;
    }
    return *link;
}

// Returns the address of the sealed capability through which the callee must return.
uint64_t __checked_cross(const struct checked_compartment *home, const char *function) {
    if (!trusted_stack)
        trusted_stack = __checked_reserve(NULL, MOST_CROSSINGS * sizeof *trusted_stack);
    if (depth == MOST_CROSSINGS)
        __checked_give_up("the calls between compartments are nested too deeply");
    __checked_save_stack();
    struct crossing *crossing = &trusted_stack[depth++];
    *crossing = (struct crossing){.callers_stack = __checked_stack, .function = function};
    crossing->callees_stack = stack_for(home);
    crossing->callees_pointer = crossing->callees_stack->pointer;
    __checked_use_stack(crossing->callees_stack);
    __checked_open_loans(crossing);
    return (uint64_t)crossing;
}

// The C library's callbacks say nothing of their arguments, and are trusted to pass them all.
uint64_t __checked_arguments_of(uint64_t function) {
    const bool is_known = __checked_callee == function;
    __checked_callee = 0;
    return is_known ? __checked_argument_counts : UINT64_MAX;
}

static void go_back(CAPABILITY(result)) {
    const struct crossing *crossing = &trusted_stack[--depth];
    __checked_close_loans(crossing, PARTS(result));
    __checked_stack_pointer = crossing->callees_pointer;
    __checked_frames_ended();
    __checked_save_stack();
    __checked_wipe_stack(crossing->callees_stack);
    __checked_use_stack(crossing->callers_stack);
}

void __checked_return(uint64_t sealed, CAPABILITY(result)) {
    if (sealed != (uint64_t)__checked_last_crossing())
        __checked_fault(FAULT_SEAL, sealed, RETURN_METADATA, TAG_VALID, sealed, 0, ACCESS_BRANCH);
    go_back(PARTS(result));
}

uint64_t __checked_crossing_depth(void) {
    return depth;
}

// Each time that setjmp returns, with the depth at which it was called.
void __checked_unwind_to(uint64_t wanted) {
    while (depth > wanted)
        go_back(0, 0, TAG_NEVER_SET);
}

void __checked_end_crossings(void) {
    __checked_unwind_to(0);
    if (trusted_stack)
        munmap(trusted_stack, MOST_CROSSINGS * sizeof *trusted_stack);
}

void __checked_print_compartment(CAPABILITY(base)) {
    const struct crossing *crossing = __checked_last_crossing();
    if (!crossing)
        return;
    const struct checked_compartment *caller = crossing->callers_stack->owner;
    dprintf(STDERR_FILENO, "  running:    compartment %s", __checked_compartment->name);
    if (caller)
        dprintf(STDERR_FILENO, ", entered from %s by %s", caller->name, crossing->function);
    dprintf(STDERR_FILENO, "\n");
    if (base_metadata != REFUSED_METADATA)
        return;
    const struct checked_refused_variable *nearest = NULL;
    for (const struct checked_refused_variable *each = __checked_refused_variables; each->name;
         each++)
        if ((uint64_t)each->address <= base_address &&
            (!nearest || each->address > nearest->address))
            nearest = each;
    if (nearest)
        dprintf(STDERR_FILENO,
                "  refused:    %s belongs to %s; a policy can list it under `variables`\n",
                nearest->name, nearest->owner);
}

void __checked_refuse_call(const char *function) {
    __checked_fault(FAULT_POLICY, (uint64_t)function, 0, TAG_NEVER_SET, 0, 0, ACCESS_BRANCH);
}

bool __checked_isolates(void) {
    return __checked_has_compartments;
}
