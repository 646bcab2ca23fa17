// Each thread's compartment state, as the trampolines address it.
#ifndef PURECAP_C18N_STATE_H
#define PURECAP_C18N_STATE_H

#define STATE_TRUSTED_TOP 0
#define STATE_LIBRARY_TOP 8
#define STATE_OWN_POINTER 16

// The caller's five saved registers, and its stack pointer.
#define TRUSTED_FRAME_BYTES 48
// The end of a jmp_buf is room for more signals than exist.
#define JUMP_BUFFER_TRUSTED_TOP 192

#endif
