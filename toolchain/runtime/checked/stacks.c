#include "stacks.h"

#include "revoker.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define GUARD_BYTES ((uint64_t)1 << 20)

struct tagged_stack *__checked_stacks;
struct tagged_stack *__checked_stack;
uint64_t __checked_stack_pointer;
uint64_t __checked_stack_lowest;
uint64_t __checked_stack_lowest_kept;
uint64_t __checked_stack_metadata;
const struct checked_compartment *__checked_compartment;

struct tagged_stack *__checked_map_stack(uint64_t size) {
    size = morello_representable_length(__builtin_align_up(size, PAGE_BYTES));
    const uint64_t alignment = morello_alignment(size);
    const uint64_t mapped_bytes = GUARD_BYTES + alignment + size;
    char *mapping =
        mmap(NULL, mapped_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    const uint64_t base = __builtin_align_up((uint64_t)mapping + GUARD_BYTES, alignment);
    struct tagged_stack *stack = malloc(sizeof *stack);
    if (!stack || mprotect((void *)base, size, PROT_READ | PROT_WRITE)) {
        munmap(mapping, mapped_bytes);
        free(stack);
        return NULL;
    }
    *stack = (struct tagged_stack){.next = __checked_stacks,
                                   .mapping = mapping,
                                   .mapped_bytes = mapped_bytes,
                                   .base = base,
                                   .top = base + size,
                                   .metadata = MORELLO_READ_WRITE | morello_encode(base, size),
                                   .pointer = base + size,
                                   .lowest = base + size,
                                   .lowest_kept = UINT64_MAX};
    __checked_stacks = stack;
    __checked_clear_tags(base, size, TAG_NEVER_SET);
    __checked_mark_as_stack(base, size, true);
    return stack;
}

void __checked_unmap_stack(struct tagged_stack *stack) {
    struct tagged_stack **link = &__checked_stacks;
    while (*link != stack)
        link = &(*link)->next;
    *link = stack->next;
    __checked_clear_tags(stack->base, stack->top - stack->base, TAG_NEVER_SET);
    __checked_mark_as_stack(stack->base, stack->top - stack->base, false);
    munmap(stack->mapping, stack->mapped_bytes);
    free(stack);
}

void __checked_save_stack(void) {
    __checked_stack->pointer = __checked_stack_pointer;
    __checked_stack->lowest = __checked_stack_lowest;
    __checked_stack->lowest_kept = __checked_stack_lowest_kept;
}

void __checked_use_stack(struct tagged_stack *stack) {
    __checked_stack = stack;
    __checked_stack_pointer = stack->pointer;
    __checked_stack_lowest = stack->lowest;
    __checked_stack_lowest_kept = stack->lowest_kept;
    __checked_stack_metadata = stack->metadata;
    __checked_compartment = stack->owner;
}

void __checked_wipe_stack(struct tagged_stack *stack) {
    // A handler may have caught an overflow, whose frame was in the guard.
    const uint64_t lowest = stack->lowest > stack->base ? stack->lowest : stack->base;
    if (lowest < stack->pointer) {
        memset((void *)lowest, 0, stack->pointer - lowest);
        __checked_clear_tags(lowest, stack->pointer - lowest, TAG_UNWRITTEN);
    }
    stack->lowest = stack->pointer;
}

uint64_t __checked_allocate_on_stack(uint64_t size, uint64_t alignment) {
    if (size >= __checked_stack_pointer - __checked_stack->base) {
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV); // As any other stack overflow does, by running into the guard.
    }
    size = morello_representable_length(size);
    alignment = (alignment | morello_alignment(size) | GRANULE_BYTES);
    alignment = UINT64_C(1) << (63 - __builtin_clzll(alignment));
    __checked_stack_pointer = (__checked_stack_pointer - size) & -alignment;
    if (__checked_stack_pointer < __checked_stack_lowest)
        __checked_stack_lowest = __checked_stack_pointer;
    return MORELLO_READ_WRITE | morello_encode(__checked_stack_pointer, size);
}
