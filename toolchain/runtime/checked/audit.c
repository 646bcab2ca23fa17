// Lists the capabilities that cross between compartments, and how much of each the callee used.
//
// While PURECAP_REPORT_CROSSED names a file, every access comes to the run time. At exit or at a
// fault, each row is added to that file as a line, which cheriscope/diagnosis/crossed.py reads.

#include "compartments.h"
#include "list.h"

#include <search.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define RESULT_POSITION 0
// A longer array of pointers would make every access slow. The rest are counted.
#define MOST_FOLLOWED 64

uint64_t __checked_auditing;

// One position of one function, over all the calls from one compartment.
struct row {
    const struct checked_compartment *caller;
    const struct checked_compartment *callee;
    const char *function;
    uint64_t position;  // From 1.
    uint64_t is_loaded; // Whether the callee loaded it through that argument.
    uint64_t offset;    // And if so, from how many bytes after the argument's address.
    uint64_t count;
    uint64_t kept;
    uint64_t own;
    uint64_t permissions;
    uint64_t accesses;
    uint64_t shortest;
    uint64_t widest_address;
    uint64_t widest_metadata;
    uint64_t longest;
    uint64_t most_used;
    double largest_share_used;
};

// A capability that a callee holds during a call which has not yet returned.
struct loan {
    struct row *row;
    uint64_t address;
    morello_bounds bounds;
    uint64_t first_used;
    uint64_t end_used;
    bool is_kept;
};

// A block from malloc. To hand it back to the compartment that allocated it gives nothing away.
struct block {
    uint64_t start;
    uint64_t end;
    const struct checked_compartment *owner;
};

static void *blocks;
static void *rows;
static uint64_t not_followed;
static pid_t reporter;
static const char *report_path;
static _Thread_local LIST_OF(struct loan) loans;

// Blocks that overlap are equal.
static int compare_blocks(const void *one, const void *other) {
    const struct block *left = one;
    const struct block *right = other;
    return (left->start >= right->end) - (right->start >= left->end);
}

static struct block *block_at(uint64_t start, uint64_t size) {
    const struct block wanted = {start, start + (size ?: 1), NULL};
    struct block **found = tfind(&wanted, &blocks, compare_blocks);
    return found ? *found : NULL;
}

void __checked_note_block(uint64_t start, uint64_t size) {
    for (struct block *freed = block_at(start, size); freed; freed = block_at(start, size)) {
        tdelete(freed, &blocks, compare_blocks);
        free(freed);
    }
    struct block *added = or_give_up(malloc(sizeof *added));
    *added = (struct block){start, start + (size ?: 1), __checked_compartment};
    or_give_up(tsearch(added, &blocks, compare_blocks));
}

static bool is_callees_own(morello_bounds bounds) {
    const struct block *block = block_at(bounds.base, 1);
    return block && block->owner == __checked_compartment;
}

static int compare_rows(const void *one, const void *other) {
    return memcmp(one, other, offsetof(struct row, count));
}

// Counts the capability in the row that has the same first fields as `wanted`.
static struct row *count_in(struct row wanted, uint64_t address, uint64_t metadata) {
    struct row **found = tfind(&wanted, &rows, compare_rows);
    if (!found) {
        struct row *added = or_give_up(calloc(1, sizeof *added));
        memcpy(added, &wanted, offsetof(struct row, count));
        added->shortest = UINT64_MAX;
        found = or_give_up(tsearch(added, &rows, compare_rows));
    }
    struct row *row = *found;
    const uint64_t length = morello_decode(address, metadata).length;
    row->count++;
    row->permissions |= metadata;
    row->shortest = length < row->shortest ? length : row->shortest;
    if (length >= row->longest) {
        row->longest = length;
        row->widest_address = address;
        row->widest_metadata = metadata;
    }
    return row;
}

static struct row row_of(const struct crossing *crossing, uint64_t position) {
    return (struct row){.caller = crossing->callers_stack->owner,
                        .callee = crossing->callees_stack->owner,
                        .function = crossing->function,
                        .position = position};
}

static void lend(struct row wanted, uint64_t address, uint64_t metadata) {
    struct row *row = count_in(wanted, address, metadata);
    const morello_bounds bounds = morello_decode(address, metadata);
    if (is_callees_own(bounds))
        row->own++;
    else if (!(metadata & MORELLO_TYPE_MASK))
        APPEND(loans, (struct loan){row, address, bounds, UINT64_MAX, 0, false});
}

void __checked_open_loans(struct crossing *crossing) {
    crossing->first_loan = loans.count;
}

void __checked_note_argument(uint64_t position, CAPABILITY(argument)) {
    const struct crossing *crossing = __checked_last_crossing();
    if (__checked_auditing && argument_tag == TAG_VALID && crossing->callers_stack->owner)
        lend(row_of(crossing, position), argument_address, argument_metadata);
}

static bool is_from(const struct loan *loan, morello_bounds bounds) {
    return morello_contains(loan->bounds, bounds.base, bounds.length);
}

