// Gives each thread a library stack and a trusted stack. From the lowest address up:
//
//   trusted stack (grows up) | guard | library stack | guard | the thread's own stack
//
// The library's must be the lower one, or callgrind takes the switch for a return.

#include "../../include/purecap/stacks.h"
#include "state.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <threads.h>

#define GUARD_BYTES ((size_t)64 << 10)
#define TRUSTED_BYTES ((size_t)256 << 10)
#define LIBRARY_BYTES ((size_t)8 << 20)
#define AREA_BYTES (TRUSTED_BYTES + GUARD_BYTES + LIBRARY_BYTES + GUARD_BYTES)

struct state {
    char *trusted_top;
    char *library_top;
    char *own_pointer; // Where the thread left its own stack.
    char *area;
};
_Static_assert(offsetof(struct state, trusted_top) == STATE_TRUSTED_TOP, "see state.h");
_Static_assert(offsetof(struct state, library_top) == STATE_LIBRARY_TOP, "see state.h");
_Static_assert(offsetof(struct state, own_pointer) == STATE_OWN_POINTER, "see state.h");

_Thread_local struct state __c18n_state;
static pthread_key_t __c18n_area_key;

static void __c18n_protect_guards(char *area, int protection) {
    mprotect(area + TRUSTED_BYTES, GUARD_BYTES, protection);
    mprotect(area + AREA_BYTES - GUARD_BYTES, GUARD_BYTES, protection);
}

static void __c18n_adopt(char *area) {
    __c18n_protect_guards(area, PROT_NONE);
    __c18n_state = (struct state){area, area + AREA_BYTES - GUARD_BYTES, NULL, area};
}

// glibc gives the stack to a later thread.
static void __c18n_release(void *area) {
    __c18n_protect_guards(area, PROT_READ | PROT_WRITE);
}

static void __c18n_start(void) {
    char *area = mmap(NULL, AREA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED || pthread_key_create(&__c18n_area_key, __c18n_release)) {
        perror("purecap-cc: cannot set up the library stack");
        abort();
    }
    __c18n_adopt(area);
}
__attribute__((used, section(".preinit_array"))) static void (*const at_start)(void) = __c18n_start;

struct thread_start {
    void *(*routine)(void *);
    void *argument;
    sigset_t signals;
};

static void *__c18n_run_thread(void *record) {
    const struct thread_start start = *(struct thread_start *)record;
    free(record);
    pthread_attr_t attributes;
    void *area = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes))
        abort();
    pthread_attr_getstack(&attributes, &area, &size);
    pthread_attr_destroy(&attributes);
    __c18n_adopt(area);
    pthread_setspecific(__c18n_area_key, area);
    pthread_sigmask(SIG_SETMASK, &start.signals, NULL);
    return start.routine(start.argument);
}

// The area is the bottom of the thread's own mapping, so it is lower under valgrind too.
int __c18n_pthread_create(pthread_t *thread, const pthread_attr_t *given, void *(*routine)(void *),
                          void *argument) {
    pthread_attr_t attributes;
    if (given)
        attributes = *given;
    else
        pthread_attr_init(&attributes);
    size_t size = 0;
    pthread_attr_getstacksize(&attributes, &size);
    pthread_attr_setstacksize(&attributes, size + AREA_BYTES);

    struct thread_start *start = malloc(sizeof *start);
    if (!start)
        return EAGAIN;
    // A handler could not call the library before the thread has its stacks.
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    *start = (struct thread_start){routine, argument, usual};
    const int error = pthread_create(thread, &attributes, __c18n_run_thread, start);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    if (error)
        free(start);
    return error;
}

// The thread's int comes back in the register that a pointer would, and thrd_join keeps no more.
int __c18n_thrd_create(thrd_t *thread, thrd_start_t routine, void *argument) {
    const int error =
        __c18n_pthread_create(thread, NULL, (void *(*)(void *))(void (*)(void))routine, argument);
    return error ? thrd_error : thrd_success;
}

void purecap_visit_stacks(void *bottom, void *top, void (*visit)(char *start, char *end)) {
    const struct state state = __c18n_state;
    if ((char *)bottom < state.library_top && (char *)top > state.library_top) {
        visit(bottom, state.library_top);
        bottom = state.own_pointer;
    }
    visit(bottom, top);
}

int purecap_signal_interrupted_library(void) {
    return __c18n_state.trusted_top != __c18n_state.area;
}
