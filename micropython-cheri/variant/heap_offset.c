// MICROPY_HEAP_OFFSET in the environment moves the heap by that many bytes.

#include <stdlib.h>

#include "py/mpconfig.h"

unsigned long cheriscope_heap_offset(void) {
    const char *offset = getenv("MICROPY_HEAP_OFFSET");
    return offset ? strtoul(offset, NULL, 10) : 0;
}
