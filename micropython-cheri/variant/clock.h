#ifndef MICROPY_INCLUDED_CHERI_CLOCK_H
#define MICROPY_INCLUDED_CHERI_CLOCK_H

#include <stddef.h>
#include <time.h>

#define NANOSECONDS_PER_SECOND (1000000000)

static inline size_t cheriscope_clock_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (size_t)now.tv_sec * NANOSECONDS_PER_SECOND + (size_t)now.tv_nsec;
}

#endif
