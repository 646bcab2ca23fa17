// The mappings whose pages cannot hold tags: as on CheriBSD, those of a shared file.

#include "list.h"
#include "runtime.h"

#include <stdlib.h>

// The oldest first. One that holds tags is listed only if it covers part of an earlier one.
static struct mapping {
    uint64_t start;
    uint64_t end;
    bool holds_tags;
} *mappings;
size_t __checked_mapping_count;

void __checked_map(uint64_t address, uint64_t size, bool holds_tags) {
    const struct mapping added = {address, address + size, holds_tags};
    bool matters = !holds_tags;
    size_t kept = 0;
    for (size_t index = 0; index < __checked_mapping_count; index++) {
        const struct mapping each = mappings[index];
        if (each.start < added.start || each.end > added.end) {
            matters |= each.start < added.end && added.start < each.end;
            mappings[kept++] = each;
        }
    }
    if (matters) {
        mappings = or_give_up(reallocarray(mappings, kept + 1, sizeof added));
        mappings[kept++] = added;
    }
    __checked_mapping_count = kept;
}

bool __checked_holds_tags(uint64_t address) {
    for (size_t index = __checked_mapping_count; index-- > 0;)
        if (mappings[index].start <= address && address < mappings[index].end)
            return mappings[index].holds_tags;
    return true;
}
