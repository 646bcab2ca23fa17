// Stack roots under purecap-cc's layout lowering, which no CHERI machine needs: registers are
// spilled 8 bytes apart, and with c18n a thread has more than one stack.

#include "py/gc.h"

#ifdef __PURECAP_CC_LAYOUT__

#include <purecap/stacks.h>

#define SPILL_BYTES (8)

static void collect_range(char *start, char *end) {
    for (size_t phase = 0; phase < sizeof(void *); phase += SPILL_BYTES) {
        size_t slots = (end - start + SPILL_BYTES - phase) / sizeof(void *);
        gc_collect_root((void **)(start + phase), slots);
    }
}

void mp_layout_collect_stack(void *bottom, void *top) {
    purecap_visit_stacks(bottom, top, collect_range);
}

#endif
