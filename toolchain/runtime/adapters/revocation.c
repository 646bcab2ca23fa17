// CheriBSD's functions for its revoker, which the system's library lacks.

#include "adapters/boundary.h"

#include <errno.h>

#ifndef __CHERI_PURE_CAPABILITY__
#define __checked_revokes() false
#define __checked_revoke_all() false
#endif

bool __purecap_malloc_revoke_enabled(void) {
    return __checked_revokes();
}

int __purecap_malloc_revoke_quarantine_force_flush(void) {
    return __checked_revoke_all() ? 0 : ENOTSUP;
}
