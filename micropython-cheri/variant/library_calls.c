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

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#ifdef __riscv
#define INTERRUPTED_AT(context) ((context)->uc_mcontext.mc_capregs.cp_sepcc)
#else
#define INTERRUPTED_AT(context) ((context)->uc_mcontext.mc_capregs.cap_elr)
#endif

// The program counter's bounds cover this program, and neither a library nor a trampoline. A
// function pointer's would not do: it may be a trampoline itself.
static bool is_outside_program(size_t address) {
    const void *program = __builtin_cheri_program_counter_get();
    return address - __builtin_cheri_base_get(program) >= __builtin_cheri_length_get(program);
}

// A thread in a trampoline between two of the program's own functions counts as in a library too,
// and is simply asked again.
int mp_signal_interrupted_library(const void *context) {
    const ucontext_t *interrupted = context;
    return is_outside_program((size_t)INTERRUPTED_AT(interrupted));
}

static bool returns_through_trampoline(void) {
    return is_outside_program((size_t)__builtin_return_address(0));
}

// From CheriBSD 26.07 the program's own function pointers have trampolines. Those normally just
// jump. One that made a full crossing would put the caller's registers out of the scan's reach.
__attribute__((constructor)) static void refuse_hidden_registers(void) {
    bool (*volatile pointer)(void) = returns_through_trampoline;
    if (pointer()) {
        fputs("micropython: c18n hides registers from the garbage collector in calls through"
              " function pointers; unset LD_COMPARTMENT_NO_FAST_PATH\n",
              stderr);
        exit(EXIT_FAILURE);
    }
}

#endif

#endif
