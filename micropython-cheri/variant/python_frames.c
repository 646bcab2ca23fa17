// A pool of C functions that only call the VM, one for each Python function. Any sampler sees them
// as frames, and function_slots.c says which Python function each stands for. They are compiled
// ahead of time, so a purecap process needs no executable memory of its own.

#include "py/bc.h"

#if MICROPY_CHERI_PYTHON_FRAMES

// clang-format off
#define EACH_16(DO, high) \
    DO(high##0) DO(high##1) DO(high##2) DO(high##3) \
    DO(high##4) DO(high##5) DO(high##6) DO(high##7) \
    DO(high##8) DO(high##9) DO(high##a) DO(high##b) \
    DO(high##c) DO(high##d) DO(high##e) DO(high##f)

#define EACH_256(DO, high) \
    EACH_16(DO, high##0) EACH_16(DO, high##1) EACH_16(DO, high##2) EACH_16(DO, high##3) \
    EACH_16(DO, high##4) EACH_16(DO, high##5) EACH_16(DO, high##6) EACH_16(DO, high##7) \
    EACH_16(DO, high##8) EACH_16(DO, high##9) EACH_16(DO, high##a) EACH_16(DO, high##b) \
    EACH_16(DO, high##c) EACH_16(DO, high##d) EACH_16(DO, high##e) EACH_16(DO, high##f)
// clang-format on

// Each slot as three hexadecimal digits.
#define EACH_SLOT(DO) EACH_256(DO, 0) EACH_256(DO, 1) EACH_256(DO, 2) EACH_256(DO, 3)

// A tail call would take the frame off the stack.
#define DEFINE_FRAME(slot) \
    __attribute__((disable_tail_calls)) static mp_vm_return_kind_t cheriscope_python_frame_##slot( \
        mp_code_state_t *code_state, mp_obj_t inject_exc) { \
        return mp_execute_bytecode(code_state, inject_exc); \
    }
EACH_SLOT(DEFINE_FRAME)

#define FRAME_ENTRY(slot) (void (*)(void)) cheriscope_python_frame_##slot,
void (*const cheriscope_python_frames[CHERISCOPE_FUNCTION_SLOTS])(void) = {EACH_SLOT(FRAME_ENTRY)};

#endif
