// Starts and ends threads, and holds the lock that lets one at a time run checked code.

#include "compartments.h"
#include "revoker.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FIRST_STACK_BYTES ((uint64_t)16 << 20)
// The host's frames hold three registers for each pointer, and the program cannot see them grow.
#define HOST_STACK_FACTOR 8
#define SPARE_STACK_BYTES ((uint64_t)256 << 10)
#define TIME_SLICE_NANOSECONDS 200000

_Atomic uint32_t __checked_attention;

static _Atomic uint32_t owner; // The running thread's number, or 0.
static _Atomic uint32_t waiting;
static _Atomic uint32_t threads_started;
static pthread_key_t at_thread_exit;

static _Thread_local struct {
    struct tagged_stack *first_stack;
    struct tagged_stack *stack;
    uint32_t number;
    volatile bool in_library;
} self;

static void acquire(void) {
    uint32_t current = 0;
    while (!atomic_compare_exchange_strong(&owner, &current, self.number)) {
        const int error = errno;
        const struct timespec slice = {0, TIME_SLICE_NANOSECONDS};
        waiting++;
        if (syscall(SYS_futex, &owner, FUTEX_WAIT_PRIVATE, current, &slice) && errno == ETIMEDOUT)
            __checked_attention = 1;
        waiting--;
        errno = error;
        current = 0;
    }
    __checked_use_stack(self.stack);
}

static void unlock(void) {
    owner = 0;
    if (waiting)
        syscall(SYS_futex, &owner, FUTEX_WAKE_PRIVATE, 1);
}

static void release(void) {
    __checked_save_stack();
    self.stack = __checked_stack;
    unlock();
}

void __checked_enter(void) {
    self.in_library = false;
    acquire();
    __checked_deliver_deferred_signals();
}

void __checked_leave(void) {
    __checked_before_waiting();
    for (;;) {
        release();
        self.in_library = true;
        // The call might wait for ever for a signal that has already come.
        if (!__checked_has_deferred_signals())
            return;
        __checked_enter();
    }
}

bool __checked_is_in_library(void) {
    return self.in_library;
}

void __checked_poll(void) {
    __checked_attention = 0;
    __checked_tend_epoch();
    if (waiting) {
        release();
        // Bounded, since the thread that was waiting may have been cancelled.
        for (int turn = 0; turn < 100 && !owner; turn++)
            sched_yield();
        acquire();
    }
    __checked_deliver_deferred_signals();
}

// glibc keeps thread-local variables at the top of the host's stack, which it reuses or unmaps.
static void clear_thread_local_tags(void) {
    pthread_attr_t attributes;
    void *bottom = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes))
        __checked_give_up("cannot find a thread's stack");
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
    __checked_clear_tags((uint64_t)&attributes, (uint64_t)bottom + size - (uint64_t)&attributes,
                         TAG_NEVER_SET);
}

// A thread can end anywhere, through cancellation.
static void end_thread(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    if (owner != self.number)
        acquire();
    __checked_end_crossings();
    for (struct tagged_stack *stack = self.first_stack, *next = NULL; stack; stack = next) {
        next = stack->next_of_own;
        __checked_unmap_stack(stack);
    }
    clear_thread_local_tags();
    unlock();
}

static void begin_thread(struct tagged_stack *stack) {
    self.first_stack = self.stack = stack;
    self.number = ++threads_started;
    pthread_setspecific(at_thread_exit, &self);
    acquire();
}

void __checked_start_first_thread(void) {
    struct tagged_stack *stack = __checked_map_stack(FIRST_STACK_BYTES);
    if (!stack || pthread_key_create(&at_thread_exit, end_thread))
        __checked_give_up("cannot map the tagged stack");
    begin_thread(stack);
}

struct thread_start {
    struct tagged_stack *stack;
    uint64_t record;
    sigset_t signals;
};

static void *run_thread(void *argument) {
    const struct thread_start start = *(struct thread_start *)argument;
    free(argument);
    begin_thread(start.stack);
    clear_thread_local_tags();
    pthread_sigmask(SIG_SETMASK, &start.signals, NULL);
    return (void *)__checked_run_thread(start.record);
}

int __checked_create_thread(uint64_t thread, uint64_t attributes, uint64_t record) {
    pthread_attr_t enlarged;
    if (attributes)
        enlarged = *(const pthread_attr_t *)attributes;
    else
        pthread_attr_init(&enlarged);
    size_t size = 0;
    pthread_attr_getstacksize(&enlarged, &size);
    pthread_attr_setstacksize(&enlarged, (size + SPARE_STACK_BYTES) * HOST_STACK_FACTOR);

    struct thread_start *start = malloc(sizeof *start);
    struct tagged_stack *stack = start ? __checked_map_stack(size + SPARE_STACK_BYTES) : NULL;
    if (!stack) {
        free(start);
        return EAGAIN;
    }
    // A handler could not run before the thread has its tagged stack.
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    *start = (struct thread_start){stack, record, usual};
    const int error = pthread_create((pthread_t *)thread, &enlarged, run_thread, start);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    if (error) {
        __checked_unmap_stack(stack);
        free(start);
    }
    return error;
}
