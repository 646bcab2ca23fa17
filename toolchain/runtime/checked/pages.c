// Knows which pages may hold capabilities, as Morello's page tables do, and sweeps them.
//
// Compiled code reaches its frame and small globals with no check, and so past any barrier. Those
// are the roots, which stand for a processor's registers: they are swept with the world stopped.

#include "list.h"
#include "revoker.h"
#include "stacks.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LISTED = 1,     // It is in `holding`, or in what is left of `pass`.
    GENERATION = 2, // A listed page is due for a sweep while this differs from `generation`.
    ROOT = 4,
    STACK = 8,
    UNREADABLE = 16,
};

static uint8_t *states; // One for each page of the address space.
static uint8_t generation;
static address_list roots;
static address_list holding;
static address_list pass;
static size_t passed;
static address_list rewritten;
static bool notes_rewrites;

static uint8_t *state_of(uint64_t address) {
    return &states[address / PAGE_BYTES];
}

static uint64_t page_of(uint64_t address) {
    return __builtin_align_down(address, PAGE_BYTES);
}

void __checked_start_pages(void) {
    states = __checked_reserve(NULL, ADDRESS_SPACE_BYTES / PAGE_BYTES);
}

static void set_flag(uint64_t address, uint64_t size, uint8_t flag, bool is_set) {
    for (uint64_t page = page_of(address); states && page < address + size; page += PAGE_BYTES)
        if (is_set != ((*state_of(page) & flag) != 0))
            *state_of(page) ^= flag;
}

void __checked_mark_as_root(uint64_t address, uint64_t size) {
    for (uint64_t page = page_of(address); states && page < address + size; page += PAGE_BYTES)
        if (!(*state_of(page) & ROOT))
            APPEND(roots, page);
    set_flag(address, size, ROOT, true);
}

void __checked_mark_as_stack(uint64_t address, uint64_t size, bool is_stack) {
    set_flag(address, size, STACK, is_stack);
}

void __checked_protect(uint64_t address, uint64_t size, bool is_readable) {
    set_flag(address, size, UNREADABLE, !is_readable);
}

static void set_generation(uint64_t page, uint8_t wanted) {
    *state_of(page) = (*state_of(page) & ~GENERATION) | wanted;
}

bool __checked_is_due(uint64_t address) {
    return (*state_of(address) & (LISTED | GENERATION)) == (LISTED | (generation ^ GENERATION));
}

void __checked_note_store(uint64_t address) {
    const uint64_t page = page_of(address);
    if (*state_of(page) & (ROOT | STACK))
        return;
    if (!(*state_of(page) & LISTED)) {
        *state_of(page) |= LISTED;
        set_generation(page, generation);
        APPEND(holding, page);
    }
    if (notes_rewrites && !__checked_is_due(page)) {
        set_generation(page, generation ^ GENERATION);
        APPEND(rewritten, page);
    }
}

// The kernel lets a process read its own pages through this file, whatever their protection.
static const uint64_t *copy_of_unreadable(uint64_t page) {
    static uint64_t copy[PAGE_BYTES / sizeof(uint64_t)];
    const int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    if (memory < 0 || pread(memory, copy, sizeof copy, (off_t)page) != sizeof copy)
        __checked_give_up("cannot sweep a page that mprotect has made unreadable");
    close(memory);
    return copy;
}

// Returns whether any capability is left.
static bool sweep(uint64_t page) {
    uint32_t *tags = tag_of(page);
    const uint64_t *words = NULL;
    bool holds_any = false;
    for (size_t index = 0; index < PAGE_BYTES / GRANULE_BYTES; index++) {
        if (tags[index] != TAG_VALID)
            continue;
        if (!words)
            words = *state_of(page) & UNREADABLE ? copy_of_unreadable(page) : (uint64_t *)page;
        // The base counts, since the address may have left the block.
        tags[index] =
            __checked_tag_after_sweep(morello_decode(words[2 * index], words[2 * index + 1]).base);
        holds_any |= tags[index] == TAG_VALID;
        __checked_heap_totals.capabilities_revoked += tags[index] != TAG_VALID;
    }
    return holds_any;
}

uint64_t __checked_sweep_page(uint64_t address) {
    sweep(page_of(address));
    set_generation(address, generation);
    return 1;
}

void __checked_begin_pass(bool rewritten_pages_are_due_again) {
    const address_list spare = {pass.items, 0, pass.capacity};
    pass = holding;
    holding = spare;
    passed = 0;
    generation ^= GENERATION;
    notes_rewrites = rewritten_pages_are_due_again;
}

bool __checked_pass_is_done(void) {
    return passed == pass.count;
}

uint64_t __checked_sweep_pass(uint64_t most_pages) {
    uint64_t visited = 0;
    while (visited < most_pages && passed < pass.count) {
        const uint64_t page = pass.items[passed++];
        const bool is_due = __checked_is_due(page); // The barrier may have come first.
        visited += is_due;
        set_generation(page, generation);
        if (!is_due || sweep(page))
            APPEND(holding, page);
        else
            *state_of(page) &= ~LISTED;
    }
    return visited;
}

uint64_t __checked_sweep_rewritten_pages(void) {
    uint64_t visited = 0;
    for (size_t index = 0; index < rewritten.count; index++)
        visited += __checked_sweep_page(rewritten.items[index]);
    rewritten.count = 0;
    notes_rewrites = false;
    return visited;
}

uint64_t __checked_sweep_roots(void) {
    uint64_t visited = roots.count;
    for (size_t index = 0; index < roots.count; index++)
        sweep(roots.items[index]);
    __checked_save_stack();
    for (struct tagged_stack *stack = __checked_stacks; stack; stack = stack->next) {
        __checked_wipe_stack(stack);
        for (uint64_t page = page_of(stack->pointer); page < stack->top; page += PAGE_BYTES) {
            sweep(page);
            visited++;
        }
    }
    __checked_use_stack(__checked_stack);
    return visited;
}
