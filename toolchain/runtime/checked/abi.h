// What the checked lowering and its run time agree on.
//
// A capability is passed as three arguments: address, metadata and tag. A function with no pointer
// among its parameters or as its result therefore has the host's own calling convention.
#ifndef PURECAP_CHECKED_ABI_H
#define PURECAP_CHECKED_ABI_H

#include "morello.h"

// Each 16 bytes of memory have a 32-bit tag, in an array at TAGS_START.
#define TAGS_START 0x7fff8000
#define GRANULE_SHIFT 4
#define GRANULE_BYTES 16

// Compiled code loads and stores the capabilities in a smaller global with no check.
#define LARGE_GLOBAL_BYTES 4096

// A tag is TAG_VALID, or else says how it was lost, with the number of the source line above that.
// It travels with its value, so a fault can name the line at no cost to the program.
#define TAG_CAUSE_MASK 15U
enum checked_tag {
    TAG_NEVER_SET,
    TAG_VALID,
    TAG_CONSTANT,
    TAG_CAST,
    TAG_OVERWRITTEN,
    TAG_COPIED_BADLY,
    TAG_MOVED,
    TAG_PASSED_OVER,
    TAG_DERIVED_BADLY,
    TAG_CLEARED,
    TAG_LOADED_WITHOUT_PERMISSION,
    TAG_UNWRITTEN,
    TAG_REVOKED, // Above this one is the number of the block's history, and not of a line.
    TAG_FRAME_ENDED,
};

enum checked_access {
    ACCESS_LOAD,
    ACCESS_STORE,
    ACCESS_LOAD_CAPABILITY,
    // A stored capability needs more permissions if it is tagged, and more again if it is local.
    ACCESS_STORE_UNTAGGED,
    ACCESS_STORE_CAPABILITY,
    ACCESS_STORE_LOCAL_CAPABILITY,
    ACCESS_BRANCH,
    ACCESS_FREE,
};

// The link defines one for each compartment, and binds each file's __checked_home to its own.
struct checked_compartment {
    const char *name;
};

// What a compartment gets for a variable that it may not reach: no permission but to be stored.
#define REFUSED_METADATA MORELLO_GLOBAL
// A callee returns to another compartment through this: no permissions, and a type with no key.
#define RETURN_METADATA (MORELLO_GLOBAL | MORELLO_SENTRY << 1 | MORELLO_SMALL)
// A caller says how many of its arguments are floating-point in this half of a word, and how many
// other parts they have in the lower half.
#define FLOAT_COUNT_SHIFT 32

// A global variable. The start-up code encodes its bounds into *metadata.
struct checked_object {
    uint64_t address;
    uint64_t size;
    uint64_t permissions;
    uint64_t *metadata;
};

// A capability in a global's initial value, whose address is already in place.
struct checked_relocation {
    uint64_t *slot;
    uint64_t target;
    const uint64_t *metadata; // Null for code.
};

#endif
