// The library's own versions would call back with plain addresses, and drop the elements' tags.

#include "adapters/boundary.h"

typedef int (*comparison)(const void *, const void *);
typedef int (*comparison_in_context)(const void *, const void *, void *);

void *__purecap_bsearch(const void *key, char *items, size_t count, size_t size,
                        comparison compare) {
    for (size_t low = 0, high = count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const int order = compare(key, items + middle * size);
        if (order == 0)
            return items + middle * size;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}

// A merge sort, so that equal elements end up as glibc leaves them.
static void sort(char *items, size_t count, size_t size, comparison_in_context compare,
                 void *context, char *spare) {
    if (count < 2)
        return;
    const size_t middle = count / 2 * size;
    sort(items, count / 2, size, compare, context, spare);
    sort(items + middle, count - count / 2, size, compare, context, spare);
    size_t left = 0;
    size_t right = middle;
    size_t merged = 0;
    for (; left < middle; merged += size) {
        size_t *next = right == count * size || compare(items + left, items + right, context) <= 0
                           ? &left
                           : &right;
        __builtin_memcpy(spare + merged, items + *next, size);
        *next += size;
    }
    __builtin_memcpy(items, spare, merged);
}

void __purecap_qsort_r(char *items, size_t count, size_t size, comparison_in_context compare,
                       void *context) {
    char *spare = allocate(product(count, size));
    if (!spare)
        refuse_at_run_time("qsort has run out of memory");
    sort(items, count, size, compare, context, spare);
    release(spare);
}

// A function ignores an argument beyond its own.
void __purecap_qsort(char *items, size_t count, size_t size, comparison compare) {
    __purecap_qsort_r(items, count, size, (comparison_in_context)(void (*)(void))compare, NULL);
}
