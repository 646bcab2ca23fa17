// A pointer into a compartment's stack is only lent to the others. Wherever they have stored it,
// it loses its tag when its frame ends.

#include "compartments.h"
#include "list.h"

#include <search.h>

struct kept_pointer {
    uint64_t base;
    uint64_t slot;
    uint32_t site;
};

static int compare_numbers(uint64_t one, uint64_t other) {
    return (one > other) - (one < other);
}

static int compare_kept(const void *one, const void *other) {
    const struct kept_pointer *left = one;
    const struct kept_pointer *right = other;
    return compare_numbers(left->base, right->base) ?: compare_numbers(left->slot, right->slot);
}

void __checked_note_kept(uint64_t slot, uint64_t address, uint64_t metadata, uint32_t site) {
    const uint64_t base = morello_decode(address, metadata).base;
    struct tagged_stack *stack = __checked_stacks;
    while (stack && !(stack->base <= base && base < stack->top))
        stack = stack->next;
    if (!stack || !stack->owner || stack->owner == __checked_compartment)
        return;
    struct kept_pointer *kept = or_give_up(malloc(sizeof *kept));
    *kept = (struct kept_pointer){base, slot, site};
    if (*(struct kept_pointer **)or_give_up(tsearch(kept, &stack->kept, compare_kept)) != kept)
        free(kept);
    if (base < stack->lowest_kept)
        stack->lowest_kept = base;
}

// Leads a search ever leftwards, and notes what it passes.
static int note_lowest(const void *lowest, const void *passed) {
    *(const void **)lowest = passed;
    return -1;
}

static struct kept_pointer *lowest_kept(void) {
    struct kept_pointer *lowest = NULL;
    tfind((const void *)&lowest, &__checked_stack->kept, note_lowest);
    return lowest;
}

static bool points_to_ended_frame(uint64_t slot) {
    if (*tag_of(slot) != TAG_VALID)
        return false;
    const uint64_t base = morello_decode(((uint64_t *)slot)[0], ((uint64_t *)slot)[1]).base;
    return __checked_stack->base <= base && base < __checked_stack_pointer;
}

void __checked_frames_ended(void) {
    struct kept_pointer *kept = lowest_kept();
    for (; kept && kept->base < __checked_stack_pointer; kept = lowest_kept()) {
        if (points_to_ended_frame(kept->slot))
            *tag_of(kept->slot) = kept->site | TAG_FRAME_ENDED;
        tdelete(kept, &__checked_stack->kept, compare_kept);
        free(kept);
    }
    __checked_stack_lowest_kept = kept ? kept->base : UINT64_MAX;
}
