// A call into a shared library, as CheriBSD's run-time linker makes it: save the caller's registers
// in a trusted frame, clear what the callee must not see, switch stack, and undo it all afterwards.
//
// A signal can arrive between any two instructions, and its handler may scan for pointers. So a
// frame is claimed before it is filled, and released after it has been read.

#include "c18n/state.h"

#define STATE(field) %fs:__c18n_state@tpoff + field

.macro begin name
    .section .text.__c18n_trampoline.\name, "ax", @progbits
    .globl __c18n_trampoline.\name
    .type __c18n_trampoline.\name, @function
    .p2align 4
__c18n_trampoline.\name:
    .cfi_startproc
.endm

.macro finish name
    .cfi_endproc
    .size __c18n_trampoline.\name, . - __c18n_trampoline.\name
.endm

.macro clear registers:vararg
    .irp register, \registers
    xorl %\register, %\register
    .endr
.endm

// `arguments` counts the integer registers in use.
.macro enter_library arguments
    pushq %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    movq %rsp, %rbp
    .cfi_def_cfa_register %rbp

    movq STATE(STATE_TRUSTED_TOP), %r11
    addq $TRUSTED_FRAME_BYTES, STATE(STATE_TRUSTED_TOP)
    movq %rbx, 0(%r11)
    movq %r12, 8(%r11)
    movq %r13, 16(%r11)
    movq %r14, 24(%r11)
    movq %r15, 32(%r11)
    movq %rsp, 40(%r11)

    // The library's stack lies below the thread's own. A callback or a signal handler is on it
    // already, and stays: callgrind would drop the library's frames if the stack pointer rose.
    cmpq STATE(STATE_LIBRARY_TOP), %rsp
    jb 1f
    movq %rsp, STATE(STATE_OWN_POINTER)
    movq STATE(STATE_LIBRARY_TOP), %rsp
1:
    clear ebx, r10d, r11d, r12d, r13d, r14d, r15d
    .set position, 0
    .irp register, edi, esi, edx, ecx, r8d, r9d
    .if position >= \arguments
    clear \register
    .endif
    .set position, position + 1
    .endr
.endm

.macro trampoline name, arguments, target
    begin \name
    enter_library \arguments
    call \target@PLT

    movq STATE(STATE_TRUSTED_TOP), %r11
    movq 0-TRUSTED_FRAME_BYTES(%r11), %rbx
    movq 8-TRUSTED_FRAME_BYTES(%r11), %r12
    movq 16-TRUSTED_FRAME_BYTES(%r11), %r13
    movq 24-TRUSTED_FRAME_BYTES(%r11), %r14
    movq 32-TRUSTED_FRAME_BYTES(%r11), %r15
    movq 40-TRUSTED_FRAME_BYTES(%r11), %rsp
    subq $TRUSTED_FRAME_BYTES, STATE(STATE_TRUSTED_TOP)
    clear ecx, esi, edi, r8d, r9d, r10d, r11d
    popq %rbp
    .cfi_def_cfa %rsp, 8
    ret
    finish \name
.endm

// It returns twice, so it cannot have a frame. It notes how much of the trusted stack is in use.
.macro setjmp_trampoline name, arguments, target
    begin \name
    movq STATE(STATE_TRUSTED_TOP), %r11
    movq %r11, JUMP_BUFFER_TRUSTED_TOP(%rdi)
    jmp \target@PLT
    finish \name
.endm

// It never returns, so it releases its own frame and those of every call that it abandons.
.macro longjmp_trampoline name, arguments, target
    begin \name
    enter_library \arguments
    movq JUMP_BUFFER_TRUSTED_TOP(%rdi), %r11
    movq %r11, STATE(STATE_TRUSTED_TOP)
    call \target@PLT
    ud2
    finish \name
.endm

.section .note.GNU-stack, "", @progbits
