/* CheriBSD's signal for a capability fault, and its causes. */
#include_next <signal.h>

#include <purecap/faults.h>
