#include "../../include/purecap/stacks.h"

void purecap_visit_stacks(void *bottom, void *top, void (*visit)(char *start, char *end)) {
    visit(bottom, top);
}

int purecap_signal_interrupted_library(void) {
    return 0;
}
