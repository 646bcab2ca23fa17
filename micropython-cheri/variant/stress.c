// With MICROPY_COLLECT_ALWAYS in the environment, every allocation starts a collection. A root that
// the collector misses then shows at once.

#include <stdlib.h>

#include "py/mpstate.h"

void mp_stress_init(void) {
    if (getenv("MICROPY_COLLECT_ALWAYS"))
        MP_STATE_MEM(gc_alloc_threshold) = 0;
}
