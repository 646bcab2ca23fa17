// Morello's capability format. A capability is an address and 64 bits of metadata:
//
//   63:46 permissions   45:31 object type   30 small   29:16 top   15:0 bottom
//
// "Small" bounds (under 16 KiB) keep the low bits of the base and the top exactly. Otherwise the
// three low bits of each hold an inverted exponent, and the bounds are in units of 2^exponent.
// The address supplies the upper bits, so it must stay in a window of 2^16 units around them.
#ifndef PURECAP_CHECKED_MORELLO_H
#define PURECAP_CHECKED_MORELLO_H

#include <stdbool.h>
#include <stdint.h>

#define MORELLO_PERMISSION_SHIFT 46
#define MORELLO_PERMISSION(bit) (UINT64_C(1) << (MORELLO_PERMISSION_SHIFT + (bit)))
#define MORELLO_GLOBAL MORELLO_PERMISSION(0)
#define MORELLO_EXECUTIVE MORELLO_PERMISSION(1)
#define MORELLO_CHANGE_MAPPING MORELLO_PERMISSION(2) // Left to software. CheriBSD calls it SW_VMEM.
#define MORELLO_MUTABLE_LOAD MORELLO_PERMISSION(6)
#define MORELLO_UNSEAL MORELLO_PERMISSION(10)
#define MORELLO_SEAL MORELLO_PERMISSION(11)
#define MORELLO_STORE_LOCAL_CAP MORELLO_PERMISSION(12)
#define MORELLO_STORE_CAP MORELLO_PERMISSION(13)
#define MORELLO_LOAD_CAP MORELLO_PERMISSION(14)
#define MORELLO_EXECUTE MORELLO_PERMISSION(15)
#define MORELLO_STORE MORELLO_PERMISSION(16)
#define MORELLO_LOAD MORELLO_PERMISSION(17)

#define MORELLO_READING (MORELLO_LOAD | MORELLO_LOAD_CAP | MORELLO_MUTABLE_LOAD)
#define MORELLO_WRITING (MORELLO_STORE | MORELLO_STORE_CAP | MORELLO_STORE_LOCAL_CAP)
#define MORELLO_READ_ONLY (MORELLO_GLOBAL | MORELLO_READING)
#define MORELLO_READ_WRITE (MORELLO_READ_ONLY | MORELLO_WRITING)

#define MORELLO_TYPE_SHIFT 31
#define MORELLO_TYPE_MASK (UINT64_C(0x7fff) << MORELLO_TYPE_SHIFT)
#define MORELLO_SENTRY (UINT64_C(1) << MORELLO_TYPE_SHIFT)

#define MORELLO_SMALL (UINT64_C(1) << 30)
#define MORELLO_BOUNDS_MASK ((MORELLO_SMALL << 1) - 1)
#define MORELLO_SMALL_LIMIT 0x4000
#define MORELLO_TOP_SHIFT 16
#define MORELLO_TOP_MASK 0x3fff
#define MORELLO_BOTTOM_MASK 0xffff
#define MORELLO_LARGEST_EXPONENT 50
// An address's top byte holds flags, which bounds and accesses ignore.
#define MORELLO_FLAGS_SHIFT 56

// A function pointer: sealed, and with zero bounds bits, which stand for the whole address space.
#define MORELLO_CODE (MORELLO_READ_ONLY | MORELLO_EXECUTE | MORELLO_EXECUTIVE | MORELLO_SENTRY)

typedef struct {
    __attribute__((
        aligned(16))) uint64_t base; // Checked code can then copy the two without a call.
    uint64_t length; // The whole address space is one byte longer than this can say.
} morello_bounds;

static inline uint64_t morello_without_flags(uint64_t address) {
    return (uint64_t)((int64_t)(address << 8) >> 8);
}

static inline unsigned morello_exponent(uint64_t metadata) {
    if (metadata & MORELLO_SMALL)
        return 0;
    return ~(unsigned)((metadata >> MORELLO_TOP_SHIFT & 7) << 3 | (metadata & 7)) & 63;
}

__attribute__((always_inline)) static inline morello_bounds morello_decode(uint64_t address,
                                                                           uint64_t metadata) {
    const unsigned exponent = morello_exponent(metadata);
    morello_bounds bounds = {0, UINT64_MAX};
    if (exponent >= MORELLO_LARGEST_EXPONENT)
        return bounds;
    const bool small = (metadata & MORELLO_SMALL) != 0;
    const uint64_t mantissa = small ? ~UINT64_C(0) : ~UINT64_C(7);
    const uint64_t bottom = metadata & mantissa;
    const uint64_t top = metadata >> MORELLO_TOP_SHIFT & mantissa;
    // The window starts at the eighth of its size that is next below the one holding the base.
    const uint64_t window = (bottom - 0x2000) & 0xe000;
    const uint64_t units = morello_without_flags(address) >> exponent;
    bounds.base = (units - ((units - window) & MORELLO_BOTTOM_MASK) +
                   ((bottom - window) & MORELLO_BOTTOM_MASK))
                  << exponent;
    bounds.length = (((top - bottom) & MORELLO_TOP_MASK) | (small ? 0 : MORELLO_SMALL_LIMIT))
                    << exponent;
    return bounds;
}

static inline bool morello_contains(morello_bounds bounds, uint64_t address, uint64_t size) {
    const uint64_t offset = morello_without_flags(address) - bounds.base;
    return offset <= bounds.length && size <= bounds.length - offset;
}

// Whether moving the address leaves the bounds as they were. If not, the tag is lost.
static inline bool morello_can_move(uint64_t from, uint64_t to, uint64_t metadata) {
    return !(metadata & MORELLO_TYPE_MASK) &&
           morello_decode(from, metadata).base == morello_decode(to, metadata).base;
}

// The bounds bits of the smallest bounds that cover the range.
static inline uint64_t morello_encode(uint64_t base, uint64_t length) {
    base = morello_without_flags(base);
    if (length < MORELLO_SMALL_LIMIT)
        return MORELLO_SMALL | ((base + length) & MORELLO_TOP_MASK) << MORELLO_TOP_SHIFT |
               (base & MORELLO_BOTTOM_MASK);
    for (unsigned exponent = 49 - (unsigned)__builtin_clzll(length);; exponent++) {
        if (exponent >= MORELLO_LARGEST_EXPONENT)
            return 0;
        const unsigned shift = exponent + 3;
        const uint64_t bottom = base >> shift << 3;
        const uint64_t top = (((base + length - 1) >> shift) + 1) << 3;
        if (top - bottom < 2 * (uint64_t)MORELLO_SMALL_LIMIT)
            return ((top & MORELLO_TOP_MASK) | (~exponent >> 3 & 7)) << MORELLO_TOP_SHIFT |
                   (bottom & MORELLO_BOTTOM_MASK) | (~exponent & 7);
    }
}

// What the base and the length must be multiples of, for bounds of this length to be exact.
static inline uint64_t morello_alignment(uint64_t length) {
    if (length < MORELLO_SMALL_LIMIT)
        return 1;
    const unsigned exponent = morello_exponent(morello_encode(0, length));
    return UINT64_C(8) << (exponent < MORELLO_LARGEST_EXPONENT ? exponent
                                                               : MORELLO_LARGEST_EXPONENT);
}

static inline uint64_t morello_representable_length(uint64_t length) {
    const uint64_t alignment = morello_alignment(length);
    return (length + alignment - 1) & -alignment;
}

#endif
