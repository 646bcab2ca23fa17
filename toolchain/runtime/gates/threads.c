// Whatever the thread library would hold for the program is kept here, where it keeps its tag.

#include "adapters/boundary.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>

#define MOST_KEYS 128
#define LIBRARY_MUTEX_BYTES 40

static struct {
    bool is_used;
    void (*destructor)(void *);
} keys[MOST_KEYS];
static unsigned keys_created;
static _Thread_local void *values[MOST_KEYS];

// Keys are not reused, so no thread can find an earlier key's value under a new one.
int __purecap_pthread_key_create(pthread_key_t *key, void (*destructor)(void *)) {
    if (keys_created == MOST_KEYS)
        return EAGAIN;
    keys[keys_created].is_used = true;
    keys[keys_created].destructor = destructor;
    *key = keys_created++;
    return 0;
}

int __purecap_pthread_key_delete(pthread_key_t key) {
    keys[key].is_used = false;
    return 0;
}

void *__purecap_pthread_getspecific(pthread_key_t key) {
    return values[key];
}

int __purecap_pthread_setspecific(pthread_key_t key, void *value) {
    values[key] = value;
    return 0;
}

// Runs the destructors, and boxes the thread's result for pthread_join.
static narrow finish_thread(void *result) {
    for (unsigned key = 0; key < keys_created; key++) {
        void *value = values[key];
        values[key] = NULL;
        if (value && keys[key].is_used && keys[key].destructor)
            keys[key].destructor(value);
    }
    void **box = result ? allocate(sizeof result) : NULL;
    if (box)
        *box = result;
    return NARROW(box);
}

struct thread_start {
    void *(*routine)(void *);
    void *argument;
};

uint64_t __checked_run_thread(uint64_t record) {
    struct thread_start *given = wide(record, sizeof *given);
    const struct thread_start start = *given;
    release(given);
    return finish_thread(start.routine(start.argument));
}

int __purecap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                             void *(*routine)(void *), void *argument) {
    struct thread_start *start = allocate(sizeof *start);
    if (!start)
        return EAGAIN;
    *start = (struct thread_start){routine, argument};
    const int error = __checked_create_thread(
        writable(thread, sizeof *thread), attributes ? readable(attributes, sizeof *attributes) : 0,
        NARROW(start));
    wrote(thread, sizeof *thread);
    if (error)
        release(start);
    return error;
}

void __purecap_pthread_exit(void *result) {
    LIBRARY(void, pthread_exit, finish_thread(result));
}

int __purecap_pthread_join(pthread_t thread, void **result) {
    narrow box = 0;
    const int error = WAITING(int, pthread_join, thread, NARROW(&box));
    void *value = (void *)(uintptr_t)box;
    if (value && value != PTHREAD_CANCELED) {
        void **boxed = wide(box, sizeof value);
        value = *boxed;
        release((void *)boxed);
    }
    if (!error && result)
        *result = value;
    return error;
}

int __purecap_pthread_once(pthread_once_t *state, void (*routine)(void)) {
    enum { NOT_STARTED, RUNNING, DONE };
    while (*(volatile pthread_once_t *)state == RUNNING)
        WAITING(int, sched_yield);
    if (*state == NOT_STARTED) {
        *state = RUNNING;
        routine();
        *state = DONE;
    }
    return 0;
}

// A free mutex is the usual case, and no reason to let another thread run.
int __purecap_pthread_mutex_lock(pthread_mutex_t *mutex) {
    const narrow address = writable(mutex, LIBRARY_MUTEX_BYTES);
    int error = LIBRARY(int, pthread_mutex_trylock, address);
    if (error == EBUSY)
        error = WAITING(int, pthread_mutex_lock, address);
    keep_alive(mutex);
    return error;
}

// For checked/setjmp.S. The library saves the host's registers there, which have no tags.
narrow __checked_prepare_jump_buffer(void *buffer) {
    const narrow address = writable(buffer, sizeof(jmp_buf));
    wrote(buffer, sizeof(jmp_buf));
    return address;
}
