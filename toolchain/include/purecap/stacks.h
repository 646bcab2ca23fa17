/* For a conservative collector, under the layout lowering. */
#ifndef PURECAP_STACKS_H
#define PURECAP_STACKS_H

/* Calls `visit` for each range in which the calling thread may keep pointers, between the frame at
   `bottom` and the one at `top`. Under --c18n those are parts of its own stack, of the library's
   and of the trusted one. Spilled registers are 8 bytes apart in all of them. */
void purecap_visit_stacks(void *bottom, void *top, void (*visit)(char *start, char *end));

#endif
