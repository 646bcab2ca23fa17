// Each thread's tagged stack, and the lock that lets one thread at a time run checked code.

#include "runtime.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define GUARD_BYTES ((uint64_t)1 << 20)
#define FIRST_STACK_BYTES ((uint64_t)16 << 20)
// The host's frames hold three registers for each pointer, and the program cannot see them grow.
#define HOST_STACK_FACTOR 8
#define SPARE_STACK_BYTES ((uint64_t)256 << 10)
#define TIME_SLICE_NANOSECONDS 200000

uint64_t __checked_stack_pointer;
uint64_t __checked_stack_metadata;
_Atomic uint32_t __checked_attention;

static _Atomic uint32_t owner; // The running thread's number, or 0.
static _Atomic uint32_t waiting;
static _Atomic uint32_t threads_started;
static pthread_key_t at_thread_exit;

struct tagged_stack {
    char *mapping;
    uint64_t mapped_bytes;
    uint64_t base;
    uint64_t pointer;
    uint64_t metadata;
};

static _Thread_local struct {
    struct tagged_stack stack;
    uint32_t number;
    volatile bool in_library;
} self;

static bool map_stack(struct tagged_stack *stack, uint64_t size) {
    size = morello_representable_length(__builtin_align_up(size, (uint64_t)getpagesize()));
    const uint64_t alignment = morello_alignment(size);
    stack->mapped_bytes = GUARD_BYTES + alignment + size;
    stack->mapping = mmap(NULL, stack->mapped_bytes, PROT_NONE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stack->mapping == MAP_FAILED)
        return false;
    stack->base = __builtin_align_up((uint64_t)stack->mapping + GUARD_BYTES, alignment);
    stack->pointer = stack->base + size;
    stack->metadata = MORELLO_READ_WRITE | morello_encode(stack->base, size);
    __checked_clear_tags(stack->base, size, TAG_NEVER_SET);
    return mprotect((void *)stack->base, size, PROT_READ | PROT_WRITE) == 0;
}

uint64_t __checked_allocate_on_stack(uint64_t size, uint64_t alignment) {
    if (size >= __checked_stack_pointer - self.stack.base) {
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV); // As any other stack overflow does, by running into the guard.
    }
    size = morello_representable_length(size);
    alignment = (alignment | morello_alignment(size) | GRANULE_BYTES);
    alignment = UINT64_C(1) << (63 - __builtin_clzll(alignment));
    __checked_stack_pointer = (__checked_stack_pointer - size) & -alignment;
    return MORELLO_READ_WRITE | morello_encode(__checked_stack_pointer, size);
}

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
    __checked_stack_pointer = self.stack.pointer;
    __checked_stack_metadata = self.stack.metadata;
}

static void release(void) {
    self.stack.pointer = __checked_stack_pointer;
    owner = 0;
    if (waiting)
        syscall(SYS_futex, &owner, FUTEX_WAKE_PRIVATE, 1);
}

void __checked_enter(void) {
    self.in_library = false;
    acquire();
    __checked_deliver_deferred_signals();
}

void __checked_leave(void) {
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
    if (waiting) {
        release();
        // Bounded, since the thread that was waiting may have been cancelled.
        for (int turn = 0; turn < 100 && !owner; turn++)
            sched_yield();
        acquire();
    }
    __checked_deliver_deferred_signals();
}

// A thread can end anywhere, through cancellation.
static void end_thread(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    if (owner == self.number)
        release();
    munmap(self.stack.mapping, self.stack.mapped_bytes);
}

void __checked_start_first_thread(void) {
    if (pthread_key_create(&at_thread_exit, end_thread) ||
        !map_stack(&self.stack, FIRST_STACK_BYTES))
        __checked_give_up("cannot map the tagged stack");
    self.number = ++threads_started;
    pthread_setspecific(at_thread_exit, &self);
    acquire();
}

struct thread_start {
    struct tagged_stack stack;
    uint64_t record;
    sigset_t signals;
};

// glibc keeps thread-local variables at the top of the host's stack, which it reuses.
static void clear_thread_local_tags(void) {
    pthread_attr_t attributes;
    void *bottom = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes))
        __checked_give_up("cannot find a new thread's stack");
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
    __checked_clear_tags((uint64_t)&attributes, (uint64_t)bottom + size - (uint64_t)&attributes,
                         TAG_NEVER_SET);
}

static void *run_thread(void *argument) {
    const struct thread_start start = *(struct thread_start *)argument;
    free(argument);
    self.stack = start.stack;
    self.number = ++threads_started;
    pthread_setspecific(at_thread_exit, &self);
    clear_thread_local_tags();
    acquire();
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

    struct tagged_stack stack;
    struct thread_start *start = malloc(sizeof *start);
    if (!start || !map_stack(&stack, size + SPARE_STACK_BYTES)) {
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
        munmap(stack.mapping, stack.mapped_bytes);
        free(start);
    }
    return error;
}
