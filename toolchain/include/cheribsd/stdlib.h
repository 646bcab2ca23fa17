/* CheriBSD adds these, to ask about and to force the revocation of freed memory. */
#include_next <stdlib.h>

_Bool malloc_revoke_enabled(void);
int malloc_revoke_quarantine_force_flush(void);
