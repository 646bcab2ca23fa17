// What CheriBSD's C library and run-time linker tell the probe. programs.sh sets the variables.

#include <stdbool.h>
#include <stdlib.h>

bool malloc_revoke_enabled(void) {
    return getenv("STAND_IN_REVOKING") != NULL;
}

size_t dl_c18n_get_trampoline_target(const void *function) {
    return getenv("STAND_IN_WRAPPING") ? (size_t)function : 0;
}