// The callee has loaded the capability at `slot` through one of its own arguments.
static void follow(const struct loan *through, uint64_t slot) {
    const uint64_t *words = (const uint64_t *)slot;
    const morello_bounds bounds = morello_decode(words[0], words[1]);
    const size_t first = __checked_last_crossing()->first_loan;
    for (size_t index = first; index < loans.count; index++)
        if (is_from(&loans.items[index], bounds))
            return;
    if (is_callees_own(bounds))
        return;
    struct row loaded = *through->row;
    loaded.is_loaded = true;
    loaded.offset = slot - through->address;
    if (loans.count - first < MOST_FOLLOWED)
        lend(loaded, words[0], words[1]);
    else
        not_followed++;
}

// What a third compartment does with a capability counts for those that passed it on.
void __checked_note_use(CAPABILITY(base), uint64_t address, uint64_t size,
                        enum checked_access access) {
    const morello_bounds bounds = morello_decode(base_address, base_metadata);
    const struct loan *argument = NULL;
    for (size_t index = 0; size && index < loans.count; index++) {
        struct loan *loan = &loans.items[index];
        if (!is_from(loan, bounds))
            continue;
        loan->first_used = address < loan->first_used ? address : loan->first_used;
        loan->end_used = address + size > loan->end_used ? address + size : loan->end_used;
        loan->row->accesses |= __checked_permissions_for[access];
        if (access == ACCESS_LOAD_CAPABILITY && *tag_of(address) == TAG_VALID)
            loan->row->accesses |= MORELLO_LOAD_CAP;
        if (index >= __checked_last_crossing()->first_loan && !loan->row->is_loaded)
            argument = loan;
    }
    if (argument && access == ACCESS_LOAD_CAPABILITY && *tag_of(address) == TAG_VALID)
        follow(argument, address);
}

// The callee's own frames end with the call. From anywhere else it may take the capability later,
// but to put one back into what it was passed, as a stream does its cursor, is not to keep it.
void __checked_note_loan_kept(uint64_t slot, uint64_t address, uint64_t metadata) {
    if (__checked_stack->base <= slot && slot < __checked_stack->top)
        return;
    bool is_put_back = false;
    for (size_t index = 0; index < loans.count; index++)
        is_put_back |= morello_contains(loans.items[index].bounds, slot, GRANULE_BYTES);
    for (struct loan *loan = loans.items; loan != loans.items + loans.count; loan++)
        if (is_from(loan, morello_decode(address, metadata)))
            loan->is_kept |= !(is_put_back && loan->row->is_loaded);
}

static void settle_loans(size_t first) {
    while (loans.count > first) {
        const struct loan loan = loans.items[--loans.count];
        const uint64_t used = loan.end_used ? loan.end_used - loan.first_used : 0;
        const double share = loan.bounds.length ? (double)used / (double)loan.bounds.length : 1;
        loan.row->kept += loan.is_kept;
        if (used > loan.row->most_used)
            loan.row->most_used = used;
        if (share > loan.row->largest_share_used)
            loan.row->largest_share_used = share;
    }
}

void __checked_close_loans(const struct crossing *crossing, CAPABILITY(result)) {
    if (__checked_auditing && result_tag == TAG_VALID && crossing->callers_stack->owner)
        count_in(row_of(crossing, RESULT_POSITION), result_address, result_metadata);
    settle_loans(crossing->first_loan);
}

static void print_row(const void *node, VISIT visit, void *file) {
    if (visit != postorder && visit != leaf)
        return;
    const struct row *row = *(struct row *const *)node;
    char widest[DESCRIPTION_BYTES];
    char granted[PERMISSION_LETTERS];
    char used[PERMISSION_LETTERS];
    __checked_describe(row->widest_address, row->widest_metadata, TAG_VALID, (uint64_t)widest);
    __checked_spell_permissions(row->permissions, granted);
    __checked_spell_permissions(row->accesses, used);
    fprintf(file, "%s\t%s\t%s\t%s\t%s\t%s\t%lu\t%lu\t%ld\t%lu\t%lu\t%lu\t%d\t%lu\t%lu\t%lu\t%.0f\n",
            row->caller->name, row->callee->name, row->function, granted, used, widest,
            row->position, row->is_loaded, (long)row->offset, row->count, row->kept, row->own,
            (row->widest_metadata & MORELLO_TYPE_MASK) != 0, row->shortest, row->longest,
            row->most_used, row->largest_share_used * 1e6);
}

void __checked_report_crossed(void) {
    FILE *file = reporter == getpid() ? fopen(report_path, "ae") : NULL;
    if (!file)
        return;
    settle_loans(0);
    twalk_r(rows, print_row, file);
    fprintf(file, "%lu\n", not_followed);
    fclose(file);
}

void __checked_start_audit(void) {
    report_path = __checked_setting("PURECAP_REPORT_CROSSED");
    if (report_path) {
        __checked_auditing = 1;
        reporter = getpid();
        atexit(__checked_report_crossed);
    }
}
