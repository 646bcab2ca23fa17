// Tells the collector's signal handler whether it has interrupted a library. Between compartments,
// the thread's own registers are then in the trusted stack, where no scan can reach them.

#include "py/mpconfig.h"

#ifdef MICROPY_UNIX_SIGNAL_IN_LIBRARY

#ifdef __PURECAP_CC__

#include <purecap/stacks.h>

int mp_signal_interrupted_library(const void *context) {
    (void)context;
    return purecap_signal_interrupted_library();
}

#else

#include <stddef.h>
#include <ucontext.h>

// The program counter's bounds cover this program, and neither a library nor a trampoline.
int mp_signal_interrupted_library(const void *context) {
    const ucontext_t *interrupted = context;
    const size_t address = (size_t)interrupted->uc_mcontext.mc_capregs.cap_elr;
    const void *program = __builtin_cheri_program_counter_get();
    return address - __builtin_cheri_base_get(program) >= __builtin_cheri_length_get(program);
}

#endif

#endif
