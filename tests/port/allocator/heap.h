// What the allocator needs of the rest of MicroPython, and a seeded generator.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "py/gc.h"
#include "py/runtime.h"

#define BLOCK ((size_t)MICROPY_BYTES_PER_GC_BLOCK)
#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

void fail(const char *condition, int line);
void start_heap(size_t bytes, unsigned long seed);
size_t random_below(size_t limit);
// As likely to be in any one power of two as in another.
size_t random_size(unsigned bits);

extern size_t finalisers_run;
