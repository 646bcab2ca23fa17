// The library's own versions would call back with plain addresses, and drop the elements' tags.

#include "adapters/boundary.h"

typedef int (*comparison)(const void *, const void *);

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
static void sort(char *items, size_t count, size_t size, comparison compare, char *spare) {
    if (count < 2)
        return;
    const size_t middle = count / 2 * size;
    sort(items, count / 2, size, compare, spare);
    sort(items + middle, count - count / 2, size, compare, spare);
    size_t left = 0;
    size_t right = middle;
    size_t merged = 0;
    for (; left < middle; merged += size) {
        size_t *next =
            right == count * size || compare(items + left, items + right) <= 0 ? &left : &right;
        __builtin_memcpy(spare + merged, items + *next, size);
        *next += size;
    }
    __builtin_memcpy(items, spare, merged);
}

void __purecap_qsort(char *items, size_t count, size_t size, comparison compare) {
    char *spare = allocate(product(count, size));
    if (!spare)
        refuse_at_run_time("qsort has run out of memory");
    sort(items, count, size, compare, spare);
    release(spare);
}
