/* CheriBSD adds EPROT. */
#include_next <errno.h>

#include <purecap/faults.h>
