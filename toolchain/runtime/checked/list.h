// A growing array, in the library's heap.
#ifndef PURECAP_CHECKED_LIST_H
#define PURECAP_CHECKED_LIST_H

#include "runtime.h"

#include <stdlib.h>

#define LIST_OF(type) \
    struct { \
        type *items; \
        size_t count; \
        size_t capacity; \
    }

static inline void *or_give_up(void *memory) {
    if (!memory)
        __checked_give_up("out of memory");
    return memory;
}

#define APPEND(list, ...) \
    do { \
        if ((list).count == (list).capacity) { \
            (list).capacity = 2 * (list).capacity + 16; \
            (list).items = \
                or_give_up(reallocarray((list).items, (list).capacity, sizeof *(list).items)); \
        } \
        (list).items[(list).count++] = (__VA_ARGS__); \
    } while (0)

typedef LIST_OF(uint64_t) address_list;

#endif
