// Says where and how a value lost its tag.

#include "revoker.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REMEMBERED_CASTS 4096

_Thread_local uint32_t __checked_site;

// Lines of a site's number, in hexadecimal, and its place. The linker marks the section's ends.
extern const char __start_purecap_sites[] __attribute__((weak));
extern const char __stop_purecap_sites[] __attribute__((weak));

static const char *const causes[TAG_CAUSE_MASK + 1] = {
    [TAG_NEVER_SET] = "it comes from static data, or from a large block written at once",
    [TAG_CONSTANT] = "it is a constant, such as NULL, and never had one",
    [TAG_CAST] = "it was made from a plain integer",
    [TAG_OVERWRITTEN] = "plain data was written over it",
    [TAG_COPIED_BADLY] = "it was copied in part, or between differently aligned places",
    [TAG_MOVED] = "arithmetic took it far out of bounds, or changed it while sealed",
    [TAG_PASSED_OVER] = "arithmetic derived it from the left operand, and the tag was on the right",
    [TAG_DERIVED_BADLY] = "it was widened, bounded inexactly, or sealed or unsealed wrongly",
    [TAG_CLEARED] = "it was cleared",
    [TAG_LOADED_WITHOUT_PERMISSION] = "it was loaded without permission to load capabilities",
    [TAG_UNWRITTEN] = "it comes from memory that was allocated, and never written",
    [TAG_FRAME_ENDED] =
        "it was kept here, and another compartment's frame that it points to has ended",
};

// Recent casts of a capability to a plain integer. An integer has no tag to carry its history.
static struct cast {
    uint64_t address;
    uint64_t metadata;
    uint32_t site;
} casts[REMEMBERED_CASTS];

static struct cast *cast_of(uint64_t address) {
    return &casts[address / GRANULE_BYTES % REMEMBERED_CASTS];
}

__attribute__((preserve_most)) uint32_t __checked_note_address(uint64_t address, uint64_t metadata,
                                                               uint32_t site) {
    *cast_of(address) = (struct cast){address, metadata, site};
    return 0;
}

uint32_t __checked_lost_here(enum checked_tag cause) {
    return __checked_site | cause;
}

// The last cast that gave this address, or else the nearest below it in the same object.
static const struct cast *cast_behind(uint64_t address) {
    const struct cast *nearest = NULL;
    for (const struct cast *each = casts; each < casts + REMEMBERED_CASTS; each++) {
        const bool is_inside =
            !(each->metadata & MORELLO_TYPE_MASK) &&
            morello_contains(morello_decode(each->address, each->metadata), address, 1);
        if (each->site && (each->address == address || is_inside) &&
            (!nearest || address - each->address < address - nearest->address))
            nearest = each;
    }
    return nearest;
}

// Every place with that number: a header's can be listed twice, and two hashes can be equal.
void __checked_print_site(const char *heading, uint32_t site, const char *rest) {
    dprintf(STDERR_FILENO, "  %-11s", heading);
    const char *last = NULL;
    for (const char *line = __start_purecap_sites; site && line < __stop_purecap_sites;) {
        char *place = NULL;
        const bool matches = strtoul(line, &place, 16) == site;
        line = (const char *)memchr(place, '\n', __stop_purecap_sites - place) + 1;
        if (matches && (!last || strncmp(last, place, line - place) != 0)) {
            dprintf(STDERR_FILENO, "%s%.*s", last ? " or" : "", (int)(line - place - 1), place);
            last = place;
        }
    }
    dprintf(STDERR_FILENO, "%s%s%s\n", last ? "" : " at no known line", *rest ? ": " : "", rest);
}

void __checked_print_tag_loss(uint64_t address, uint32_t tag) {
    const enum checked_tag cause = tag & TAG_CAUSE_MASK;
    if (cause == TAG_REVOKED) {
        dprintf(STDERR_FILENO, "  tag lost:   it was revoked, after its block was freed\n");
        __checked_print_block_history(tag);
        return;
    }
    __checked_print_site("tag lost:", tag & ~TAG_CAUSE_MASK,
                         causes[cause] ?: causes[TAG_NEVER_SET]);
    const struct cast *cast = cause == TAG_CAST ? cast_behind(address) : NULL;
    if (cast)
        __checked_print_site("before:", cast->site,
                             "a pointer to that object was cast to a plain integer");
}
