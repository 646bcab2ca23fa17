// setjmp must be entered from its caller's own frame, so its gate cannot be written in C. Compiled
// code restores the tagged stack itself, each time that the call returns.

.macro gate name, target
    .text
    .globl __purecap_\name
    .type __purecap_\name, @function
__purecap_\name:
    .cfi_startproc
    pushq %rcx // sigsetjmp's second argument, which follows the three parts of the first.
    .cfi_adjust_cfa_offset 8
    call __checked_prepare_jump_buffer
    popq %rsi
    .cfi_adjust_cfa_offset -8
    movq %rax, %rdi
    jmp \target@PLT
    .cfi_endproc
    .size __purecap_\name, . - __purecap_\name
.endm

gate setjmp, setjmp
gate _setjmp, _setjmp
gate __sigsetjmp, __sigsetjmp

.section .note.GNU-stack, "", @progbits
