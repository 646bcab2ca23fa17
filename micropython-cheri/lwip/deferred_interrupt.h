// Precedes unix_mphal.c. Its handler of Ctrl-C would otherwise jump out of whatever it interrupted,
// and might leave the stack's lock held. With this, the interpreter raises the exception later.
#ifndef CHERISCOPE_DEFERRED_INTERRUPT_H
#define CHERISCOPE_DEFERRED_INTERRUPT_H

#include "py/mpconfig.h"

#undef MICROPY_ASYNC_KBD_INTR
#define MICROPY_ASYNC_KBD_INTR (0)

#endif
