/* For a conservative collector. */
#ifndef PURECAP_STACKS_H
#define PURECAP_STACKS_H

/* Under the layout lowering, calls `visit` for each range in which the calling thread may keep
   pointers, between the frame at `bottom` and the one at `top`. Under --c18n those are parts of its
   own stack and of the library's. Spilled registers are 8 bytes apart in both. */
void purecap_visit_stacks(void *bottom, void *top, void (*visit)(char *start, char *end));

/* For a signal handler, before it calls the library itself: whether the signal came during a call
   that, between compartments, hides the caller's registers in the trusted stack. That is any
   library call under --c18n, one that may wait under --checked, and none otherwise. */
int purecap_signal_interrupted_library(void);

#endif
