// In the host's c18n model, a trampoline for each function of stack.h. purecap-cc makes them only
// for the C library. On a board, the run-time linker makes these, since the stack is a library.

#include "c18n/trampoline.inc"

trampoline stack_start, 2, stack_start
trampoline stack_finish, 0, stack_finish
trampoline stack_open, 1, stack_open
trampoline stack_close, 1, stack_close
trampoline stack_set_option, 3, stack_set_option
trampoline stack_bind, 2, stack_bind
trampoline stack_listen, 2, stack_listen
trampoline stack_accept, 2, stack_accept
trampoline stack_connect, 2, stack_connect
trampoline stack_local_endpoint, 1, stack_local_endpoint
trampoline stack_send, 4, stack_send
trampoline stack_receive, 4, stack_receive
trampoline stack_poll, 3, stack_poll

// purecap-cc links only the objects that bear the mark of its ABI.
.section .purecap_cc.layout, "", @progbits
